"""Convolutions over odd sizes and strides: against floating point, and between the cores."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import needs_arm
from support.c import on_every_core
from support.models import convolutional, learning, picture
from tinyrl_gen.model import Deployment
from tinyrl_gen.reference import network as passes
from tinyrl_gen.reference.learner import Learner
from tinyrl_gen.report.report import Report


@st.composite
def models(draw):
    height, width = shape = draw(st.integers(5, 12)), draw(st.integers(5, 12))
    kernels = []
    for _ in range(draw(st.integers(1, 3))):
        rows, columns = draw(st.integers(1, min(height, 4))), draw(st.integers(1, min(width, 4)))
        kernels.append((draw(st.integers(2, 4)), rows, columns, stride := draw(st.integers(1, 3))))
        height, width = (height - rows) // stride + 1, (width - columns) // stride + 1
    image = picture((*shape, draw(st.integers(1, 3))))
    return convolutional(image, kernels, (4, 3), frames=draw(st.integers(1, 2)), seed=draw(st.integers(0, 99)))


def real_values(network, weights, maps):
    for layer, matrix, biases in passes.split(network, weights):
        if window := layer.window:
            maps, sums = maps.reshape(len(maps), *layer.reads), np.zeros((len(maps), *layer.writes))
            for y, x in np.ndindex(sums.shape[1:3]):
                under = maps[:, y * window.stride :, x * window.stride :][:, : window.rows, : window.columns]
                sums[:, y, x] = under.reshape(len(maps), -1) @ matrix.T + biases
        else:
            sums = maps.reshape(len(maps), -1) @ matrix.T + biases
        maps = np.maximum(sums, 0)
    return sums


def descent(model, inputs, actions, errors):
    """By finite differences: the gradient of the values of the actions taken, weighted by their errors."""
    network = model.function
    weights = model.weights / 2.0 ** passes.per_weight(network, [layer.fraction_bits for layer in network.layers])

    def total(weights):
        return real_values(network, weights, inputs / 1024)[np.arange(len(actions)), actions] @ errors

    return np.array([total(weights + nudge) - total(weights - nudge) for nudge in np.eye(len(weights)) * 1e-6]) / 2e-6


@settings(max_examples=10)
@given(models())
def test_the_gradient_agrees_with_floating_point(model):
    network, weights, draws = model.function, np.array(model.weights), np.random.default_rng(0)
    inputs = passes.inputs(model, network, draws.integers(256, size=(8, model.obs_size)))
    actions, errors = draws.integers(3, size=8), draws.integers(-2048, 2048, 8)
    activations, values = passes.forward(network, weights, inputs)
    deltas = np.zeros_like(values)
    deltas[np.arange(8), actions] = errors
    found = passes.gradient(network, activations, passes.backward(network, weights, activations, deltas)) / 2**20
    expected = descent(model, inputs, actions, errors / 1024)
    assert np.linalg.norm(found - expected) <= 0.05 * np.linalg.norm(expected)
    first = slice(network.layers[0].size)  # where errors would have added up, and the gradient is small
    assert np.linalg.norm((found - expected)[first]) <= 0.1 * np.linalg.norm(expected[first])


@needs_arm
@settings(max_examples=6)
@given(models(), st.sampled_from([Deployment(), Deployment("cortex-m4", "speed")]), st.booleans())
@pytest.mark.heavy
def test_every_core_gives_the_same_bits(model, deployment, replays):
    model = learning(replace(model, deployment=deployment), capacity=5 * replays, replays=int(replays))
    assert {core.parity.status for core in on_every_core(model).values()} == {"bit-exact"}


@needs_arm
@pytest.mark.heavy
def test_weights_at_their_limits_do_not_overflow():
    model = convolutional(picture((12, 12, 4)), [(8, 5, 5, 1), (8, 4, 4, 1)], spread=np.inf)
    assert {core.parity.status for core in on_every_core(model).values()} == {"bit-exact"}


def test_layers_share_their_buffers():
    model = convolutional(picture((20, 20, 1)), [(4, 3, 3, 1), (4, 2, 2, 2), (4, 3, 3, 2), (2, 1, 1, 1)])
    assert model.function.widths[1:5] == (1296, 324, 64, 32)
    assert Report.of(model).peak_activation_bytes == 2 * (1296 + 324)


@pytest.mark.parametrize("frames", [1, 3])
def test_replay_holds_each_frame_once_and_gives_back_what_it_was_given(frames):
    model = learning(convolutional(picture((5, 5, 2)), [(2, 3, 3, 1)], frames=frames), capacity=11, replays=1)
    learner, draws, given = Learner(model, 0, trained=True), np.random.default_rng(0), {}
    assert learner.state["memory"].itemsize == 5 * 5 * 2 + 4
    outcome = 1
    for reward in range(60):
        if outcome:
            obs = draws.integers(256, size=(25, frames, 2))
        following = np.concatenate([obs[:, 1:], draws.integers(256, size=(25, 1, 2))], axis=1)
        learner.learn(obs.ravel(), 0, reward, following.ravel(), outcome := int(draws.choice([0, 0, 0, 1, 2])))
        given[reward], obs = (obs.ravel().tolist(), following.ravel().tolist()), following
        for _ in range(10):
            (step,) = learner.memory.sample()
            assert (step["obs"].tolist(), step["next"].tolist()) == given[step["reward"]]
