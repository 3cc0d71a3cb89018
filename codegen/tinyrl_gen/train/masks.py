"""Finds out whether action masks depend on the state alone, in which case they are built in."""

from dataclasses import dataclass, field, replace

import numpy as np

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.model import Discrete, Model


@dataclass
class MaskLog:
    _pairs: set[tuple[int, int]] = field(default_factory=set)  # a state, and a mask seen in it

    def add(self, experience: Experience) -> None:
        if experience.seen.ndim == 1 and experience.masks.size:
            for state, *mask in np.unique(np.column_stack([experience.seen, experience.masks]), axis=0).tolist():
                self._pairs.add((state, int.from_bytes(bytes(mask), "little")))

    def adopt(self, model: Model) -> None:
        """Its masks, but for those that allow everything, as that of a state never seen does."""
        if isinstance(model.observation, Discrete):
            numbered = enumerate(model.state_masks, model.observation.first)
            self._pairs |= {(state, mask) for state, mask in numbered if mask.bit_count() < model.actions.count}

    def built_in(self, model: Model) -> Model:
        masks, states = dict(self._pairs), model.observation
        if not masks or len(masks) < len(self._pairs) or not isinstance(states, Discrete):
            return model
        everything = (1 << model.actions.count) - 1
        rows = tuple(masks.get(state) or everything for state in range(states.first, states.last + 1))
        model = replace(model, state_masks=rows, runtime_masks=False)
        return replace(model, weights=model.with_masks_marked(model.weights))
