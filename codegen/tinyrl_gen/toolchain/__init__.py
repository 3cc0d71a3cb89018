"""Compilers and what they produce. The only package that starts other programs."""
