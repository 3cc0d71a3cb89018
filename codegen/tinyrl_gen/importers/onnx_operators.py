"""What each ONNX operator does to constants and to signals."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import branches, signals
from tinyrl_gen.importers.onnx_file import Node
from tinyrl_gen.importers.onnx_windows import WINDOWS, Padded
from tinyrl_gen.importers.signals import Signal
from tinyrl_gen.importers.sizes import check_size

FLOAT_TYPES, BOOL_TYPE = {1, 10, 11, 16}, 9  # as TensorProto numbers them
ARITHMETIC: dict[str, Any] = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide, "Pow": np.power}
ARITHMETIC |= {"Neg": np.negative, "Sqrt": np.sqrt, "Exp": np.exp, "Log": np.log, "Reciprocal": np.reciprocal}
ARITHMETIC |= {"Min": np.minimum, "Max": np.maximum, "Equal": np.equal, "Where": np.where}
RESHAPES = {"Identity", "Dropout", "Flatten", "Reshape", "Squeeze", "Unsqueeze"}
MOVES = RESHAPES | {"Transpose", "Expand", "Gather", "Slice"}


@dataclass(frozen=True)
class Choice:
    """Scores that have gone through steps which keep the best one the best."""

    scores: Signal
    shape: tuple[int, ...]
    is_policy: bool  # they were made into probabilities
    is_index: bool = False


@dataclass(frozen=True)
class LogTotal:
    """What is subtracted from scores to make them log-probabilities."""

    scores: Signal
    shape: tuple[int, ...]


def unsupported(node: Node, how: str = "") -> InputError:
    remedy = "use dense and convolutional layers with ReLU or tanh, and export the deterministic action"
    return InputError(f"the operator {node.operator[:60]} is not supported{how}: {remedy}")


def apply(node: Node, inputs: list[Any]) -> Any:
    """The node's first output."""
    first = inputs[0] if inputs else None
    if isinstance(first, Choice):
        return _after_choice(node, first, inputs[1:])
    if node.operator == "Sub" and isinstance(inputs[1], LogTotal) and inputs[1].scores is first:
        return Choice(first, first.shape, is_policy=True)
    if all(map(_is_constant, inputs)):
        return _constant(node, inputs)
    if node.operator in ("Add", "Sub", "Mul", "Div", "Min", "Max", "Concat"):
        return _combined(node, inputs)
    if node.operator in WINDOWS and all(map(_is_constant, inputs[1:])):
        return WINDOWS[node.operator](node, *inputs)
    if (
        node.operator == "MatMul"
        and _is_constant(first)
        and isinstance(inputs[1], Signal)
        and len(inputs[1].shape) == 1
    ):
        return signals.dense(inputs[1], inputs[0])
    if isinstance(first, Padded) and node.operator in ("Transpose", "Unsqueeze"):
        return first.moved(lambda items: _move(node, items, *inputs[1:]))
    if node.operator not in LAYERS.keys() | MOVES:
        raise unsupported(node)
    if not (isinstance(first, Signal) and all(map(_is_constant, inputs[1:]))):
        raise unsupported(node, " with these inputs")
    if node.operator in MOVES:
        return signals.moved(first, lambda items: _move(node, items, *inputs[1:]))
    return LAYERS[node.operator](node, *inputs)


def _is_constant(value: Any) -> bool:
    return value is None or isinstance(value, np.ndarray)


def _constant(node: Node, inputs: list[Any]) -> Any:
    match node.operator:
        case "Constant":
            found = next(iter(node.attributes.values()))
        case "ConstantOfShape":
            found = _expanded(node.attributes.get("value", np.zeros(1)).reshape(()), inputs[0])
        case "Cast" if node.attributes["to"] == BOOL_TYPE:
            found = inputs[0] != 0
        case "Cast":
            found = inputs[0].astype(np.float64 if node.attributes["to"] in FLOAT_TYPES else np.int64)
        case "Concat":
            check_size(1 + sum(part.size for part in inputs))
            found = np.concatenate(inputs, node.attributes["axis"])
        case "ReduceProd" if inputs[0].ndim == 1:
            found = inputs[0].prod(keepdims=bool(node.attributes.get("keepdims", 1)))
        case name if name in MOVES:
            found = _move(node, *inputs)
        case name if name in ARITHMETIC and len(inputs) == getattr(ARITHMETIC[name], "nin", 3):
            check_size(np.broadcast(*inputs).size or 1)
            found = ARITHMETIC[name](*inputs)
            found = found.astype(inputs[0].dtype) if name == "Div" else found
        case _:
            raise unsupported(node)
    return np.asarray(found)


