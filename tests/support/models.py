"""Small models made by hand, with no training."""

import math
from dataclasses import replace

import numpy as np
from tinyrl_gen.fixed import ACTION_ONE, ACTIVATION_LIMIT, BINNED_LIMIT, DISCOUNT_BITS, TANH_LIMIT, to_fixed
from tinyrl_gen.model import (
    Axis,
    Channel,
    Deployment,
    Discrete,
    Frozen,
    FrozenLayer,
    Image,
    Layer,
    Model,
    Network,
    Settings,
    Table,
    Vector,
    Window,
)
from tinyrl_gen.model.frozen import SHORT_SUM, input_span, largest_block_sum
from tinyrl_gen.model.sweep import Sweep
from tinyrl_gen.reference.network import per_weight

SETTINGS = Settings(rate_shift=2, exploration_floor=6554, exploration_decay=50)
REPLAY = {"capacity": 6, "replays": 2}
ANNEALING = {"halvings": 3, "halve_every": 4, "trained_slowdown": 1}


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


def binned(*axes, actions=3, kind="table", **changes):
    function = Table.over(axes, actions, kind)
    observation = Vector(tuple(Channel(index / 3, 100.0 + index, BINNED_LIMIT) for index in range(len(axes))))
    weights = np.random.default_rng(0).integers(-3000, 3000, function.size).tolist()
    return table(actions=actions, weights=weights, observation=observation, function=function, **changes)


def tiles(*axes, **changes):
    return binned(*(axes or [Axis(3, tiled=True), Axis(2, tiled=True)]), kind="tiles", **changes)


