"""After the world changes, the emitted learner recovers and the frozen policy does not."""

import runpy

import pytest
from support import ROOT


@pytest.fixture(scope="module")
def before_and_after():
    """The frozen policy's and the learner's, in the worlds of the docs' picture."""
    recovery = runpy.run_path(str(ROOT / "benchmarks/recovery.py"))

    def measure(problem, output, devices):
        return [recovery["phases"](problem, run) for run in recovery["lives"](problem, output.saved.model, devices)]

    return measure


def test_the_learner_finds_another_way_out_when_a_door_closes(before_and_after, six_rooms):
    frozen, learner = before_and_after("maze", six_rooms("table"), devices=30)
    assert frozen[0] == 1
    assert frozen[1] < 0.75
    assert learner[1] > 0.95


@pytest.mark.heavy
def test_the_learner_warms_the_room_again_when_it_loses_its_insulation(before_and_after, example):
    """Returns are costs, so a larger multiple is worse."""
    frozen, learner = before_and_after("thermostat", example("thermostat"), devices=10)
    assert frozen[1] / frozen[0] > 2.5
    assert learner[1] / frozen[0] < 2
