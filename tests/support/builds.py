"""Builds from a user's file through the command line, and calls the C that was written."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tinyrl_gen
from click.testing import CliRunner
from tinyrl_gen.cli import main
from tinyrl_gen.runners.agents import frozen_policy

from support import ROOT

SAMPLES = ROOT.parent / "shared" / "data"


@dataclass(frozen=True)
class Built:
    folder: Path
    printed: str

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    def c_files(self):
        return {path.name: path.read_text() for path in self.folder.glob("*.[ch]")}

    def policy(self):
        return c_policy(tinyrl_gen.load(self.folder).saved.model, self.c_files())


def c_policy(model, files):
    """It takes a state, or readings in real units."""
    decide, _ = frozen_policy(model, files)
    return lambda seen: decide(np.float32(seen).tobytes() if np.ndim(seen) else seen, b"")


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def _run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def build(command, path, *options, out=None):
    out = out or path.with_suffix("")
    result = _run(command, path, *options, "--out", out)
    assert result.exit_code == 0, result.stderr
    return Built(out, result.stdout)


def refusal(command, path, *options, out=None):
    """The one line that says why."""
    out = out or path.with_suffix("")
    result = _run(command, path, *options, "--out", out)
    assert (result.exit_code, result.stdout, out.exists()) == (2, "", False)
    (line,) = result.stderr.splitlines()
    return line