def network(widths=(3, 5, 2), coding="vector", *, offset=0, frames=1, **changes):
    if coding == "vector":
        readings = range(widths[0] // frames)
        observation = Vector(tuple(Channel(index / 3, 100.0 + index, ACTIVATION_LIMIT) for index in readings))
    else:
        observation = Discrete(widths[0] if coding == "one_hot" else 6)
    return _weighted(replace(Network.fitted(coding, widths), offset=offset), observation, frames=frames, **changes)


def _weighted(function, seen, *, spread=0.5, seed=0, **changes):
    """Its weights are uniform within `spread` of zero, or at their limits if that is infinite."""
    ones = per_weight(function, [1 << layer.fraction_bits for layer in function.layers])
    limits = per_weight(function, [layer.limit for layer in function.layers])
    weights = (np.random.default_rng(seed).uniform(-1, 1, function.size) * spread * ones).clip(-limits, limits)
    parts = {
        "observation": seen,
        "function": function,
        "weights": tuple(weights.astype(int).tolist()),
        "settings": replace(SETTINGS, rate_shift=6),
    }
    return replace(table(actions=function.widths[-1]), **(parts | changes))


def picture(shape=(7, 9, 2), *, top=255, crop=None, planar=False, **processing):
    pixel = Channel(-1.5, 20.0, top, "pixel", signed=False)
    return Image(shape, planar, pixel, crop or (0, 0, *shape[:2]), **processing)


def convolutional(image, kernels, widths=(5, 3), frames=1, **changes):
    """Each kernel is its filters, rows, columns and stride."""
    rows, columns, planes = image.processed_shape
    shape, layers = (rows, columns, planes * frames), []
    for filters, *kernel in kernels:
        layers.append(Layer.convolution(Window(*shape, *kernel), filters))
        shape = layers[-1].writes
    return _weighted(Network.after(tuple(layers), widths), image, frames=frames, **changes)


def frozen(model, *layers, relative=False, seed=0, extreme=False, **changes):
    """The model with a frozen network of random weights. A layer is its outputs, bits, activation, and any sweep."""
    draws, coding, found = np.random.default_rng(seed), model.function.coding, []
    shape = model.function.shapes[0]
    span = input_span(coding, math.prod(shape))
    for at, (outputs, bits, activation, *sweeps) in enumerate(layers, 1):
        (sweep,) = sweeps or [None]
        inputs = sweep.window.rows * sweep.window.columns * sweep.window.depth if sweep else math.prod(shape)
        top = min(2 ** (bits - 1) - 1, (2**31 - 2**22) // (inputs * max(span[1], -span[0])))
        weights = (
            draws.choice([-top, top], (outputs, inputs))
            if extreme
            else draws.integers(-top, top + 1, (outputs, inputs))
        )
        biases = draws.integers(-top * 100, top * 100, outputs)
        limit = {"tanh": TANH_LIMIT, "linear": 0 if at == len(layers) else 3000}.get(activation) or 0
        limit = draws.choice([255, 2047, 6000, 32767]).item() if activation == "relu" else limit
        limit = limit or (ACTION_ONE if "action_ranges" in changes else 0)
        usual = top * math.sqrt(inputs) * min(span[1], 2048)
        shift = max(0, round(math.log2(usual / (limit or usual / 4))))
        short = bits == 8 and largest_block_sum(weights, biases, span, sweep) <= SHORT_SUM
        numbers = tuple(weights.ravel().tolist()), tuple(biases.tolist())
        found.append(FrozenLayer(bits, activation, shift, limit, *numbers, sweep, short))
        shape, span = found[-1].writes, found[-1].span
    function = Frozen(coding, tuple(found), relative)
    if model.deployment.learner:
        return replace(model, narrowed=function, **changes)
    return replace(model, function=function, weights=(), actions=Discrete(shape[0] + relative), **changes)


def with_shifts(model, *shifts):
    """And with weights so small that sums which are shifted up need not saturate."""
    layers = (
        replace(layer, shift=shift, weights=tuple(np.sign(layer.weights).tolist()), biases=tuple(range(layer.outputs)))
        for layer, shift in zip(model.frozen.layers, shifts, strict=True)
    )
    return replace(model, function=replace(model.frozen, layers=tuple(layers)))


def alone(model):
    return replace(model, deployment=Deployment(learner=False))


def learning(model, **settings):
    return replace(model, settings=replace(model.settings, **settings))


# Between them, these take every branch of the templates that a device can get.
ASSORTED = {
    "table": table(weights=range(-6, 6), action_names=("off", "low", "*/ high"), state_names=tuple("abcd")),
    "table with built-in masks and holds": learning(table(3, 11, state_masks=(1, 0b10100000110, 3)), longest_hold=4),
    "table with run-time masks and replay": learning(table(256, 9, runtime_masks=True), **REPLAY),
    "table numbered from -2 and 3": table(40, first_state=-2, first_action=3, reward_fraction_bits=-3),
    "table with one action": table(1, 1),
    "table with target weights": learning(table(weights=range(12)), **REPLAY, sync_every=3, lookahead=2),
    "bins and edges": binned(Axis(5), Axis(4, (-9000, 0, 700)), Axis(2), state_masks=(0b101,)),
    "edges alone": binned(Axis(3, (-100, 5000)), Axis(2, (0,)), runtime_masks=True),
    "tiles": learning(tiles(), **ANNEALING),
    "tiles with edges, masks and replay": learning(
        tiles(Axis(2, tiled=True), Axis(2, (10,)), Axis(2), state_masks=(0b110,)), **REPLAY, lookahead=3, longest_hold=8
    ),
    "network": network(),
    "deep network that looks ahead": learning(network((4, 9, 70, 7, 3)), lookahead=5, **ANNEALING),
    "network with replay and holds": learning(network(offset=3 << 16), capacity=300, replays=1, longest_hold=32),
    "network with run-time masks and target weights": learning(
        network(runtime_masks=True, actions=Discrete(2, -1)), **REPLAY, sync_every=5, lookahead=2, longest_hold=2
    ),
    "one-hot network": network((7, 4, 3), "one_hot", observation=Discrete(7, 1), state_masks=(5,) * 7),
    "deep one-hot network": learning(network((7, 4, 5, 3), "one_hot"), lookahead=8),
    "scalar network": network((1, 8, 6), "scalar"),
    "stacked vectors": learning(network((6, 4, 2), frames=3), lookahead=2),
    "binary planes": convolutional(picture((5, 6, 3), top=1), [(3, 3, 3, 1)]),
    "reduced frames with replay": learning(
        convolutional(
            picture((23, 19, 3), crop=(1, 2, 21, 16), grey=True, downscale=2),
            [(3, 3, 2, 2), (2, 2, 3, 1), (4, 2, 1, 1)],
            frames=3,
            runtime_masks=True,
        ),
        capacity=9,
        replays=2,
    ),
    "planes with a frozen policy": frozen(
        convolutional(picture((5, 6, 3), top=7, planar=True), [(3, 3, 2, 1)]),
        (9, 8, "relu", Sweep(Window(5, 6, 3, 3, 2, 1))),
        (2, 8, "linear"),
        relative=True,
    ),
    "one-hot network with a frozen policy": frozen(
        network((7, 4, 3), "one_hot", observation=Discrete(7, 1), state_masks=(5,) * 7),
        (5, 8, "relu"),
        (3, 16, "linear"),
    ),
}

# The same for policies that cannot learn.
FROZEN = {
    "linear": frozen(alone(network()), (1, 8, "linear"), relative=True),
    "mixed widths": frozen(
        alone(network((5, 2, 2), runtime_masks=True)),
        (19, 16, "relu"),
        (16, 8, "relu"),
        (7, 8, "linear"),
        (9, 8, "linear"),
    ),
    "scalar": frozen(alone(network((1, 8, 6), "scalar")), (8, 8, "relu"), (5, 8, "linear"), relative=True),
    "wide, with tanh": frozen(alone(network((41, 2, 2))), (12, 8, "tanh"), (8, 16, "tanh"), (3, 16, "linear")),
    "layers in blocks": frozen(
        alone(network((3, 2, 2))), (131, 8, "relu"), (27, 8, "relu"), (20, 16, "relu"), (26, 8, "linear"), seed=1
    ),
    "magnified sums": with_shifts(
        frozen(alone(network()), (6, 8, "tanh"), (5, 8, "linear"), (2, 8, "tanh"), action_ranges=((-1, 1),) * 2),
        -2,
        9,
        -4,
    ),
    "squashed actor": frozen(alone(network()), (10, 8, "relu"), (2, 8, "tanh"), action_ranges=((-2, 2), (0.1, 0.7))),
    "one-hot actor": frozen(alone(network((7, 4, 3), "one_hot")), (1, 16, "linear"), action_ranges=((-1, 3),)),
    "padded and pooled": frozen(
        alone(convolutional(picture((7, 8, 2)), [(3, 3, 3, 1)])),
        (5, 8, "relu", Sweep(Window(9, 11, 2, 3, 3, 1), (1, 2, 1, 1), pool=2)),
        (8, 16, "tanh", Sweep(Window(3, 4, 5, 2, 2, 2))),
        (4, 8, "linear"),
    ),
    "convolved readings": frozen(
        alone(network((36, 2, 2), observation=Vector(network((36, 2, 2)).channels, planes=3))),
        (4, 8, "relu", Sweep(Window(1, 12, 3, 1, 4, 2))),
        (2, 8, "linear"),
    ),
}
