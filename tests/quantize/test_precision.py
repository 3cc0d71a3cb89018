"""A quantised network against the floating-point one that it came from."""

import math
from dataclasses import replace

import numpy as np
import pytest
from gymnasium.spaces import Box
from support.networks import ported, quantized, random_layer, random_network, uniform
from tinyrl_gen.model import Window
from tinyrl_gen.model.sweep import Sweep
from tinyrl_gen.model.validity import check_model
from tinyrl_gen.porting.tables import rounded
from tinyrl_gen.real import RealLayer, RealNetwork
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.conversions import decode_action, encode


def outputs(model, observations, weights=None):
    check_model(model)
    codes = encode(model.channels, observations.reshape(len(observations), -1))
    found = policy.evaluate(model, model.frozen if weights is None else np.array(weights), codes)
    return decode_action(model, found) if model.action_ranges else found * 2.0**-model.value_fraction_bits


def agreement(found, wanted):
    return np.mean(found.argmax(axis=1) == wanted.argmax(axis=1))


def standard_int8(network, calibration, observations):
    """Symmetric weights with a scale for each neuron, and activations spread over a byte by their range."""

    def byte(values, sample):
        low, high = min(sample.min(), 0), max(sample.max(), 0)
        step = (high - low) / 255
        return (np.round(values / step)).clip(round(low / step), round(low / step) + 255) * step

    for layer in network.layers:
        steps = abs(layer.weights).max(axis=1, keepdims=True) / 127
        observations = replace(layer, weights=np.round(layer.weights / steps) * steps)(byte(observations, calibration))
        calibration = layer(calibration)
    return observations


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("widths", [(4, 64, 64, 2), (8, 64, 64, 4), (6, 32, 32, 3), (4, 16, 16, 2), (30, 150, 9, 11)])
def test_8_bits_pick_the_float_action_as_often_as_standard_int8(widths, activation):
    for seed in range(3):
        network = random_network(*widths, activation=activation, seed=seed)
        calibration, fresh = uniform(500, widths[0]), uniform(4000, widths[0], seed=2)
        ours = agreement(outputs(quantized(network, calibration, 8), fresh), network(fresh))
        assert ours >= agreement(standard_int8(network, calibration, fresh), network(fresh)) - 0.005


@pytest.mark.parametrize("activation", ["relu", "tanh", "linear"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-4, 0), (300, 101_325)])
def test_16_bits_give_the_values_themselves_in_any_unit(activation, scale, offset):
    network = random_network(5, 40, 20, 3, activation=activation, gain=1e3, offset=-7.0)
    network, seen = scaled_inputs(network, scale, offset), uniform(1000, 5) * scale + offset
    assert outputs(quantized(network, seen[:300], 16), seen) == pytest.approx(
        network(seen), abs=0.004 * np.ptp(network(seen))
    )


def test_what_the_actions_share_does_not_drown_their_differences():
    network = random_network(4, 64, 3)
    last = network.layers[-1]
    shared = replace(last, weights=last.weights + 1000 * np.random.default_rng(0).normal(size=64))
    network, seen = replace(network, layers=(network.layers[0], shared)), uniform(2000, 4)
    assert agreement(outputs(quantized(network, seen, 8), seen), network(seen)) > 0.99


def test_it_holds_well_beyond_the_observations_that_it_was_calibrated_on():
    network, far = random_network(4, 32, 32, 3), 3 * uniform(2000, 4)
    assert agreement(outputs(quantized(network, uniform(500, 4), 16), far), network(far)) > 0.995


def test_clipped_inputs_and_activations_are_clipped():
    network = random_network(3, 16, 16, 2, low=np.array([-0.2, -9, 0]), high=np.array([0.5, 9, math.inf]))
    network = replace(network, layers=(replace(network.layers[0], limit=0.3), *network.layers[1:]))
    seen = uniform(1000, 3)
    assert outputs(quantized(network, seen, 16), seen) == pytest.approx(network(seen), abs=0.005)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(
    ("last", "limit", "gain", "box"),
    [
        ("linear", math.inf, 1.0, ([-1, 0], [0.5, 3])),
        ("linear", math.inf, 1.0, ([-math.inf] * 2, [math.inf] * 2)),
        ("tanh", 0.8, 2.0, ([-2, -2], [2, 2])),
        ("tanh", math.inf, -2.0, ([-1, -2], [2, 2])),
        ("relu", math.inf, 1.0, ([-1, -1], [1, 1])),
    ],
)
def test_continuous_actions_are_squashed_scaled_and_clipped(bits, last, limit, gain, box):
    network, seen = random_network(3, 24, 2, last=last, gain=gain), uniform(1000, 3)
    network = replace(network, layers=(network.layers[0], replace(network.layers[1], limit=limit)))
    model = quantized(network, seen, bits, actions=Box(*np.array(box, np.float32)))
    assert outputs(model, seen) == pytest.approx(network(seen).clip(*box), abs=0.06 if bits == 8 else 0.01)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("low", [0, -1], ids=["pixels", "signed"])
def test_padded_and_pooled_convolutions(planar, low):
    draws = np.random.default_rng(0)
    first = random_layer(draws, 18, 6, sweep=Sweep(Window(9, 10, 2, 3, 3, 1), (1, 1, 1, 1), pool=2))
    network = RealNetwork((first, random_layer(draws, 72, 16), random_layer(draws, 16, 4, "linear")))
    pictures = draws.uniform(low, 1, (600, 7, 8, 2))
    given = pictures.transpose(0, 3, 1, 2) if planar else pictures
    model = quantized(network, given, 16, planar=planar)
    assert outputs(model, given) == pytest.approx(network(pictures.reshape(600, -1)), abs=0.04)


