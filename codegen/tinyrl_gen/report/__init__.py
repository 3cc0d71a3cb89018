"""What a run tells its user: report.json, the summary, and plots."""
