"""The tutorial, followed to the letter, and the reference's list of keys."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, needs_arm
from tinyrl_gen.formats import problem_file as schema


def listings(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.M | re.S)


def without_figures(text):
    """Measurements move with the training's settings; the wording must not."""
    return re.sub(r"-?[\d.]+ ± [\d.]+", "±", " ".join(text.split()))


@needs_arm
@pytest.mark.heavy
def test_the_tutorial_goes_from_init_to_firmware(tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "PYTHONUTF8": "1"}
    for language, text in listings("tutorial.md"):
        if language == "sh":
            ran = subprocess.run(["sh", "-ec", text], cwd=tmp_path, env=env, capture_output=True, timeout=300)
            assert ran.returncode == 0, ran.stderr.decode()
        elif language == "text":
            assert all(without_figures(line) in without_figures(ran.stdout.decode()) for line in text.splitlines())
        elif named := re.match(r"(?:/\*|#) (\w+\.\w+)", text):
            (tmp_path / named[1]).write_text(text, encoding="utf-8")
        else:
            source = {"python": "room.py", "toml": "thermostat.toml", "c": "thermostat_main.c"}[language]
            assert all(line in (tmp_path / source).read_text(encoding="utf-8") for line in text.splitlines())
    assert "tank_obs_level" in (tmp_path / "generated/tank/tank_policy.h").read_text()


def test_the_reference_has_every_key_and_its_listings_are_valid(problem_file):
    page = (ROOT / "docs/reference/problem-file.md").read_text(encoding="utf-8")
    tables = [*schema.SECTIONS.values(), schema.Observation, schema.Raw, schema.Columns, schema.ProblemFile]
    keys = {key for table in tables for key in table.model_fields}
    assert {key for key in keys if not re.search(rf"`(\[*|raw\.){key}\]*`", page)} == set()
    for _, text in listings("reference/problem-file.md"):
        schema.read_problem_file(problem_file(text))
