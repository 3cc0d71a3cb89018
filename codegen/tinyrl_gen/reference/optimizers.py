"""The ways in which a value moves towards its target. Each changes the learner's state in place."""

from functools import cache
from typing import Any

import numpy as np

from tinyrl_gen.fixed import (
    DELTA_BITS,
    ERROR_LIMIT,
    GRADIENT_LIMIT,
    INT16_MAX,
    MASTER_BITS,
    OUTPUT_BITS,
    PEAK_BITS,
    RANDOM_MULTIPLIER,
    STEP_LIMIT,
)
from tinyrl_gen.model import Model, Network, Table
from tinyrl_gen.reference import network as passes
from tinyrl_gen.reference.conversions import Ints
from tinyrl_gen.reference.network import per_weight, round_shift

State = Any  # a numpy record, as model.layout describes it
PEAK_FLOOR = 1 << PEAK_BITS - 1


def draw(state: State, bits: int) -> int:
    """The next random number of the given width."""
    state["random"] = word = (int(state["random"]) * RANDOM_MULTIPLIER + 1) % 2**32
    return word >> 32 - bits


def step_cells(table: Table, state: State, cells: list[int], target: int) -> None:
    """Moves a value: one cell of a table, or one in each tiling."""
    weights, bits = state["weights"], table.target_shift
    error = target - (sum(weights[cells].tolist()) << bits - table.value_shift)
    carry = draw(state, bits)
    for cell in cells:
        move, carry = divmod((error >> int(state["rate_shift"])) + carry, 1 << bits)
        weights[cell] = max(-INT16_MAX, min(int(weights[cell]) + move, INT16_MAX))


def average_cells(table: Table, state: State, cells: list[int], target: int) -> None:
    bits, limit = table.target_shift, INT16_MAX << table.target_shift
    error = target - (sum(state["master"][cells].tolist()) >> table.value_shift)
    for cell in cells:
        master = int(state["master"][cell]) + int(error / int(state["visits"][cell]))
        state["master"][cell] = master = max(-limit, min(master, limit))
        state["weights"][cell] = (master + (1 << bits - 1)) >> bits


def sgd(model: Model, network: Network, state: State, observation: Ints, action: int, target: int) -> None:
    activations, values = passes.forward(network, state["weights"], passes.inputs(model, network.coding, observation))
    limit = network.delta_limit(1)
    errors = np.zeros_like(values)
    errors[0, action] = np.clip((target - values[0, action]) >> OUTPUT_BITS - DELTA_BITS, -limit, limit)
    deltas = passes.backward(network, state["weights"], activations, errors)
    sizes = [(layer.size - layer.outputs, layer.outputs) for layer in network.layers]
    shifts = np.repeat(network.step_shifts(int(state["rate_shift"])), np.ravel(sizes))
    shared = int(shifts.min())
    steps = passes.gradient(network, activations, deltas).clip(-STEP_LIMIT, STEP_LIMIT) >> (shifts - shared)
    order = _carry_order(network)
    moves = np.zeros_like(steps)
    moves[order] = np.diff((draw(state, shared) + steps[order].cumsum()) >> shared, prepend=0)
    limits = per_weight(network, [layer.limit for layer in network.layers])
    state["weights"] = (state["weights"] + moves).clip(-limits, limits)


@cache
def _carry_order(network: Network) -> Ints:
    """The weights in the order in which remainders pass between them: neuron by neuron, from the output down."""
    _, matrices, biases = zip(*passes.split(network, np.arange(network.size)), strict=True)
    parts, convolutions = [biases[-1]], len(network.convolutions)
    for depth in reversed(range(convolutions, len(matrices) - 1)):
        incoming = [matrices[0]] if depth == 0 else []
        parts.append(np.column_stack([matrices[depth + 1].T, biases[depth], *incoming]).ravel())
    if convolutions:
        parts.append(matrices[convolutions].T.ravel())
        parts += [np.column_stack([matrices[depth], biases[depth]]).ravel() for depth in reversed(range(convolutions))]
    return np.concatenate(parts)


def adamax(model: Model, network: Network, state: State, observations: Ints, actions: Ints, targets: Ints) -> None:
    activations, values = passes.forward(network, state["weights"], passes.inputs(model, network.coding, observations))
    taken = np.arange(len(actions)), actions
    errors = (targets - values[taken]).clip(-ERROR_LIMIT, ERROR_LIMIT)
    largest, exponent = int(np.bitwise_or.reduce(abs(errors))), 0
    while largest >> exponent + 2 > network.delta_limit(len(actions)) // 2:
        exponent += 1
    deltas = np.zeros_like(values)
    deltas[taken] = round_shift(errors, exponent + 2)
    gradient = passes.gradient(network, activations, passes.backward(network, state["weights"], activations, deltas))
    gradient = gradient.clip(-(GRADIENT_LIMIT >> exponent), GRADIENT_LIMIT >> exponent) << exponent

    state["momentum"] = np.trunc((7 * state["momentum"].astype(np.int64) + gradient) / 8)
    state["peak"] = np.maximum(abs(gradient), state["peak"] - ((state["peak"] - PEAK_FLOOR) >> 10))
    _, peak_bits = np.frexp(state["peak"])
    direction = state["momentum"].astype(np.int64) >> (peak_bits - PEAK_BITS)

    master_bits = per_weight(network, [layer.fraction_bits + MASTER_BITS for layer in network.layers])
    limits = per_weight(network, [layer.limit << MASTER_BITS for layer in network.layers])
    steps = (direction << master_bits) >> (PEAK_BITS + int(state["rate_shift"]))
    state["master"] = (state["master"] + steps).clip(-limits, limits)
    state["weights"] = round_shift(state["master"], MASTER_BITS)