def test_only_the_neurons_that_can_never_matter_are_removed():
    first, second, last = random_network(3, 10, 8, 2).layers
    first.biases[0] = -1000  # never fires
    first.weights[1] = 0  # is constant
    first.biases[1] = 0.7
    last.weights[:, 2] = 0  # is never read
    second.weights[np.arange(8) != 2, 3] = 0  # is read by that one alone
    first.biases[4] = -1.5 * abs(first.weights[4]).sum()  # fires only beyond the observations seen
    network, seen = RealNetwork((first, second, last)), uniform(500, 3)
    model = quantized(network, seen, 16)
    assert model.frozen.shapes == ((3,), (7,), (7,), (2,))
    assert outputs(model, 3 * seen) == pytest.approx(network(3 * seen), abs=0.02)


@pytest.mark.parametrize("size", [1e-3, 1, 1e4])
def test_the_learner_starts_from_the_same_values(size):
    network, seen = random_network(6, 48, 32, 3, gain=size, offset=-5 * size), uniform(1000, 6)
    model = ported(network, seen, learner=True).model
    for found in (outputs(model, seen), outputs(model, seen, model.weights)):
        assert found == pytest.approx(network(seen), abs=0.02 * size)


def test_a_network_that_ignores_its_inputs_still_decides():
    network = RealNetwork(
        (RealLayer(np.zeros((4, 2)), np.zeros(4), "relu"), RealLayer(np.zeros((3, 4)), np.array([0.0, 2, 1]), "linear"))
    )
    for model in (ported(network, np.zeros((5, 2)), learner=True).model, quantized(network, np.zeros((5, 2)), 8)):
        assert outputs(model, uniform(9, 2)).argmax(axis=1).tolist() == [1] * 9


def test_a_table_keeps_the_order_of_its_actions_however_close_or_far_they_are():
    values = np.array([[100, 100 + 1e-9, 100 - 1e-9], [-1e9, -3, -1e8], [0, 0, -1e-12], [5, 7, 7]])
    codes, bits = rounded(values, largest_reward=1)
    codes = np.reshape(codes, values.shape)
    assert (np.sign(codes[:, :, None] - codes[:, None]) == np.sign(values[:, :, None] - values[:, None])).all()
    assert codes.max(axis=1) * 2.0**-bits == pytest.approx(values.max(axis=1), abs=0.02)


def scaled_inputs(network, gains, offsets=0.0):
    """It does the same on inputs * gains + offsets."""
    first = network.layers[0]
    gains, offsets = (np.resize(part, first.weights.shape[1]) for part in (gains, offsets))
    first = replace(first, weights=first.weights / gains, biases=first.biases - first.weights @ (offsets / gains))
    return replace(network, layers=(first, *network.layers[1:]))


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(("gains", "offsets"), [((1000, 1), (1000, 1)), ((2, 2), (1013, 1013)), ((1e-3, 50), (0, 0))])
def test_each_plane_has_a_coding_of_its_own(gains, offsets, planar):
    draws, seen = np.random.default_rng(0), uniform(500, 1, 9, 2)
    first = random_layer(draws, 6, 5, sweep=Sweep(Window(1, 9, 2, 1, 3, 1)))
    network = RealNetwork((first, random_layer(draws, 35, 3, "linear")))
    given = (seen * gains + offsets).transpose((0, 3, 1, 2) if planar else (0, 1, 2, 3))
    model = quantized(scaled_inputs(network, gains, offsets), given, 16, planar=planar)
    assert outputs(model, given) == pytest.approx(network(seen.reshape(500, -1)), abs=0.01)


def test_a_glitch_in_the_calibration_does_not_take_the_range():
    network, seen = random_network(4, 32, 3), uniform(1000, 4)
    glitched = np.vstack([seen, [65535, 0, 0, 0]])
    assert agreement(outputs(quantized(network, glitched, 16), seen), network(seen)) > 0.99


def test_a_tanh_far_into_saturation_keeps_its_weights():
    network, seen = random_network(4, 32, 3, activation="tanh"), 300 * uniform(2000, 4)
    assert agreement(outputs(quantized(network, seen, 8), seen), network(seen)) > 0.97


@pytest.mark.parametrize("offset", [1000.0, np.array([0, 0, 0, -1e9])], ids=["shared", "forbidding"])
def test_a_large_bias_does_not_drown_the_other_values(offset):
    network, seen = random_network(4, 32, 4, offset=offset), uniform(2000, 4)
    model = ported(network, seen, learner=True).model
    assert agreement(outputs(model, seen), network(seen)) > 0.995
    assert agreement(outputs(model, seen, model.weights), network(seen)) > 0.97


def test_actions_with_far_too_wide_or_empty_bounds():
    network, seen, box = random_network(3, 24, 2), uniform(500, 3), np.float32([[-1e5, 0.5], [1e5, 0.5]])
    model = quantized(network, seen, 16, actions=Box(*box))
    assert outputs(model, seen) == pytest.approx(network(seen).clip(*box), abs=0.01)


def test_rows_that_mark_an_end_do_not_take_a_tables_range():
    assert rounded(np.array([[0.5, 0.25], [-1e9, -1e9]]), largest_reward=1)[1] == 14


def test_values_that_are_small_differences_of_large_weights_leave_the_learner_room():
    first, last = random_network(2, 256, 2).layers
    first = replace(first, weights=np.tile(first.weights[:128], (2, 1)), biases=np.tile(first.biases[:128], 2))
    last = replace(last, weights=last.weights + np.repeat([1000, -1000], 128))
    check_model(ported(RealNetwork((first, last)), uniform(500, 2), learner=True).model)
