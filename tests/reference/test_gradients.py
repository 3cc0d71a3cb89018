"""Integer gradients against finite differences of the same network in floating point."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from support.models import network
from tinyrl_gen.reference import network as passes
from tinyrl_gen.reference.learner import Learner


def real_weights(model):
    return model.weights / 2.0 ** passes.per_weight(model.function, [lr.fraction_bits for lr in model.function.layers])


def real_values(model, weights, inputs):
    for _, matrix, biases in passes.split(model.function, weights):
        sums = inputs @ matrix.T + biases
        inputs = np.maximum(sums, 0)
    return sums


def descent(model, inputs, actions, targets):
    """Minus the gradient of half the squared error on the actions taken."""

    def loss(weights):
        return ((targets - real_values(model, weights, inputs)[np.arange(len(inputs)), actions]) ** 2).sum() / 2

    weights = real_weights(model)
    return np.array([loss(weights - nudge) - loss(weights + nudge) for nudge in np.eye(len(weights)) * 1e-6]) / 2e-6


@settings(max_examples=25)
@given(st.lists(st.integers(2, 9), min_size=3, max_size=5), st.integers(0, 1000))
def test_the_batched_gradient(widths, seed):
    model, draws = network(tuple(widths), spread=0.8, seed=seed), np.random.default_rng(seed)
    codes, actions = draws.integers(-1024, 1024, (16, widths[0])), draws.integers(widths[-1], size=16)
    weights, targets = np.array(model.weights), draws.uniform(-1, 1, 16)
    activations, values = passes.forward(model.function, weights, codes)
    np.testing.assert_allclose(values / 2**16, real_values(model, real_weights(model), codes / 1024), atol=0.005)

    deltas = np.zeros_like(values)
    deltas[np.arange(16), actions] = np.round((targets - values[np.arange(16), actions] / 2**16) * 1024)
    found = (
        passes.gradient(model.function, activations, passes.backward(model.function, weights, activations, deltas))
        / 2**20
    )
    expected = descent(model, codes / 1024, actions, targets)
    assert np.median(abs(found - expected)) < 0.005
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)  # a ReLU within rounding of 0 may flip


def test_the_device_learner_steps_down_the_gradient_on_average():
    model, codes = network((3, 6, 5, 2), spread=0.8), np.array([700, -300, 90])
    moves = []
    for seed in range(300):
        learner = Learner(model, seed * 2654435761 % 2**32, trained=True)
        learner.learn(codes, 1, 4096, codes, outcome=1)  # a target of one in the network's unit
        moves.append(learner.state["weights"] - model.weights)
    expected = descent(model, codes[None] / 1024, [1], np.ones(1)) * 2.0**-model.settings.rate_shift
    expected[: 3 * 6] *= 16  # the weights of the readings take larger steps
    np.testing.assert_allclose(np.mean(moves, axis=0), expected * 4096, atol=0.2)
