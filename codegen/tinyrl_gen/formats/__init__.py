"""Readers of the files that users bring: problem files, mazes and logs."""
