"""The host's trainer is the generated learner with other settings, and the reference gives the same bits."""

from dataclasses import replace

import numpy as np
import pytest
import tinyrl_gen
from support.envs import match_the_sign, vector_env
from support.models import binned, convolutional, network, picture, table, tiles
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.simulator import Pixels
from tinyrl_gen.model import Axis, Discrete, Image, Settings
from tinyrl_gen.runners.agents import TRAINING_FLAGS, CompiledAgent, Library, ReferenceAgent


def host(model, batch, lookahead=3):
    replay = {"capacity": 64, "replays": batch, "update_every": 2, "sync_every": 7, "wide": True}
    return replace(model, settings=Settings(7, 9000, 300, lookahead, longest_hold=8, **replay))


MODELS = {
    "table": host(table(5, 3, runtime_masks=True, first_state=2), batch=8, lookahead=1),
    "bins": host(binned(Axis(4), Axis(3, (-200, 300))), batch=4),
    "tiles": host(tiles(), batch=4),
    "odd widths": host(network((3, 17, 9, 3), runtime_masks=True), batch=5),
    "usual widths": host(network((4, 64, 64, 2)), batch=64),
    "one-hot": host(network((9, 6, 3), "one_hot", actions=Discrete(3, 1)), batch=33),
    "scalar": host(network((1, 8, 6), "scalar"), batch=16),
    "stacked vectors": host(network((6, 5, 2), frames=2), batch=8),
    "convolutions": host(convolutional(picture(), [(3, 3, 2, 2), (5, 2, 3, 1)], frames=2), batch=7),
    "binary planes": host(convolutional(picture(top=1), [(4, 3, 3, 1)], runtime_masks=True), batch=32),
}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_whatever_the_processor(model):
    libraries = [Library(model, c_files(model), flags) for flags in (TRAINING_FLAGS, ("-O1",))]
    agents = [ReferenceAgent(model, 5), *(CompiledAgent(library, 5) for library in libraries)]
    draws = np.random.default_rng(0)

    def observe():
        mask = draws.bytes(model.mask_bytes)
        if isinstance(model.observation, Discrete):
            return model.observation.first + int(draws.integers(model.observation.count)), mask
        if isinstance(model.observation, Image):
            return Pixels(draws.bytes(model.obs_size)), mask
        return (draws.standard_cauchy(model.obs_size) * 5).astype(np.float32).tobytes(), mask

    outcome = 1
    for _ in range(300):
        if outcome:
            start = observe()
            assert len({agent.begin(*start) for agent in agents}) == 1
        outcome = int(draws.choice([0, 0, 0, 0, 1, 2]))
        step = (*observe(), float(draws.standard_cauchy()), outcome)
        assert len({agent.step(*step) for agent in agents}) == 1
    assert agents[0].state == agents[1].state == agents[2].state
    assert (agents[0].state["weights"] != ReferenceAgent(model, 5).state["weights"]).any()


@pytest.mark.heavy
def test_a_build_with_no_compiler_writes_the_same_files_and_claims_no_parity(tmp_path, monkeypatch):
    def build(name):
        return tinyrl_gen.build(vector_env(match_the_sign), out=tmp_path / name, hidden=8, steps=1300, episodes=3)

    compiled = build("compiled")
    monkeypatch.setenv("PATH", "")
    bare = build("bare")
    assert (bare.saved.model, bare.report.returns.agent) == (compiled.saved.model, compiled.report.returns.agent)
    assert bare.report.returns.measured_on == "the numpy reference"
    assert {core.parity.status for core in bare.report.cores.values()} == {"not checked"}
    with pytest.raises(tinyrl_gen.CheckError, match=r"host was not checked.*apt install gcc"):
        bare.verify()
    assert not bare.verify(allow_unchecked=True).failures
