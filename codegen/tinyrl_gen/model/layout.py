"""The learner's state as a numpy record. The C struct is rendered from it, so the two hold the same bytes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.fixed import integer_type
from tinyrl_gen.model.model import Model
from tinyrl_gen.model.network import Network
from tinyrl_gen.model.spaces import Discrete

Record = np.dtype[np.void]

FROZEN, FIXED_EXPLORATION = 1, 2  # the bits of a learner's flags
OPENING = 255  # the outcome of a transition that only holds one of an episode's first frames


def record(fields: dict[str, Any]) -> Record:
    """Fields whose type is None are left out. Padding is spelled out, so that every core lays it out alike."""
    kept = [(name, np.dtype(kind)) for name, kind in fields.items() if kind is not None]
    aligned, padded = np.dtype(kept, align=True), list[tuple[str, Any]]()
    starts = [place[1] for place in (aligned.fields or {}).values()]
    for (name, kind), start, following in zip(kept, starts, [*starts[1:], aligned.itemsize], strict=True):
        gap = following - start - kind.itemsize
        padded += [(name, kind), *([(f"after_{name}", ("uint8", (gap,)))] if gap else [])]
    return np.dtype(padded, align=True)


def filled(layout: Record, **columns: Any) -> NDArray[np.void]:
    """An array of records. Columns that the layout does not have are left out."""
    records: NDArray[np.void] = np.zeros(len(columns["obs"]), layout)
    for name in set(columns) & set(layout.names or ()):
        records[name] = columns[name]
    return records


def observation_type(model: Model) -> Any:
    if isinstance(model.observation, Discrete):
        return model.observation.integer_type
    return ("uint8" if model.image else "int16", (model.obs_size,))


def mask_type(model: Model) -> Any:
    return ("uint8", (model.mask_bytes,)) if model.runtime_masks else None


def transition_layout(model: Model) -> Record:
    """Of an image it holds only the newest frame of `next`: the others are in the transitions before it."""
    image = model.image
    return record({
        "obs": None if image else observation_type(model),
        "next": None if image else observation_type(model),
        "frame": ("uint8", (image.size,)) if image else None,
        "reward": "int16",
        "action": model.actions.integer_type,
        "outcome": "uint8",
        "allowed": mask_type(model),
    })  # fmt: skip


def learner_layout(model: Model) -> Record:
    """The weights come first: a pointer to the learner is then one to them, which saves code on a small core."""
    settings = model.settings
    narrow, wide = (("int16", (model.function.size,)), ("int32", (model.function.size,)))
    index = integer_type(0, settings.memory) if settings.memory else None
    holds = settings.longest_hold > 1
    adamax = settings.wide and isinstance(model.function, Network)
    return record({
        "weights": narrow,
        "random": "uint32",
        "annealing": "uint32" if settings.halvings else None,
        "exploration": "uint16",
        "rate_shift": "uint8",
        "flags": "uint8",
        "stored": index,
        "newest": index,
        "since_update": integer_type(0, settings.update_every) if settings.update_every > 1 else None,
        "since_sync": integer_type(0, settings.sync_every) if settings.sync_every else None,
        "held_action": integer_type(0, model.actions.count) if holds else None,
        "held_steps": "uint8" if holds else None,
        "target_weights": narrow if settings.sync_every else None,
        "master": wide if settings.wide else None,
        "momentum": wide if adamax else None,
        "peak": wide if adamax else None,
        "visits": wide if settings.wide and not adamax else None,
        "memory": (transition_layout(model), (settings.memory,)) if settings.memory else None,
    })  # fmt: skip


def state_bytes(model: Model, *, learning: bool) -> int:
    """What the caller must own: the learner, and the stacked frames. Learning needs the frames before the step too."""
    frames = np.dtype(observation_type(model)).itemsize if model.frame_size else 0
    return learner_layout(model).itemsize + 2 * frames if learning else frames
