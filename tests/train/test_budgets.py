"""Budgets choose the learner's settings by formula, and the link confirms them."""

from dataclasses import replace

import pytest
import tinyrl_gen
from support import needs, needs_arm
from support.models import ASSORTED, network, table
from tinyrl_gen.emit import c_files
from tinyrl_gen.model import Deployment
from tinyrl_gen.options import Options
from tinyrl_gen.targets import AVR, RV32IMC, TARGETS
from tinyrl_gen.train import budget
from tinyrl_gen.verify.cores import size_core
from tinyrl_gen.verify.costs import budgeted


def linked(model):
    return budgeted(size_core(model, c_files(model), TARGETS[model.deployment.target]).linked)


@needs_arm
@pytest.mark.parametrize("learner", [True, False])
@pytest.mark.parametrize("kind", [kind for kind, model in ASSORTED.items() if not model.narrowed])
def test_the_formulas_are_a_little_above_the_link(kind, learner):
    model = replace(ASSORTED[kind], deployment=Deployment(learner=learner))
    size = linked(model)
    assert size.flash <= budget.flash(model) <= 1.2 * size.flash + 400
    assert size.ram <= budget.ram(model) <= 1.3 * size.ram + 120


@pytest.mark.heavy
@needs("avr-gcc")
@needs("riscv64-unknown-elf-gcc")
@pytest.mark.parametrize("target", [RV32IMC.name, AVR.name])
@pytest.mark.parametrize("kind", ["table", "scalar network", "binary planes"])
def test_the_formulas_hold_on_the_other_cores(kind, target):
    model = replace(ASSORTED[kind], deployment=Deployment(target))
    size = linked(model)
    assert size.flash <= budget.flash(model) <= 1.6 * size.flash
    assert size.ram <= budget.ram(model)


def test_more_ram_buys_replay_and_then_a_target_network():
    settings = [budget.with_spare_ram_used(network(), Options(ram=ram)).settings for ram in (400, 2048, 32_768)]
    assert [(bool(own.replays), bool(own.sync_every)) for own in settings] == [(0, 0), (1, 0), (1, 1)]


@pytest.mark.parametrize("model", [table(), network()])
def test_replay_fills_the_budget_and_never_passes_it(model):
    for ram in range(1000, 16_000, 97):
        assert ram - 32 <= budget.ram(budget.with_spare_ram_used(model, Options(ram=ram))) <= ram


def test_replay_is_left_out_where_its_code_would_not_fit():
    model = network()
    assert budget.with_spare_ram_used(model, Options(ram=4096, flash=budget.flash(model))) == model


@needs_arm
@pytest.mark.parametrize(("agent", "ram"), [("dqn", 512), ("dqn", 3000), ("tiles", 2048), ("table", 700)])
@pytest.mark.heavy
def test_a_build_keeps_to_its_budget_and_uses_most_of_it(agent, ram, tmp_path):
    report = tinyrl_gen.build("MountainCar-v0", agent=agent, ram=ram, steps=0, episodes=1, out=tmp_path).report
    assert 0.7 * ram < report.cores["cortex-m0plus"].linked["everything"].ram <= ram


@needs_arm
@pytest.mark.heavy
def test_when_nothing_fits_the_size_that_is_named_does(tmp_path):
    with pytest.raises(tinyrl_gen.CheckError, match=r"allow --ram \d+") as refusal:
        tinyrl_gen.build("CartPole-v1", ram=100, out=tmp_path / "out")
    needed = refusal.value.report.cores["cortex-m0plus"].linked["everything"].ram
    assert f"--ram {needed}," in str(refusal.value)
    tinyrl_gen.build("CartPole-v1", ram=needed, steps=0, episodes=1, out=tmp_path / "out")


@needs_arm
def test_a_budget_that_a_smaller_agent_would_not_help_with_shrinks_nothing(tmp_path):
    given = {"agent": "table", "learner": False, "steps": 0, "episodes": 1}
    assert "32 by 32" in tinyrl_gen.build("MountainCar-v0", ram=56, out=tmp_path, **given).report.agent
