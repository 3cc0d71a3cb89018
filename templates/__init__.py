"""The Jinja templates of every file that tinyrl-gen writes."""
