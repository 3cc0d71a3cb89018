"""VecNormalize's statistics: reading them, and folding them into a model's first layer."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
from gymnasium import spaces

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers.files import blaming, read_bytes
from tinyrl_gen.importers.imported import Imported
from tinyrl_gen.importers.pickles import Record, as_array, is_pickle, name_of, unpickle
from tinyrl_gen.importers.signals import floats
from tinyrl_gen.real import Floats, RealNetwork


@dataclass(frozen=True, eq=False)
class Statistics:
    """An input is clipped to `clip` after it is normalised. One that is left alone has 0, 1 and infinity."""

    source: str
    mean: Floats
    deviation: Floats
    clip: Floats
    scales_rewards: bool


def read_statistics(path: Path) -> Statistics:
    with blaming(path):
        content = read_bytes(path)
        saved = unpickle(io.BytesIO(content)) if is_pickle(content) else None
        if not isinstance(saved, Record) or "clip_obs" not in (saved.state or ()):
            raise InputError("these are not VecNormalize statistics: give the file that VecNormalize.save wrote")
        return statistics_of(saved.state, str(Path(*path.parts[-2:])))


def statistics_of(state: dict[str, Any], source: str) -> Statistics:
    """From a VecNormalize's attributes, with records in place of objects."""
    space, running = state["observation_space"], state.get("obs_rms") if state["norm_obs"] else None
    if name_of(space) == "Dict":
        parts = [_part(state, inner, (running or {}).get(key)) for key, inner in space.state["spaces"].items()]
    else:
        parts = [_part(state, space, running)]
    mean, deviation, clip = (np.concatenate(column) for column in zip(*parts, strict=True))
    if not ((deviation > 0) & (clip > 0)).all():
        raise ValueError("a variance or clip_obs is not positive")
    return Statistics(source, mean, deviation, clip, bool(state["norm_reward"]))


def _part(state: dict[str, Any], space: Record, running: Record | None) -> tuple[Floats, Floats, Floats]:
    if running is None:
        size = as_array(space.state["low"]).size if "low" in space.state else int(as_array(space.state["n"]))
        ones = floats(np.broadcast_to(1.0, size))
        return 0 * ones, ones, np.inf * ones
    mean, variance = (floats(as_array(running.state[key])).ravel() for key in ("mean", "var"))
    deviation = np.sqrt(variance + floats(as_array(state["epsilon"]))).reshape(mean.shape)
    return mean, deviation, np.full(mean.shape, float(as_array(state["clip_obs"])))


def normalized(model: Imported, statistics: Statistics) -> Imported:
    network, notes = model.function, list(model.notes)
    if not isinstance(network, RealNetwork):
        raise InputError("a Q-table takes no statistics: leave out --normalize")
    if len(statistics.mean) != network.inputs:
        raise InputError(
            f"it takes {network.inputs} inputs, and {statistics.source} has statistics for {len(statistics.mean)}: "
            "give the file that was saved with this model"
        )
    if statistics.mean.any() or (statistics.deviation != 1).any() or np.isfinite(statistics.clip).any():
        network = _folded(network, model, statistics)
        if _was_image(model.observation, statistics):
            model = replace(model, observation=spaces.Box(0, 255, model.observation.shape, np.uint8))
        notes.append(f"Observations are normalised with the statistics in {statistics.source}.")
    if statistics.scales_rewards and not model.is_actor:
        notes.append("Rewards were normalised in training, so the values are not in their units: only acting is kept.")
    return replace(model, function=network, is_actor=model.is_actor or statistics.scales_rewards, notes=tuple(notes))


def _was_image(space: object, statistics: Statistics) -> TypeGuard[spaces.Box]:
    """VecNormalize declares an image's bounds as they are after it, and all others' as they are before."""
    if not isinstance(space, spaces.Box) or len(space.shape) != 3:
        return False
    return bool(np.allclose([-space.low.ravel(), space.high.ravel()], statistics.clip))


def _folded(network: RealNetwork, model: Imported, statistics: Statistics) -> RealNetwork:
    first, mean, deviation, clip = network.layers[0], statistics.mean, statistics.deviation, statistics.clip
    if first.sweep or model.planar or isinstance(model.observation, spaces.Discrete):
        raise InputError("statistics for each pixel or state cannot be folded into it: train with norm_obs=False")
    weights = floats(first.weights / deviation)
    first = replace(first, weights=weights, biases=floats(first.biases - weights @ mean))
    low, high = (mean + deviation * np.clip(bound, network.low, network.high) for bound in (-clip, clip))
    return replace(network, layers=(first, *network.layers[1:]), low=low, high=high)
