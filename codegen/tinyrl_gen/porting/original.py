"""The imported model as it was trained, in floating point, matched to the problem that it will play."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.simulator import Action, Mask, Policy, Seen, Simulator, as_array
from tinyrl_gen.envs.spaces import (
    Sensor,
    Sensors,
    action_space,
    holds_image,
    image_reader,
    vector_reader,
)
from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import Imported
from tinyrl_gen.limits import MOST_ELEMENTS
from tinyrl_gen.model import Discrete
from tinyrl_gen.real import Floats, RealNetwork, by_pixel
from tinyrl_gen.train.coding import values_of

UNBOUNDED = 1e30  # a space says infinity with the largest float, too
MOST_ONE_HOT = 8192


@dataclass(frozen=True, eq=False)
class Original:
    function: RealNetwork | Floats
    observation: Discrete | Sensors  # of a map, one sensor describes every element
    actions: Discrete
    ranges: Floats | None  # the lows and highs of continuous actions, which may be infinite
    planes: int = 1  # that lie one after another in an observation

    @property
    def map_shape(self) -> tuple[int, int, int] | None:
        sweep = isinstance(self.function, RealNetwork) and self.function.layers[0].sweep
        return sweep.reads if sweep else None

    def outputs(self, observations: NDArray[Any]) -> Floats:
        """For a batch of states, or of flat observations."""
        function, observation = self.function, self.observation
        if isinstance(observation, Discrete):
            states = observations.astype(int) - observation.first
            if isinstance(function, RealNetwork):
                return function((states[:, None] == np.arange(observation.count)).astype(float))
            return np.asarray(function[states])
        if isinstance(function, RealNetwork):
            return function(by_pixel(observations.astype(float), self.planes))
        cells = (observations - [sensor.low for sensor in observation]).round().astype(int)
        return np.asarray(function[np.ravel_multi_index(tuple(cells.T), [values_of(s) for s in observation], "clip")])

    def observed(self, simulator: Simulator, seen: Seen) -> Any:
        """A map as the environment gave it, whatever codes the simulator has made of it."""
        return np.array(simulator.observed).ravel() if self.map_shape else as_array(seen)

    def policy(self, simulator: Simulator) -> Policy:
        def decide(seen: Seen, mask: Mask) -> Action:
            (outputs,) = self.outputs(np.asarray([self.observed(simulator, seen)]))
            if self.ranges is not None:
                return outputs.clip(*self.ranges)
            if mask:
                return max(simulator.allowed(mask), key=lambda action: outputs[action - self.actions.first])
            return self.actions.first + int(outputs.argmax())

        return decide


def matched(imported: Imported, problem: Problem | None) -> Original:
    """What the model does not say of its observations and actions, the environment does."""
    function, env = imported.function, problem.simulator.env if problem and problem.simulator else None
    inputs, outputs = (function.inputs, function.outputs) if isinstance(function, RealNetwork) else function.shape
    actions, ranges = _actions(imported, env.action_space if env else imported.actions, outputs)
    space = env.observation_space if env else imported.observation
    if isinstance(function, RealNetwork) and (sweep := function.layers[0].sweep):
        planar = is_planar(space.shape or (), sweep.reads, imported.planar) if space is not None else imported.planar
        pixel = (Sensor(),) if space is None else image_reader(space, sweep.reads, planar=planar).description
        return Original(function, pixel, actions, ranges, sweep.reads[2] if planar else 1)
    if not isinstance(function, RealNetwork):
        observation = _observation_of(problem, inputs, is_table=True) if problem else Discrete(inputs)
        return Original(function, observation, actions, ranges)
    observation = _observation_of(problem, inputs, is_table=False) if problem else _declared(space, inputs)
    declared = imported.observation
    if declared is not None and isinstance(declared, spaces.Discrete) != isinstance(observation, Discrete):
        raise InputError(f"the model takes {declared}, and the environment gives {space}: name its own with --env")
    if isinstance(observation, Discrete) and inputs > MOST_ONE_HOT:
        raise InputError(f"the network takes {inputs:,} states, and the limit is {MOST_ONE_HOT:,}")
    if (
        imported.planar
        and declared is not None
        and declared.shape
        and space is not None
        and space.shape == declared.shape
    ):
        function = _taking_planes(function, declared.shape[0])
    return Original(function, observation, actions, ranges)


def is_planar(given: tuple[int, ...], shape: tuple[int, int, int], likelier: bool) -> bool:
    """Whether an array of the given shape holds the map plane after plane."""
    for planar in (likelier, not likelier):
        if holds_image(given, shape, planar=planar) or given == (math.prod(shape),):
            return planar
    raise InputError(
        f"the model takes {shape[0]} by {shape[1]} pixels of {shape[2]} planes, and was given shape {given}"
    )


def _actions(imported: Imported, space: spaces.Space[Any] | None, outputs: int) -> tuple[Discrete, Floats | None]:
    function, declared = imported.function, imported.actions
    if space is None:
        squashes = isinstance(function, RealNetwork) and function.layers[-1].activation == "tanh"
        is_continuous = isinstance(function, RealNetwork) and (squashes or outputs == 1)
        space = spaces.Box(-np.inf, np.inf, (outputs,)) if is_continuous else spaces.Discrete(outputs)
    is_box, actions = isinstance(space, spaces.Box), action_space(space)
    same_kind = (
        isinstance(declared, spaces.Box) == is_box
        if declared is not None
        else isinstance(function, RealNetwork) or not is_box
    )
    if actions.count != outputs or not same_kind:
        own = declared or f"{outputs} output{'s' * (outputs > 1)}"
        raise InputError(f"the model gives {own}, and the environment takes {space}: name its own with --env")
    if not isinstance(box := declared or space, spaces.Box):
        return actions, None
    ranges = np.array([box.low.ravel(), box.high.ravel()], float)
    return actions, np.where(abs(ranges) < UNBOUNDED, ranges, np.copysign(np.inf, ranges))


def _observation_of(problem: Problem, inputs: int, *, is_table: bool) -> Discrete | Sensors:
    observation, simulator = problem.observation, problem.simulator
    assert simulator
    if isinstance(observation, Discrete):
        fits = observation.count == inputs
    elif is_table:
        fits = math.prod(map(values_of, observation)) == inputs
    elif fits := simulator.reads_vector(inputs):
        observation = observation if len(observation) == inputs else simulator.observation
    if not fits:
        own, space = f"{inputs} {'states' if is_table else 'inputs'}", simulator.env.observation_space
        given = f"{space.shape} elements" if space.shape else space
        raise InputError(f"the model has {own}, and the environment gives {given}: name its own with --env")
    return observation


def _declared(space: spaces.Space[Any] | None, inputs: int) -> Discrete | Sensors:
    if isinstance(space, spaces.Discrete):
        return Discrete(int(space.n), int(space.start))
    if inputs > MOST_ELEMENTS:
        raise InputError(f"the network has {inputs:,} inputs, and without convolutions the limit is {MOST_ELEMENTS:,}")
    return (Sensor(),) * inputs if space is None else vector_reader(space).description


def _taking_planes(network: RealNetwork, planes: int) -> RealNetwork:
    """A dense network on an image has no need of its pixels side by side."""
    order, (first, *others) = np.arange(network.inputs).reshape(-1, planes).T.ravel(), network.layers
    low, high = (np.broadcast_to(bound, network.inputs)[order] for bound in (network.low, network.high))
    return replace(network, layers=(replace(first, weights=first.weights[:, order]), *others), low=low, high=high)
