"""From a model to text: Python builds a typed plan, and the templates lay it out."""

from tinyrl_gen.emit.rendering import c_file_names, c_files, render, selftest_files, shipped_file_names

__all__ = ["c_file_names", "c_files", "render", "selftest_files", "shipped_file_names"]
