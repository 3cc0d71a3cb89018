#!/usr/bin/env python3
"""Runs tinyrl-gen from a checkout: `python cli.py maze`. `make setup` prepares the environment that it uses."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    try:
        from tinyrl_gen.cli import main
    except ImportError:
        script = Path(__file__).resolve().parent / ".venv" / "bin" / "tinyrl-gen"
        if not script.exists():
            sys.exit("tinyrl-gen is not installed: run `make setup`, or `pip install -e .`")
        os.execv(script, [script, *sys.argv[1:]])
    main()
