"""The learner's state as a numpy record. The C struct is rendered from it, so the two hold the same bytes."""

from typing import Any

import numpy as np

from tinyrl_gen.fixed import integer_type
from tinyrl_gen.model.functions import Network
from tinyrl_gen.model.model import Model
from tinyrl_gen.model.spaces import Discrete

Record = np.dtype[np.void]


def record(fields: dict[str, Any]) -> Record:
    """A record with C's padding. Fields whose type is None are left out."""
    return np.dtype([(name, kind) for name, kind in fields.items() if kind is not None], align=True)


def observation_type(model: Model) -> Any:
    if isinstance(model.observation, Discrete):
        return model.observation.integer_type
    return ("int16", (len(model.observation.channels),))


def mask_type(model: Model) -> Any:
    return ("uint8", (model.mask_bytes,)) if model.runtime_masks else None


def transition_layout(model: Model) -> Record:
    return record({
        "obs": observation_type(model),
        "next": observation_type(model),
        "reward": "int16",
        "action": model.actions.integer_type,
        "outcome": "uint8",
        "allowed": mask_type(model),
    })  # fmt: skip


def learner_layout(model: Model) -> Record:
    """The weights come first: a pointer to the learner is then one to them, which saves code on a small core."""
    settings, replay = model.settings, model.settings.replay
    narrow, wide = (("int16", (model.function.size,)), ("int32", (model.function.size,)))
    index = integer_type(0, settings.memory) if settings.memory else None
    holds = settings.longest_hold > 1
    adamax = replay and isinstance(model.function, Network)
    return record({
        "weights": narrow,
        "random": "uint32",
        "exploration": "uint32",
        "held_steps": "uint8" if holds else None,
        "held_action": integer_type(0, model.actions.count) if holds else None,
        "stored": index,
        "newest": index,
        "since_update": "uint32" if replay else None,
        "since_sync": "uint32" if adamax else None,
        "rate_shift": "uint32" if adamax else None,
        "target_weights": narrow if adamax else None,
        "master": wide if replay else None,
        "momentum": wide if adamax else None,
        "peak": wide if adamax else None,
        "visits": wide if replay and not adamax else None,
        "memory": (transition_layout(model), (settings.memory,)) if settings.memory else None,
    })  # fmt: skip
