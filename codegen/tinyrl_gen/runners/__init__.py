"""Runs a model: as generated C on the host or an emulated core, or as the numpy reference."""
