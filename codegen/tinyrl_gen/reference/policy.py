"""Values and greedy actions."""

import numpy as np
from numpy.typing import ArrayLike

from tinyrl_gen.model import Discrete, Model, Network
from tinyrl_gen.reference import network
from tinyrl_gen.reference.conversions import Ints
from tinyrl_gen.reference.network import Weights


def evaluate(model: Model, weights: Weights, observations: Ints) -> Ints:
    """The values of a batch of observations, with the built-in masks applied."""
    if isinstance(model.function, Network):
        _, found = network.forward(model.function, weights, network.inputs(model, model.function, observations))
    else:
        found = weights.reshape(model.function.rows, -1)[rows(model, observations)].astype(np.int64)
    if model.state_masks:
        masks = [model.state_masks[row].to_bytes(model.mask_bytes, "little") for row in rows(model, observations)]
        found = forbid(model, found, [list(mask) for mask in masks])
    return found


def rows(model: Model, observations: Ints) -> Ints:
    assert isinstance(model.observation, Discrete)
    return observations - model.observation.first


def forbid(model: Model, found: Ints, masks: ArrayLike) -> Ints:
    """Marks the actions that the masks leave out. An empty mask allows all."""
    allowed = np.unpackbits(np.asarray(masks, np.uint8), axis=-1, count=model.actions.count, bitorder="little")
    return np.where(allowed | ~allowed.any(axis=-1, keepdims=True), found, model.forbidden)


def is_valid(model: Model, observation: ArrayLike) -> bool:
    return not isinstance(model.observation, Discrete) or int(np.asarray(observation)) in model.observation


def values(model: Model, weights: Weights, observation: ArrayLike, mask: ArrayLike | None = None) -> Ints:
    if not is_valid(model, observation):
        return np.zeros(model.actions.count, np.int64)
    found: Ints = evaluate(model, weights, np.asarray([observation], np.int64))[0]
    return found if mask is None else forbid(model, found, mask)


def greedy(model: Model, weights: Weights, observation: ArrayLike, mask: ArrayLike | None = None) -> int:
    if not is_valid(model, observation):
        return model.actions.first
    return model.actions.first + int(values(model, weights, observation, mask).argmax())
