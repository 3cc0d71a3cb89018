"""Counts the numbers that have reached the ends of their formats."""

import numpy as np

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.fixed import ACTIVATION_LIMIT, INT16_MAX, to_real
from tinyrl_gen.model import Model, Network, Vector
from tinyrl_gen.reference import network
from tinyrl_gen.reference.conversions import encode_observation

MOST_STEPS = 100_000
SAMPLE = 256  # observations on which activations are counted


def input_saturation(model: Model, experience: Experience) -> dict[str, float]:
    """The share of steps with a reward or an observation beyond its range."""
    experience = experience.last(MOST_STEPS)
    shares = {"rewards": np.mean(abs(experience.rewards) > to_real(INT16_MAX, model.reward_fraction_bits))}
    if isinstance(model.observation, Vector):
        coding = [(channel.offset, channel.scale, channel.limit) for channel in model.observation.channels]
        coding *= model.frames
        offsets, scales, limits = np.transpose(coding)
        shares["observations"] = (abs(experience.seen - offsets) * scales > limits + 2).any(axis=1).mean()
    return {name: float(share) for name, share in shares.items() if share}


def saturation(model: Model, experience: Experience) -> dict[str, float]:
    """The same, and the share of the model's own numbers."""
    weights, function = np.array(model.weights), model.function
    if isinstance(function, Network):
        limits = network.per_weight(function, [layer.limit for layer in function.layers])
        inputs = network.inputs(model, function.coding, encode_observation(model, experience.seen[-SAMPLE:]))
        hidden = np.hstack(network.forward(function, weights, inputs)[0][1:])
        shares = {"weights": np.mean(abs(weights) == limits), "activations": np.mean(hidden == ACTIVATION_LIMIT)}
    else:
        shares = {"values": np.mean(abs(weights) == INT16_MAX)}
    return input_saturation(model, experience) | {name: float(share) for name, share in shares.items() if share}
