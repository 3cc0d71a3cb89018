"""Output folders of hand-made models, and the tools that take them."""

import subprocess

from tinyrl_gen.emit.library import build_files
from tinyrl_gen.verify.selftest import shipped_c_files

from support import ROOT

FIRMWARE = ROOT / "firmware"


def write_library(folder, model):
    """The files that a firmware build reads."""
    for name, text in (shipped_c_files(model) | build_files(model)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def succeed(*command, cwd=None):
    """What it printed, on either stream."""
    ran = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
    assert ran.returncode == 0, ran.stdout
    return ran.stdout
