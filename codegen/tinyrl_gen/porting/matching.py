"""Matches an imported model to its problem. What the file does not say of its spaces, the environment does."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.returns import measure
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.envs.spaces import Sensor, Sensors, action_space, holds_image, image_reader, vector_reader
from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import Imported
from tinyrl_gen.limits import MOST_ELEMENTS
from tinyrl_gen.model import Discrete
from tinyrl_gen.porting.original import UNBOUNDED, Original, bins_of
from tinyrl_gen.real import Floats, RealNetwork

MOST_ONE_HOT = 8192
LAYOUT_EPISODES, LAYOUT_STEPS = 30, 10_000


def matched(imported: Imported, problem: Problem | None) -> Original:
    function, env = imported.function, problem.simulator.env if problem and problem.simulator else None
    inputs, outputs = (function.inputs, function.outputs) if isinstance(function, RealNetwork) else function.shape
    taken, space = (env.action_space, env.observation_space) if env else (imported.actions, imported.observation)
    taken, notes = _guessed_actions(function, outputs) if taken is None else (taken, ())
    original = Original(function, Discrete(inputs), *_actions(imported, taken, outputs), notes=notes)
    if not isinstance(function, RealNetwork):
        return replace(original, observation=_observation_of(problem, inputs, is_table=True)) if problem else original
    if shape := original.map_shape:
        planar = imported.planar if space is None else is_planar(space.shape or (), shape, imported.planar)
        pixel = (Sensor(),) if space is None else image_reader(space, shape, planar=planar).description
        return replace(original, observation=pixel, planes=shape[2] if planar else 1)
    observation = _observation_of(problem, inputs, is_table=False) if problem else _declared(space, inputs)
    declared = imported.observation
    if declared is not None and isinstance(declared, spaces.Discrete) != isinstance(observation, Discrete):
        raise InputError(f"the model takes {declared}, and the environment gives {space}: name its own with --env")
    if isinstance(observation, Discrete) and inputs > MOST_ONE_HOT:
        raise InputError(f"the network takes {inputs:,} states, and the limit is {MOST_ONE_HOT:,}")
    if (order := _input_order(imported, space, inputs)) is not None:
        function = _reordered(function, order)
    return replace(original, function=function, observation=observation)


def with_layout_played(original: Original, simulator: Simulator) -> Original:
    """The shape of a cube does not tell which axis holds its planes, so the model plays both ways."""
    shape = original.map_shape
    if not (shape and shape[2] > 1 and simulator.env.observation_space.shape == shape == shape[-1:] * 3):
        return original
    last, first = replace(original, planes=1), replace(original, planes=shape[2])
    usual, other = (
        measure(simulator, way.policy(simulator), 0, LAYOUT_EPISODES, 0, LAYOUT_STEPS) for way in (last, first)
    )
    chosen, axis = (first, "first") if other.beats(usual, errors=1) else (last, "last")
    note = f"The planes are taken to be the observation's {axis} axis: it scores {other} with them first, {usual} last."
    return replace(chosen, notes=(*original.notes, note))


def is_planar(given: tuple[int, ...], shape: tuple[int, int, int], likelier: bool) -> bool:
    """Whether an array of the given shape holds the map plane after plane."""
    for planar in (likelier, not likelier):
        if holds_image(given, shape, planar=planar) or given == (math.prod(shape),):
            return planar
    rows, columns, planes = shape
    raise InputError(f"the model takes {rows} by {columns} pixels of {planes} planes, and was given shape {given}")


def _guessed_actions(function: RealNetwork | Floats, outputs: int) -> tuple[spaces.Space[Any], tuple[str, ...]]:
    if not isinstance(function, RealNetwork):
        return spaces.Discrete(outputs), ()
    last = function.layers[-1]
    if outputs == 1 or last.activation == "tanh" or math.isfinite(last.limit):
        return spaces.Box(-np.inf, np.inf, (outputs,)), ("Its outputs are taken to be continuous actions.",)
    return spaces.Discrete(outputs), ("The largest output is taken as the action: give --continuous if they all are.",)


def _actions(imported: Imported, space: spaces.Space[Any], outputs: int) -> tuple[Discrete, Floats | None]:
    declared, actions, is_box = imported.actions, action_space(space), isinstance(space, spaces.Box)
    can_be = isinstance(imported.function, RealNetwork) or not is_box
    if actions.count != outputs or not can_be or (declared is not None and isinstance(declared, spaces.Box) != is_box):
        own = declared or f"{outputs} output{'s' * (outputs > 1)}"
        raise InputError(f"the model gives {own}, and the environment takes {space}: name its own with --env")
    if not isinstance(space, spaces.Box):
        return actions, None
    box = declared if isinstance(declared, spaces.Box) and declared.is_bounded() else space
    ranges = np.array([box.low.ravel(), box.high.ravel()], float)
    return actions, np.where(abs(ranges) < UNBOUNDED, ranges, np.copysign(np.inf, ranges))


def _observation_of(problem: Problem, inputs: int, *, is_table: bool) -> Discrete | Sensors:
    observation, simulator, way_out = problem.observation, problem.simulator, "name its own with --env"
    assert simulator
    if isinstance(observation, Discrete):
        fits = observation.count == inputs
    elif is_table:
        fits = math.prod(map(bins_of, observation)) == inputs
        way_out = "give --env a problem file with the range and bins, or the edges, of each reading"
    elif fits := simulator.reads_vector(inputs):
        observation = observation if len(observation) == inputs else simulator.observation
    if not fits:
        own, space = f"{inputs} {'states' if is_table else 'inputs'}", simulator.env.observation_space
        given = f"an array of shape {space.shape}" if space.shape else space
        raise InputError(f"the model has {own}, and the environment gives {given}: {way_out}")
    return observation


def _declared(space: spaces.Space[Any] | None, inputs: int) -> Discrete | Sensors:
    if isinstance(space, spaces.Discrete):
        return Discrete(int(space.n), int(space.start))
    if inputs > MOST_ELEMENTS:
        raise InputError(f"the network has {inputs:,} inputs, and without convolutions the limit is {MOST_ELEMENTS:,}")
    return (Sensor(),) * inputs if space is None else vector_reader(space).description


def _input_order(imported: Imported, given: spaces.Space[Any] | None, inputs: int) -> NDArray[np.intp] | None:
    """Which input each element of an observation is, if they may be in another order."""
    declared = imported.observation
    if isinstance(declared, spaces.Dict) and isinstance(given, spaces.Dict) and set(declared) == set(given):
        ends = np.cumsum([spaces.flatdim(part) for part in declared.values()])
        places = dict(zip(declared, np.split(np.arange(inputs), ends[:-1]), strict=True))
        return np.concatenate([places[key] for key in given])  # Stable-Baselines3 takes the parts by name
    if imported.planar and declared is not None and declared.shape and declared.shape == getattr(given, "shape", None):
        return np.arange(inputs).reshape(-1, declared.shape[0]).T.ravel()  # only convolutions need pixels side by side
    return None


def _reordered(network: RealNetwork, order: NDArray[np.intp]) -> RealNetwork:
    first, *others = network.layers
    low, high = (np.broadcast_to(bound, network.inputs)[order] for bound in (network.low, network.high))
    return replace(network, layers=(replace(first, weights=first.weights[:, order]), *others), low=low, high=high)
