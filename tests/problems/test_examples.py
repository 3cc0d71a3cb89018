"""The bundled examples, and two standard problems that need bins and tiles."""

import pytest
import tinyrl_gen
from support import needs_arm
from support.c import STRICT, compiler
from tinyrl_gen.envs.catalog import EXAMPLES, example_folder

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("name", ["thermostat", "solar"])
def test_the_policy_beats_the_rule_on_the_same_episodes(name, example):
    returns = example(name).report.returns
    assert returns.measured_on == "the generated C"
    assert returns.agent.mean > returns.rule.mean + 0.01 * abs(returns.rule.mean)


def test_the_radio_s_learner_beats_the_best_fixed_channel(example):
    report = example("radio").report
    assert report.learner.trials["trained"].online.beats(report.returns.rule)


@needs_arm
@pytest.mark.parametrize("name", EXAMPLES)
def test_it_fits_with_its_learner_in_2k_of_flash_and_1k_of_ram(name, example):
    size = example(name).report.cores["cortex-m0plus"].linked["everything"]
    assert size.flash <= 2048
    assert size.ram <= 1024


@needs_arm
@pytest.mark.parametrize("name", EXAMPLES)
def test_its_firmware_loop_compiles_without_a_warning(name, example, tmp_path):
    flags = ["-mcpu=cortex-m0plus", "-mthumb", "-std=c99", "-Os", *STRICT, "-I", example(name).folder]
    built = compiler("arm-none-eabi-gcc", *flags, "-c", example_folder(name) / f"{name}_main.c", cwd=tmp_path)
    assert built.returncode == 0, built.stderr


@pytest.mark.parametrize(
    ("identifier", "agent", "episodes", "least"),
    [("Blackjack-v1", None, 40_000, -0.06), ("MountainCar-v0", "tiles", 100, -120)],
)
def test_a_standard_problem_is_solved(identifier, agent, episodes, least, tmp_path):
    report = tinyrl_gen.build(identifier, agent=agent, episodes=episodes, out=tmp_path).report
    assert (report.kind, report.returns.agent.episodes) == (agent or "table", episodes)
    assert report.returns.agent.mean >= least
