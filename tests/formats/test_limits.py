"""What is too large is refused before the work."""

import numpy as np
import pytest
import tinyrl_gen
from gymnasium.spaces import Box, Discrete
from support.builds import refusal, written
from support.envs import Scripted
from support.frameworks import import_refusal, write_onnx
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.train.survey import explore


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("maze.txt", ".\n" * 10_001, "10,001 lines"),
        ("log.csv", "\n" * 5_000_001, "5,000,001 lines"),
        ("log.csv", "s,a," + "[" * 100_000 + "\n0,0,0", "no reward column"),
        ("problem.toml", "a = " + "[" * 5000, "too deeply"),
        ("problem.toml", "a = " + "9" * 5000, "digits"),
        ("problem.toml", "[[observations]]\n" * 16_385, "at most 16384"),
        ("problem.toml", "agent.discount = 0.99999", "round to 1"),
    ],
    ids=lambda text: text[:16],
)
def test_a_text_file_past_a_limit(name, text, cause, tmp_path):
    assert cause in refusal("build", written(tmp_path / name, text))


@pytest.mark.parametrize(
    ("space", "hidden", "cause"),
    [
        (Discrete(10**9), None, "1,000,000,000 states"),
        (Discrete(2, start=2**40), None, "fit in 32 bits"),
        (Box(0, 1, (1000,)), 4096, "the limit is 4,000,000"),
    ],
)
def test_an_environment_past_a_limit_is_never_stepped(space, hidden, cause, tmp_path):
    with pytest.raises(tinyrl_gen.InputError, match=cause):
        tinyrl_gen.build(Scripted(None, space), hidden=hidden, out=tmp_path / "out")


@pytest.mark.parametrize(("shape", "cause"), [((1_000_001, 2), "1,000,001 states"), ((2, 4097), "4,097 actions")])
def test_a_q_table_past_a_limit(shape, cause):
    assert cause in import_refusal(np.zeros(shape))


def test_nodes_are_counted_before_the_file_is_parsed(tmp_path, monkeypatch):
    path = write_onnx(tmp_path / "model.onnx", (1, 2), [("Relu", "x")] * 2001)
    monkeypatch.delattr("onnx.load_model_from_string")
    assert "2,001 nodes" in import_refusal(path)


def test_a_survey_of_the_widest_observation_holds_a_bounded_number_of_bytes():
    wide = np.zeros(16_384, np.float32)
    env = Scripted(lambda *_: (wide, 0, False), Box(-1, 1, wide.shape), wide)
    assert explore(Simulator(env, 100), 0).seen.shape == (2048, 16_384)
