"""Small models made by hand, with no training."""

from dataclasses import replace

import numpy as np
from tinyrl_gen.fixed import ACTIVATION_LIMIT, DISCOUNT_BITS, to_fixed
from tinyrl_gen.model import Channel, Discrete, Model, Network, Settings, Table, Vector
from tinyrl_gen.reference.network import per_weight

SETTINGS = Settings(rate_shift=2, exploration_floor=6554, exploration_decay=50)


def table(states=4, actions=3, *, weights=None, discount=0.9, first_state=0, first_action=0, **changes):
    model = Model(
        "agent",
        Discrete(states, first_state),
        Discrete(actions, first_action),
        Table(states, actions),
        reward_fraction_bits=10,
        discount=to_fixed(discount, DISCOUNT_BITS),
        settings=SETTINGS,
        weights=tuple(weights or (0,) * (states * actions)),
    )
    model = replace(model, **changes)
    return replace(model, weights=model.with_masks_marked(model.weights))


def network(widths=(3, 5, 2), coding="vector", *, spread=0.5, seed=0, lookahead=1, **changes):
    """Its weights are uniform within `spread` of zero, or at their limits if that is infinite."""
    function = Network.fitted(coding, widths)
    ones = per_weight(function, [1 << layer.fraction_bits for layer in function.layers])
    limits = per_weight(function, [layer.limit for layer in function.layers])
    weights = (np.random.default_rng(seed).uniform(-1, 1, function.size) * spread * ones).clip(-limits, limits)
    if coding == "vector":
        observation = Vector(tuple(Channel(index / 3, 100.0 + index, ACTIVATION_LIMIT) for index in range(widths[0])))
    else:
        observation = Discrete(widths[0] if coding == "one_hot" else 6)
    parts = {
        "observation": observation,
        "function": function,
        "weights": tuple(weights.astype(int).tolist()),
        "settings": replace(SETTINGS, rate_shift=6, lookahead=lookahead),
    }
    return replace(table(actions=widths[-1]), **(parts | changes))


# Between them, these take every branch of the templates that a device can get.
ASSORTED = {
    "table": table(weights=range(-6, 6)),
    "table with built-in masks": table(3, 11, state_masks=(0b1, 0b10100000110, 0b11)),
    "table with run-time masks": table(256, 9, runtime_masks=True),
    "table numbered from -2 and 3": table(first_state=-2, first_action=3, reward_fraction_bits=-3),
    "table with one action": table(1, 1),
    "network": network(),
    "deep network that looks ahead": network((4, 9, 70, 7, 3), lookahead=5),
    "network with run-time masks": network(runtime_masks=True, lookahead=2, actions=Discrete(2, -1)),
    "one-hot network": network((7, 4, 3), "one_hot", observation=Discrete(7, 1), state_masks=(5,) * 7),
    "deep one-hot network": network((7, 4, 5, 3), "one_hot", lookahead=8),
    "scalar network": network((1, 8, 6), "scalar"),
}
