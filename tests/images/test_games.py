"""Atari's rewards, lives and limits, on a stand-in and on the real thing."""

from types import SimpleNamespace

import numpy as np
import pytest
import tinyrl_gen
from gymnasium.spaces import Box
from support.envs import Scripted
from tinyrl_gen.envs.arcade import LONGEST_DROUGHT
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.envs.experience import rollout
from tinyrl_gen.envs.returns import random_score
from tinyrl_gen.model import Outcome
from tinyrl_gen.runners import views


def game(length=None):
    """Each step that fires earns 7, and every third loses one of two lives. Otherwise nothing moves."""

    def script(env, fire):
        state = env.state + fire
        return state, 7.0 * fire, state[0] == 6

    env = Scripted(script, Box(0, 9, (1,)), np.zeros(1, np.float32), length=length)
    env.ale = SimpleNamespace(lives=lambda: 2 - env.state[0] // 3)
    return open_problem(env).simulator


def test_learning_sees_clipped_rewards_and_lives_while_the_score_is_the_whole_game():
    simulator = game()
    steps = rollout(simulator, lambda *_: 1, 7, seed=0)
    assert steps.rewards.tolist() == [1] * 7
    assert steps.outcomes.tolist() == [0, 0, Outcome.TERMINATED, 0, 0, Outcome.TERMINATED, 0]
    assert steps.seen.ravel().tolist() == [0, 1, 2, 3, 4, 5, 0]  # a lost life does not start the game again
    assert simulator.returns == [42] == [simulator.play(lambda *_: 1, seed=0)]


def test_the_time_limit_is_not_the_end():
    assert rollout(game(length=2), lambda *_: 1, 2, seed=0).outcomes.tolist() == [0, Outcome.TRUNCATED]


def test_a_standstill_is_worth_nothing_and_does_not_hang():
    simulator = game()
    assert rollout(simulator, lambda *_: 0, 5, seed=0).outcomes.tolist() == [0, 0, 0, 1, 1]
    assert (simulator.play(lambda *_: 0, seed=0), simulator.steps) == (0, 5 + LONGEST_DROUGHT)


@pytest.mark.heavy
def test_breakout_has_four_actions_and_ends_without_fire():
    simulator = open_problem("ALE/Breakout-v5").simulator
    simulator.view = views.raw(None)
    assert (simulator.actions.count, simulator.play(lambda *_: 0, seed=0), simulator.steps) == (4, 0, LONGEST_DROUGHT)
    assert 0.5 < random_score(simulator, seed=0).mean < 3


@pytest.mark.heavy
def test_minatar_is_learned_and_drawn(tmp_path):
    output = tinyrl_gen.build("MinAtar/Breakout-v0", steps=100_000, target="cortex-m4", out=tmp_path)
    assert output.report.returns.agent.mean > 3 * output.report.returns.random.mean
    size = output.report.cores["cortex-m4"].linked["policy"]
    assert size.flash < 64 * 1024
    assert size.ram < 4096
    assert tmp_path / "play.gif" in tinyrl_gen.load(tmp_path).plot()
