"""Random networks in floating point, as files and as models."""

from itertools import pairwise

import numpy as np
from tinyrl_gen.importers import Imported
from tinyrl_gen.options import Options
from tinyrl_gen.porting.port import port
from tinyrl_gen.real import RealLayer, RealNetwork


def random_layer(draws, inputs, outputs, activation="relu", **details):
    """He-uniform."""
    weights = draws.uniform(-1, 1, (outputs, inputs)) * np.sqrt(6 / inputs)
    return RealLayer(weights, draws.uniform(-0.1, 0.1, outputs), activation, **details)


def random_network(*widths, activation="relu", last="linear", seed=0, **details):
    draws, shapes = np.random.default_rng(seed), list(pairwise(widths))
    layers = [random_layer(draws, *shape, activation) for shape in shapes[:-1]]
    return RealNetwork((*layers, random_layer(draws, *shapes[-1], last)), **details)


def uniform(count, *shape, seed=1):
    return np.random.default_rng(seed).uniform(-1, 1, (count, *shape))


def ported(network, observations, learner=False, **known):
    return port(Imported(network, **known), "agent", None, observations, Options(learner=None if learner else False))


def quantized(network, observations, bits, **known):
    quantizer = ported(network, observations, **known).quantizer
    return quantizer.at([bits] * len(quantizer.layers))


def saved_npz(network, path):
    parts = {"weight": "weights", "bias": "biases"}
    layers = list(enumerate(network.layers, 1))
    np.savez(path, **{f"fc{at}.{key}": getattr(layer, part) for at, layer in layers for key, part in parts.items()})
    return path
