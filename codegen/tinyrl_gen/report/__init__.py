"""What a run tells its user: report.json, the summary, and plots."""

SIGNATURE = "Drawn by tinyrl-gen"  # in each picture's metadata, which tells it from a user's own
