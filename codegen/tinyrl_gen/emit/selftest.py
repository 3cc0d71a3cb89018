"""The plan of the self-test: which constants it sums, how long it runs, and what it may put on the stack."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.fixed import TANH_TABLE
from tinyrl_gen.model import Model
from tinyrl_gen.model.layout import learner_layout

CHECKSUM_MULTIPLIER = 257  # odd and above any byte, so that a changed byte, or pair of them, changes the sum
STACK_ALLOWED = 512  # bytes, for a learner or for a raw frame
WORK = 100_000  # weights times steps: a large network gets a shorter run
FEWEST_STEPS, MOST_STEPS = 3, 32


@dataclass(frozen=True)
class Constant:
    name: str
    numbers: NDArray[np.integer]  # as wide as in the C

    @classmethod
    def of(cls, name: str, numbers: Any, width: int) -> "Constant":
        return cls(name, np.array(numbers, np.int64).astype(f"<u{width}"))


@dataclass(frozen=True)
class SelfTest:
    decisions: int
    steps: int  # of learning
    learner_bytes: int
    frame_bytes: int
    episode: int = 16  # steps
    exploration: int = 500  # thousandths, from trained values

    @classmethod
    def of(cls, model: Model) -> "SelfTest":
        settings, decision = model.settings, (model.frozen or model.function).work
        update = model.function.work * (1 + settings.replays)
        if model.function.kind in ("table", "tiles"):  # a step reads only a few rows
            decision = update = 1
        return cls(
            max(FEWEST_STEPS, min(WORK // decision, MOST_STEPS)),
            max(FEWEST_STEPS + settings.lookahead, min(WORK // update, MOST_STEPS)),
            learner_layout(model).itemsize if model.deployment.learner else 0,
            model.frame_size * (1 if model.image else 2),
        )

    @property
    def large_learner(self) -> bool:
        return self.learner_bytes > STACK_ALLOWED

    @property
    def large_frame(self) -> bool:
        return self.frame_bytes > STACK_ALLOWED


def selftest_plan(model: Model, plan: dict[str, Any]) -> dict[str, Any]:
    return {
        "selftest": SelfTest.of(model),
        "checksum_multiplier": CHECKSUM_MULTIPLIER,
        "policy_constants": list(_policy_constants(model, plan)),
    }


def _policy_constants(model: Model, plan: dict[str, Any]) -> Iterator[Constant]:
    if not model.frozen:
        yield Constant.of(f"{model.name}_weights", model.weights, 2)
    if model.state_masks:
        yield Constant.of(f"{model.name}_allowed", model.mask_rows, 1)
    if plan["in_place"]:
        width = 1 if plan["decision_bits"] < 8 else np.dtype(model.actions.integer_type).itemsize
        yield Constant.of("decisions", plan["decisions"], width)
    for axis in plan.get("axes", ()):
        if axis.edges:
            yield Constant.of(f"edges_of_{axis.identifier}", axis.edges, 2)
    for view in plan.get("frozen_layers", ()):
        yield Constant.of(f"{view.name}_weights", (view.packing or view.layer).weights, view.layer.bits // 8)
        yield Constant.of(f"{view.name}_biases", (view.packing or view.layer).biases, 4)
    if "tanh" in plan.get("activations_used", ()):
        yield Constant.of("tanh_table", TANH_TABLE, 2)
