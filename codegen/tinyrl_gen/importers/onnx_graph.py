"""Follows an ONNX graph from the observation to the action."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import names, signals
from tinyrl_gen.importers.imported import Imported
from tinyrl_gen.importers.onnx_file import Graph, Node, read_graph
from tinyrl_gen.importers.onnx_operators import ARITHMETIC, Choice, apply, unsupported
from tinyrl_gen.importers.signals import Signal
from tinyrl_gen.importers.sizes import MOST_LAYERS, check_size

MOST_WORK = 40_000_000  # numbers computed in all
WEIGHTED = ("Gemm", "MatMul", "Conv")


@dataclass(frozen=True)
class Refused:
    """A tensor that cannot be computed. That matters only if the action needs more of it than its shape."""

    error: InputError
    shape: tuple[int, ...] | None = None


def read_onnx(content: bytes, folder: Path | None, shape: tuple[int, ...] | None) -> Imported:
    graph = read_graph(content, folder)
    output, is_actor = _action_output(graph)
    nodes = graph.leading_to(output)
    used = [name for name in graph.inputs if any(name in node.inputs for node in nodes)]
    if len(used) != 1:
        if recurrent := [node for node in nodes if node.operator in ("LSTM", "GRU", "RNN")]:
            raise unsupported(recurrent[0])
        raise InputError(f"its action depends on {len(used)} inputs ({names.listed(used)}): export it with one")
    declared = graph.inputs[used[0]]
    result = _follow_batch(graph, nodes, used[0], _input_shape(declared, shape), output)
    signal = result.scores if isinstance(result, Choice) else result
    network = signals.network(signal)
    notes = [f"Of its outputs, only {output[:60]} is taken, as the action."] if len(graph.outputs) > 1 else []
    sweep = network.layers[0].sweep
    is_one_plane = bool(sweep and declared[1:] == (1, *sweep.reads[:2]) != sweep.reads)
    model = Imported(network, planar=signal.planar or is_one_plane, is_actor=is_actor)
    if isinstance(result, Choice):
        model = replace(model, actions=spaces.Discrete(network.outputs), is_actor=is_actor or result.is_policy)
    elif network.layers[-1].activation == "tanh":
        model = replace(model, is_actor=True)
        if signal.is_unscaled:
            notes.append("Its outputs lie between -1 and 1: it does not rescale them to the actions' bounds.")
    return replace(model, notes=tuple(notes))


def _action_output(graph: Graph) -> tuple[str, bool]:
    """Its name, and whether a critic or a spread lies beside it."""
    if len(graph.outputs) == 1:
        return graph.outputs[0], False
    check_size(len(graph.outputs), MOST_LAYERS, "outputs")
    layers = {name: [node for node in graph.leading_to(name) if node.operator in WEIGHTED] for name in graph.outputs}
    heads = {name: found[-1].inputs[1] for name, found in layers.items() if found}
    narrow = {name for name, weights in heads.items() if 1 in np.shape(graph.constants.get(weights, 0))}
    aside = {
        name
        for name, weights in heads.items()
        if names.words(f"{name} {weights}") & names.SPREADS
        or (name in narrow and (names.role(name) or names.role(weights)) == "critic")
        or (name in narrow and narrow != heads.keys() and "actor" not in (names.role(name), names.role(weights)))
    }
    left = [name for name in heads if name not in aside]
    left = [name for name in left if names.words(name) & {"action", "actions"}] or left
    if not left or not all(layers[left[0]][-1] in layers[name] for name in left):
        raise InputError(f"any of its outputs ({names.listed(graph.outputs)}) may be the action: name one `action`")
    return left[0], any(layers[name][-1] not in layers[left[0]] for name in aside)


def _input_shape(declared: tuple[int, ...], given: tuple[int, ...] | None) -> tuple[int, ...]:
    if len(declared) > 1 and all(declared[1:]):
        return declared[0] or 1, *declared[1:]
    if len(declared) == 1 and declared[0]:
        return declared
    if given is None:
        raise InputError("it does not record the shape of its input: give --env or --calibration")
    return given if len(given) == len(declared) == 1 else (1, *given)


def _follow_batch(graph: Graph, nodes: list[Node], source: str, shape: tuple[int, ...], output: str) -> Signal | Choice:
    """A first axis that is longer than one is a fixed batch, unless the graph reads it as part of the observation."""
    batch = shape[0] if len(shape) > 1 else 1
    if batch == 1:
        return _follow(nodes, graph.constants | {source: signals.observed(shape)}, output, 1)
    with suppress(InputError, ValueError):
        return _follow(nodes, graph.constants | {source: signals.observed(shape)}, output, 1)
    return _follow(nodes, graph.constants | {source: signals.observed((1, *shape[1:]))}, output, batch)


def _follow(nodes: list[Node], values: dict[str, Any], output: str, batch: int) -> Signal | Choice:
    work, seen = 0, set[object]()
    for node in nodes:
        inputs = [values[name] if name else None for name in node.inputs]
        if node.operator in ("Reshape", "Expand") and isinstance(inputs[0], Signal | Choice):
            inputs[1] = _for_one(inputs[1], batch)
        values |= dict.fromkeys(node.outputs[1:], Refused(unsupported(node, " with several outputs")))
        values[node.outputs[0]] = result = _step(node, inputs)
        new = set(result.layers) - seen if isinstance(result, Signal) else set()
        seen |= new
        work += 3 * math.prod(result.shape or ()) + sum(layer.weights.size for layer in new)
        if work > MOST_WORK:
            raise InputError(f"it takes over {MOST_WORK:,} numbers to follow its graph: train a smaller model")
    if isinstance(result := values[output], Refused):
        raise result.error
    if not isinstance(result, Signal | Choice):
        raise unsupported(nodes[-1], " as the last step")
    return result


def _for_one(shape: Any, batch: int) -> Any:
    return np.r_[1, shape[1:]] if isinstance(shape, np.ndarray) and shape[:1].tolist() == [batch] else shape


def _step(node: Node, inputs: list[Any]) -> Any:
    shapes = [value.shape for value in inputs if value is not None]
    if node.operator == "Shape" and shapes[0] is not None:
        return np.array(shapes[0][node.attributes.get("start") : node.attributes.get("end")], np.int64)
    try:
        for value in inputs:
            if isinstance(value, Refused):
                raise value.error
        return apply(node, inputs)
    except InputError as error:
        is_known = node.operator in (*ARITHMETIC, "Clip") and None not in shapes
        return Refused(error, np.broadcast_shapes(*shapes) if is_known else None)