def _expanded(items: Any, shape: Any) -> Any:
    found = np.broadcast_to(items, np.broadcast_shapes(items.shape, tuple(shape)))
    check_size(found.size or 1)
    return found


def _axes(node: Node, given: Any) -> tuple[int, ...] | None:
    """An attribute in older opsets, and an input in newer ones."""
    axes = node.attributes.get("axes", given)
    return None if axes is None else tuple(map(int, axes))


def _move(node: Node, items: Any, *more: Any) -> Any:
    second, attributes = more[0] if more else None, node.attributes
    match node.operator:
        case "Flatten":
            return items.reshape(math.prod(items.shape[: attributes.get("axis", 1)]), -1)
        case "Reshape":
            return items.reshape([size or items.shape[axis] for axis, size in enumerate(more[0])])
        case "Squeeze":
            return items.squeeze(_axes(node, second))
        case "Unsqueeze":
            return np.expand_dims(items, _axes(node, second) or ())
        case "Transpose":
            return items.transpose(attributes.get("perm"))
        case "Expand":
            return _expanded(items, second)
        case "Gather":
            axis = attributes.get("axis", 0)
            check_size(items.size // items.shape[axis] * more[0].size)
            return items.take(second, axis)
        case "Slice":
            given: Any = list(more) or [attributes.get(name) for name in ("starts", "ends", "axes")]
            starts, ends, axes, steps = (given + [None] * 2)[:4]
            cuts = [slice(None)] * items.ndim
            for at, axis in enumerate(range(len(starts)) if axes is None else axes):
                cuts[axis] = slice(starts[at], ends[at], 1 if steps is None else steps[at])
            return items[tuple(cuts)]
        case "Dropout" if len(more) > 1 and more[1]:
            raise InputError("it was exported with Dropout in training mode: call eval() before exporting")
    return items


def _combined(node: Node, inputs: list[Any]) -> Signal:
    name, varying = node.operator, [value for value in inputs if isinstance(value, Signal)]
    if len(varying) + sum(map(_is_constant, inputs)) < len(inputs):
        raise unsupported(node, " with these inputs")
    if name == "Concat" and len(varying) == len(inputs):
        return reduce(lambda one, other: branches.concatenated(one, other, node.attributes["axis"]), varying)
    if name in ("Add", "Sub") and len(varying) == 2:
        return branches.added(varying[0], signals.scaled(varying[1], 1 if name == "Add" else -1))
    if len(varying) == 1 and len(inputs) == 2:
        signal, is_first = varying[0], inputs[0] is varying[0]
        constant = inputs[is_first].astype(np.float64)
        match name:
            case "Add":
                return signals.scaled(signal, 1, constant)
            case "Sub":
                return signals.scaled(signal, 1, -constant) if is_first else signals.scaled(signal, -1, constant)
            case "Mul":
                return signals.scaled(signal, constant)
            case "Div" if inputs[is_first].dtype.kind != "f":
                raise unsupported(node, " on integers, which it truncates")
            case "Div" if is_first:
                return signals.scaled(signal, 1 / constant)
            case "Min":
                return signals.clipped(signal, -np.inf, constant)
            case "Max":
                return signals.clipped(signal, constant, np.inf)
    raise unsupported(node, " with these inputs")


def _gemm(node: Node, signal: Signal, weights: Any, biases: Any = None) -> Signal:
    attributes = node.attributes
    if attributes.get("transA"):
        signal = signals.moved(signal, np.transpose)
    weights = signals.floats(weights if attributes.get("transB") else weights.T) * attributes.get("alpha", 1)
    return signals.dense(signal, weights, 0 if biases is None else signals.floats(biases) * attributes.get("beta", 1))


def _batch_norm(node: Node, signal: Signal, *statistics: Any) -> Signal:
    if node.attributes.get("training_mode") or any(node.outputs[1:]):
        raise InputError("it was exported with BatchNormalization in training mode: call eval() before exporting")
    scale, shift, mean, variance = (
        signals.floats(part).reshape(-1, *[1] * len(signal.shape[2:])) for part in statistics
    )
    gain = scale / np.sqrt(variance + node.attributes.get("epsilon", 1e-5))
    return signals.scaled(signal, gain, shift - mean * gain)


def _clip(node: Node, signal: Signal, low: Any = None, high: Any = None) -> Signal:
    given = node.attributes.get("min", low), node.attributes.get("max", high)
    low, high = (
        end if bound is None or abs(bound) >= np.finfo(np.float32).max else bound
        for bound, end in zip(given, (-np.inf, np.inf), strict=True)
    )
    return signals.clipped(signal, low, high)


def _cast(node: Node, signal: Signal) -> Signal:
    if node.attributes["to"] not in FLOAT_TYPES:
        raise unsupported(node, " to an integer")
    return signal


def _reduced_axes(node: Node, signal: Signal, given: Any) -> tuple[int, ...]:
    every = tuple(range(len(signal.shape)))
    if node.operator == "GlobalAveragePool":
        return every[2:]
    return _axes(node, given) or (() if node.attributes.get("noop_with_empty_axes") else every)


def _reduce(node: Node, signal: Signal, axes: Any = None) -> Signal:
    """A sum or a mean."""
    axes = _reduced_axes(node, signal, axes)
    total = branches.summed(signal, axes)
    if node.operator != "ReduceSum":
        total = signals.scaled(total, total.places.size / signal.places.size)
    return total if node.attributes.get("keepdims", 1) else signals.moved(total, lambda items: items.squeeze(axes))


def _check_scores(node: Node, shape: tuple[int, ...], *axes: int) -> None:
    if not 1 < math.prod(shape[axis] for axis in axes) == math.prod(shape):
        raise unsupported(node, " unless it is over all the outputs")


def _softmax_axes(node: Node, rank: int) -> Sequence[int]:
    """Before opset 13 it has another default, and takes in every later axis too."""
    return range(rank)[node.attributes.get("axis", 1) :] if node.opset < 13 else [node.attributes.get("axis", -1)]


def _log_total(node: Node, signal: Signal, axes: Any = None) -> LogTotal:
    _check_scores(node, signal.shape, *_reduced_axes(node, signal, axes))
    return LogTotal(signal, (1,) * len(signal.shape))


def _choose(node: Node, signal: Signal) -> Choice:
    return _after_choice(node, Choice(signal, signal.shape, is_policy=False), [])


def _after_choice(node: Node, choice: Choice, more: list[Any]) -> Choice:
    name, attributes, stand_in = node.operator, node.attributes, np.zeros(choice.shape)
    if name in RESHAPES and all(map(_is_constant, more)):
        return replace(choice, shape=_move(node, stand_in, *more).shape)
    if name == "Cast" and (choice.is_index or attributes["to"] in FLOAT_TYPES):
        return choice
    if name in ("Exp", "Log") and not choice.is_index:
        return choice
    if name in ("Softmax", "LogSoftmax"):
        _check_scores(node, choice.shape, *_softmax_axes(node, len(choice.shape)))
        return replace(choice, is_policy=True)
    if name == "ArgMax":
        if attributes.get("select_last_index"):
            raise unsupported(node, " with select_last_index, since the C gives a tie to the first action")
        _check_scores(node, choice.shape, axis := attributes.get("axis", 0))
        shape = stand_in.sum(axis, keepdims=bool(attributes.get("keepdims", 1))).shape
        return replace(choice, shape=shape, is_index=True)
    raise unsupported(node, " after a Softmax or ArgMax")


LAYERS: dict[str, Callable[..., Any]] = {
    "Gemm": _gemm,
    "MatMul": _gemm,
    "BatchNormalization": _batch_norm,
    "Relu": lambda _, signal: signals.activated(signal, "relu"),
    "Tanh": lambda _, signal: signals.activated(signal, "tanh"),
    "Neg": lambda _, signal: signals.scaled(signal, -1),
    "Clip": _clip,
    "Cast": _cast,
    "ReduceMean": _reduce,
    "ReduceSum": _reduce,
    "GlobalAveragePool": _reduce,
    "ReduceLogSumExp": _log_total,
    "Softmax": _choose,
    "LogSoftmax": _choose,
    "ArgMax": _choose,
}
