"""Checks of the generated C: its constants, its results, and its cost."""
