"""Everything that the templates need to know about a model. They lay it out, and calculate nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tinyrl_gen import fixed
from tinyrl_gen.model import Discrete, Model, Network
from tinyrl_gen.model.layout import Record, learner_layout, transition_layout
from tinyrl_gen.targets import TARGETS

NUMBERS_PER_LINE = 12


@dataclass(frozen=True)
class Field:
    """A member of a C struct."""

    type: str
    name: str
    length: int | None


@dataclass(frozen=True)
class LayerView:
    name: str
    inputs: int
    outputs: int
    weights_at: int
    biases_at: int
    inputs_at: int | None  # among the activations; a one-hot input is not kept there
    fraction_bits: int
    limit: int
    real_limit: float
    blank_shift: int
    extra_shift: int  # beyond the step shift that all layers share
    weight_rows: list[str]
    bias_rows: list[str]


@dataclass(frozen=True)
class BatchView:
    lanes: int
    widest: int
    largest_layer: int


@dataclass(frozen=True)
class Plan:
    model: Model

    def context(self) -> dict[str, Any]:
        function = self.model.function
        own = self._network(function) if isinstance(function, Network) else self._table()
        return self._common() | self._learner() | own

    def _common(self) -> dict[str, Any]:
        model = self.model
        masks = [mask.to_bytes(model.mask_bytes, "little") for mask in model.state_masks]
        return {
            "model": model,
            "fixed": fixed,
            "p": model.name,
            "P": model.name.upper(),
            "description": model.description,
            "discrete": isinstance(model.observation, Discrete),
            "value_step": fixed.to_real(1, model.value_fraction_bits),
            "has_learner": model.deployment.learner,
            "has_masks": bool(masks) or model.runtime_masks,
            "last_mask_bits": f"0x{(1 << (model.actions.count - 1) % 8 + 1) - 1:02X}",
            "mask_rows": lines(["{" + ", ".join(f"0x{byte:02X}" for byte in mask) + "}" for mask in masks], len(masks)),
        }

    def _learner(self) -> dict[str, Any]:
        model, settings = self.model, self.model.settings
        layout = learner_layout(model)
        return {
            "settings": settings,
            "learner_fields": fields(layout, record_type=f"{model.name}_transition"),
            "transition_fields": fields(transition_layout(model)),
            "index_type": fixed.integer_type(0, settings.memory),
            "held_type": fixed.integer_type(0, model.actions.count),
            "value_to_target": model.function.target_shift - model.function.value_shift,
            "rate_divisor": 1 << settings.rate_shift,
            "exploration_percent": round(100 * fixed.to_real(settings.exploration_floor, fixed.PROBABILITY_BITS), 1),
            "exploration_steps": (2**fixed.PROBABILITY_BITS - settings.exploration_floor) // settings.exploration_decay,
            "reward_scale": repr(2.0**model.reward_fraction_bits),
            "largest_reward": fixed.to_real(fixed.INT16_MAX, model.reward_fraction_bits),
        }

    def _table(self) -> dict[str, Any]:
        model, width = self.model, self.model.actions.count
        rows = [model.weights[start : start + width] for start in range(0, len(model.weights), width)]
        cells = ["NO" if weight == model.forbidden else weight for weight in model.weights]
        return {
            "network": None,
            "batch": None,
            "method": "Q-learning",
            "in_place": not model.runtime_masks,
            "table_rows": lines(cells, width),
            "decision_rows": lines([model.actions.first + row.index(max(row)) for row in rows], len(rows)),
        }

    def _network(self, network: Network) -> dict[str, Any]:
        model, replay = self.model, self.model.settings.replay
        one_hot = network.coding == "one_hot"
        deployment = model.deployment
        return {
            "network": network,
            "layers": list(self._layers(network)),
            "one_hot": one_hot,
            "method": "Q-learning by gradient descent",
            "in_place": False,
            "activations": sum(network.widths[one_hot:-1]),
            "real_offset": fixed.to_real(network.offset, model.value_fraction_bits),
            "dot_kernel": TARGETS[deployment.target].dot_kernel if deployment.optimize == "speed" else None,
            "delta_limit": network.delta_limit(replay.batch if replay else 1),
            "step_shift": min(network.step_shifts(model.settings.rate_shift)),
            "batch": replay
            and BatchView(
                lanes=-(-replay.batch // 16) * 16,
                widest=max(network.widths[one_hot:]),
                largest_layer=max(layer.size for layer in network.layers),
            ),
        }

    def _layers(self, network: Network) -> Iterator[LayerView]:
        weights, step_shifts = self.model.weights, network.step_shifts(self.model.settings.rate_shift)
        start, inputs_at = 0, -network.widths[0] if network.coding == "one_hot" else 0
        for index, layer in enumerate(network.layers):
            biases_at, end = start + layer.inputs * layer.outputs, start + layer.size
            yield LayerView(
                name=f"LAYER{index + 1}",
                inputs=layer.inputs,
                outputs=layer.outputs,
                weights_at=start,
                biases_at=biases_at,
                inputs_at=inputs_at if inputs_at >= 0 else None,
                fraction_bits=layer.fraction_bits,
                limit=layer.limit,
                real_limit=fixed.to_real(layer.limit, layer.fraction_bits),
                blank_shift=network.blank_shifts[index],
                extra_shift=step_shifts[index] - min(step_shifts),
                weight_rows=lines(weights[start:biases_at], layer.inputs),
                bias_rows=lines(weights[biases_at:end], layer.outputs),
            )
            start, inputs_at = end, inputs_at + layer.inputs


def fields(layout: Record, record_type: str = "") -> list[Field]:
    """The members of the C struct that has this layout."""
    members = {name: layout[name] for name in layout.names or ()}
    scalars = {"float32": "float"}
    return [
        Field(
            f"{record_type}_t" if member.base.names else scalars.get(member.base.name, f"{member.base.name}_t"),
            name,
            member.shape[0] if member.shape else None,
        )
        for name, member in members.items()
    ]


def lines(numbers: Sequence[object], row_length: int) -> list[str]:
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
