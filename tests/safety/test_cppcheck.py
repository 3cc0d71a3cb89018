"""cppcheck finds nothing, and its MISRA C:2012 addon only the deviations that docs/reference/safety.md lists."""

import re
from dataclasses import replace

import pytest
from support import ROOT, needs
from support.c import compiler
from support.models import ASSORTED, FROZEN
from tinyrl_gen.model import Deployment
from tinyrl_gen.toolchain.compiler import write_files
from tinyrl_gen.verify.selftest import shipped_c_files

pytestmark = [pytest.mark.heavy, needs("cppcheck")]

CPPCHECK = [
    *("cppcheck", "--quiet", "--std=c99", "--platform=unix32", "--enable=style", "--addon=misra"),
    *("-D__GNUC__=12", "-DUINT32_C(number)=number##UL", "--template={id} {file}:{line}"),
]
DEVIATIONS = re.findall(r"(?m)^\| (\d+\.\d+) \|", (ROOT / "docs/reference/safety.md").read_text(encoding="utf-8"))
MISTAKEN = {"uninitvar", "ctuArrayIndex"}  # in frozen policies, where Eva proves them wrong
M0PLUS, M4 = Deployment("cortex-m0plus", "speed"), Deployment("cortex-m4", "speed")
CASES = {
    "table with built-in masks and holds": Deployment(),
    "edges alone": Deployment(),
    "tiles with edges, masks and replay": Deployment(),
    "deep network that looks ahead": M4,
    "one-hot network with a frozen policy": M0PLUS,
    "reduced frames with replay": Deployment(),
    "padded and pooled": Deployment(),
    "squashed actor": M4,
}


def findings(files, folder, excused=()):
    done = compiler(*CPPCHECK, *write_files(folder, files), cwd=folder)
    assert (done.returncode, done.stdout) == (0, "")
    allowed = {*(f"misra-c2012-{rule}" for rule in DEVIATIONS), *excused}
    return {kind: place for kind, place in map(str.split, done.stderr.splitlines()) if kind not in allowed}


@pytest.mark.parametrize("title", CASES)
def test_nothing_is_found_but_the_listed_deviations(title, tmp_path):
    model = (ASSORTED | FROZEN)[title]
    files = shipped_c_files(replace(model, deployment=replace(CASES[title], learner=model.can_learn)))
    files["user.c"] = '#include "agent_float.h"\n'
    assert findings(files, tmp_path, MISTAKEN if model.frozen else ()) == {}


def test_a_fault_and_another_deviation_are_found(tmp_path):
    files = {"bad.c": "int bad(void) { int pair[2] = {0, 010}; return pair[2]; }\n"}
    assert findings(files, tmp_path).keys() >= {"arrayIndexOutOfBounds", "misra-c2012-7.1"}
