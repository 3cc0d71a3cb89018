"""Bytes and instructions are deterministic, so they may not grow past what was recorded."""

import runpy

import pytest
from support import ROOT, needs_arm

benchmark = runpy.run_path(str(ROOT / "benchmarks/decisions.py"))
SLACK = 1.02  # another numpy may draw other weights

# For each network, core, width and goal: bytes of flash, and instructions.
RECORDED = {
    ("4-64-64-2", "M0+", 8, "speed"): (5_808, 9_876),
    ("4-64-64-2", "M0+", 16, "speed"): (10_372, 9_953),
    ("4-64-64-2", "M0+", 8, "size"): (5_178, 40_041),
    ("4-64-64-2", "M4", 8, "speed"): (5_764, 4_172),
    ("4-64-64-2", "M4", 16, "speed"): (10_212, 4_113),
    ("4-64-64-2", "M4", 8, "size"): (5_172, 25_748),
    ("8-64-64-4", "M0+", 8, "speed"): (6_264, 10_584),
    ("8-64-64-4", "M4", 8, "speed"): (6_432, 4_685),
    ("6-32-32-3", "M0+", 8, "speed"): (2_500, 3_423),
    ("6-32-32-3", "M4", 8, "speed"): (2_464, 1_493),
    ("4-16-16-2", "M0+", 8, "speed"): (1_332, 1_220),
    ("4-16-16-2", "M0+", 16, "speed"): (1_716, 1_247),
    ("4-16-16-2", "M0+", 8, "size"): (714, 3_946),
    ("4-16-16-2", "M4", 8, "speed"): (1_696, 492),
    ("4-16-16-2", "M4", 16, "speed"): (1_964, 478),
    ("4-16-16-2", "M4", 8, "size"): (708, 2_660),
    ("MinAtar CNN", "M0+", 8, "speed"): (134_380, 306_562),
    ("MinAtar CNN", "M4", 8, "speed"): (135_276, 153_805),
}


@needs_arm
@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.heavy] * ("16-16" not in case[0])) for case in RECORDED], ids=str
)
def test_a_decision_costs_no_more_than_it_did(case):
    found, (flash, instructions) = benchmark["ours"](*case), RECORDED[case]
    assert found.flash <= SLACK * flash
    assert found.instructions <= SLACK * instructions
