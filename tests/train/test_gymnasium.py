"""One seed of each standard problem. benchmarks/success.py runs many."""

import gymnasium
import numpy as np
import pytest
import tinyrl_gen
from gymnasium.spaces import Box
from gymnasium.wrappers import TransformObservation, TransformReward
from support import needs_arm
from support.envs import exact_return

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize(
    ("identifier", "agent", "least"),
    [
        ("FrozenLake-v1", None, 0.70),
        ("FrozenLake-v1", "dqn", 0.65),
        ("FrozenLake8x8-v1", None, 0.85),
        ("Taxi-v4", None, 7.8),
        ("CliffWalking-v1", None, -13),
    ],
)
def test_exact_returns(identifier, agent, least, tmp_path):
    model = tinyrl_gen.build(identifier, agent=agent, out=tmp_path).saved.model
    assert not model.runtime_masks
    assert exact_return(model, identifier) >= least


@needs_arm
def test_cartpole_on_the_tuned_m4_kernel(tmp_path):
    report = tinyrl_gen.build("CartPole-v1", target="cortex-m4", optimize="speed", out=tmp_path).report
    assert report.returns.agent.mean >= 475
    assert report.cores["cortex-m4"].parity.status == "bit-exact"
    assert "smlad" in (tmp_path / "cartpole_policy.c").read_text()


@pytest.mark.parametrize(
    ("identifier", "least"), [("Acrobot-v1", -100), ("MountainCar-v0", -110), ("LunarLander-v3", 200)]
)
def test_the_return_asked_for_is_reached(identifier, least, tmp_path):
    assert tinyrl_gen.build(identifier, min_return=least, out=tmp_path).report.returns.agent.mean >= least


@pytest.mark.parametrize(("scale", "shift", "gain"), [(1000, 0, 0.01), (1, 300, 100)])
@pytest.mark.parametrize(("identifier", "least"), [("CartPole-v1", 475), ("Acrobot-v1", -100)])
def test_other_units_change_nothing(identifier, least, scale, shift, gain, tmp_path):
    env = gymnasium.make(identifier)
    space = Box(-np.inf, np.inf, env.observation_space.shape)
    env = TransformReward(TransformObservation(env, lambda seen: seen * scale + shift, space), lambda paid: paid * gain)
    assert tinyrl_gen.build(env, min_return=least * gain, out=tmp_path).report.returns.agent.mean >= least * gain
