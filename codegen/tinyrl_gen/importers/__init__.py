"""Reads models that were trained elsewhere. Nothing in a file is ever executed."""
