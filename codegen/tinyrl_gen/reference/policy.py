"""Values and greedy actions."""

import numpy as np
from numpy.typing import ArrayLike

from tinyrl_gen.fixed import BINNED_LIMIT, TILINGS
from tinyrl_gen.model import Discrete, Frozen, Model, Network, Table
from tinyrl_gen.reference import frozen, network
from tinyrl_gen.reference.conversions import Ints
from tinyrl_gen.reference.network import Weights


def constants(model: Model) -> Weights | Frozen:
    """What the policy decides by."""
    return model.frozen or np.array(model.weights)


def evaluate(model: Model, weights: Weights | Frozen, observations: Ints) -> Ints:
    """The values of a batch of observations, with the built-in masks applied."""
    function = model.function
    if isinstance(weights, Frozen):
        found = frozen.forward(model, weights, observations)
    elif isinstance(function, Network):
        _, found = network.forward(function, weights, network.inputs(model, function.coding, observations))
    else:
        assert isinstance(function, Table)
        found = weights.reshape(function.rows, -1)[rows(model, function, observations)].sum(axis=1, dtype=np.int64)
    if model.state_masks:
        by_state = isinstance(model.observation, Discrete) and (observations - model.observation.first).tolist()
        masks = [model.state_masks[state].to_bytes(model.mask_bytes, "little") for state in by_state or [0]]
        found = forbid(model, found, [list(mask) for mask in masks])
    return found


def rows(model: Model, table: Table, observations: Ints) -> Ints:
    """For each observation, its row in each tiling."""
    if isinstance(model.observation, Discrete):
        return observations[:, None] - model.observation.first
    tilings = np.arange(table.tilings)
    found = np.broadcast_to(tilings, (len(observations), table.tilings))
    for index, (axis, codes) in enumerate(zip(table.axes, observations.T[..., None], strict=True)):
        place = codes.clip(-BINNED_LIMIT, BINNED_LIMIT) + BINNED_LIMIT + 1.5  # the top of the code's cell
        if axis.edges:
            bins = np.searchsorted(axis.edges, codes, side="right")
        elif axis.tiled:
            bins = (place * axis.bins * TILINGS // 2**15 + tilings * (2 * index + 1) % TILINGS) // TILINGS
        else:
            bins = place * axis.bins // 2**15
        found = found * axis.size + bins.astype(np.int64)
    return found


def forbid(model: Model, found: Ints, masks: ArrayLike) -> Ints:
    """Marks the actions that the masks leave out. An empty mask allows all."""
    allowed = np.unpackbits(np.asarray(masks, np.uint8), axis=-1, count=model.actions.count, bitorder="little")
    return np.where(allowed | ~allowed.any(axis=-1, keepdims=True), found, model.forbidden)


def is_valid(model: Model, observation: ArrayLike) -> bool:
    return not isinstance(model.observation, Discrete) or int(np.asarray(observation)) in model.observation


def values(model: Model, weights: Weights | Frozen, observation: ArrayLike, mask: ArrayLike | None = None) -> Ints:
    if not is_valid(model, observation):
        return np.zeros(model.actions.count, np.int64)
    found: Ints = evaluate(model, weights, np.asarray([observation], np.int64))[0]
    return found if mask is None else forbid(model, found, mask)


def greedy(model: Model, weights: Weights | Frozen, observation: ArrayLike, mask: ArrayLike | None = None) -> int:
    if not is_valid(model, observation):
        return model.actions.first
    return model.actions.first + int(values(model, weights, observation, mask).argmax())
