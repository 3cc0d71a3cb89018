"""Small views of a model's parts, each shaped for the template that lays it out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tinyrl_gen.emit.names import identifiers
from tinyrl_gen.fixed import TILINGS, to_real
from tinyrl_gen.model import Channel, Discrete, Model, Network, Rescale, Table, Window
from tinyrl_gen.model.layout import Record

NUMBERS_PER_LINE = 12


@dataclass(frozen=True)
class Field:
    """A member of a C struct."""

    type: str
    name: str
    length: int | None


@dataclass(frozen=True)
class Region:
    """Bytes of a struct, and the width of the number that each belongs to. The widths repeat to the end."""

    start: int
    end: int
    widths: list[int]


@dataclass(frozen=True)
class Name:
    identifier: str
    number: int
    text: str  # empty if the identifier says it all


@dataclass(frozen=True)
class ChannelView:
    identifier: str
    meaning: str
    from_raw: Rescale
    limit: int


@dataclass(frozen=True)
class AxisView:
    identifier: str
    bins: int
    size: int
    tiled: bool
    stagger: int
    edges: tuple[int, ...]
    real_edges: list[str]


@dataclass(frozen=True)
class LayerView:
    name: str
    inputs: int
    outputs: int
    weights_at: int
    biases_at: int
    inputs_at: int | None  # of a dense layer, among the activations; a one-hot input is not kept there
    window: Window | None
    fraction_bits: int
    limit: int
    real_limit: float
    blank_shift: int
    matrix_shift: int  # beyond the step shift that all weights share
    bias_shift: int
    weight_rows: list[str]
    bias_rows: list[str]


def fields(layout: Record, record_type: str = "") -> list[Field]:
    def c_type(kind: np.dtype[np.generic]) -> str:
        return "float" if kind.kind == "f" else f"{record_type if kind.names else kind.name}_t"

    members = {name: layout[name] for name in layout.names or ()}
    return [Field(c_type(kind.base), name, kind.shape[0] if kind.shape else None) for name, kind in members.items()]


def regions(layout: Record) -> Iterator[Region]:
    for kind, start, *_ in (layout.fields or {}).values():
        parts = [kind.base[name] for name in kind.base.names or ()]
        widths = [part.base.itemsize for part in parts for _ in range(part.itemsize)] or [kind.base.itemsize]
        yield Region(start, start + kind.itemsize, widths)


def names(prefix: str, space: Discrete, texts: Sequence[str]) -> list[Name]:
    return [
        Name(f"{prefix}_{identifier}", number, "" if text.lower() == identifier else text)
        for number, (identifier, text) in enumerate(zip(identifiers(texts), texts, strict=True), space.first)
    ]


def channels(model: Model) -> list[ChannelView]:
    own = model.channels
    return [
        ChannelView(identifier, _meaning(channel), channel.from_raw, channel.limit)
        for identifier, channel in zip(identifiers([channel.name for channel in own]), own, strict=True)
    ]


def axes(model: Model, table: Table) -> Iterator[AxisView]:
    for index, (axis, view, channel) in enumerate(zip(table.axes, channels(model), model.channels, strict=True)):
        real_edges = [_real(channel, edge) for edge in axis.edges]
        stagger = (2 * index + 1) % TILINGS
        yield AxisView(view.identifier, axis.bins, axis.size, axis.tiled, stagger, axis.edges, real_edges)


def layers(model: Model, network: Network) -> Iterator[LayerView]:
    step_shifts, shared = network.step_shifts(0), network.least_step_shift(0)
    start, inputs_at = 0, -network.widths[0] if network.coding == "one_hot" else 0
    for index, layer in enumerate(network.layers):
        biases_at, end = start + layer.inputs * layer.outputs, start + layer.size
        yield LayerView(
            name=f"LAYER{index + 1}",
            inputs=layer.inputs,
            outputs=layer.outputs,
            weights_at=start,
            biases_at=biases_at,
            inputs_at=inputs_at if inputs_at >= 0 and not layer.window else None,
            window=layer.window,
            fraction_bits=layer.fraction_bits,
            limit=layer.limit,
            real_limit=to_real(layer.limit, layer.fraction_bits),
            blank_shift=network.blank_shifts[index],
            matrix_shift=step_shifts[index][0] - shared,
            bias_shift=step_shifts[index][1] - shared,
            weight_rows=lines(model.weights[start:biases_at], layer.inputs),
            bias_rows=lines(model.weights[biases_at:end]),
        )
        start, inputs_at = end, 0 if layer.window else inputs_at + layer.inputs


def lines(numbers: Sequence[object], row_length: int = 1) -> list[str]:
    """An initialiser's text in aligned columns. Each row starts a line, unless rows are single numbers."""
    texts = [f"{number}," for number in numbers]
    width = max(map(len, texts), default=0)
    row_length = row_length if row_length > 1 else max(1, len(texts))
    per_line = row_length if row_length <= NUMBERS_PER_LINE else 8 if row_length % 8 == 0 else NUMBERS_PER_LINE
    rows = (texts[start : start + row_length] for start in range(0, len(texts), row_length))
    return [
        " ".join(text.rjust(width) for text in row[start : start + per_line])
        for row in rows
        for start in range(0, len(row), per_line)
    ]


def _meaning(channel: Channel) -> str:
    low, high = _real(channel, channel.lowest), _real(channel, channel.limit)
    scale = f" * {channel.raw_scale:.9g}" if channel.raw_scale != 1 else ""
    offset = f" {'-' if channel.raw_offset < 0 else '+'} {abs(channel.raw_offset):.9g}" if channel.raw_offset else ""
    name, unit = (f"{channel.name} = " if channel.name else ""), (f" {channel.unit}" if channel.unit else "")
    return f"{name}raw{scale}{offset}, from {low} to {high}{unit}"


def _real(channel: Channel, code: int) -> str:
    """The shortest number that the code stands for."""
    exact = channel.offset + code / channel.scale
    numbers = (0.0, *(float(f"{exact:.{digits}g}") for digits in range(1, 18)))
    return f"{next(number for number in numbers if abs(number - exact) * channel.scale < 1.5):.12g}"
