"""A student that is a table or tiles. Where its bins lie costs no flash, so that is learned too."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from tinyrl_gen.envs.simulator import Policy, as_array
from tinyrl_gen.fixed import BINNED_LIMIT, INT16_MAX
from tinyrl_gen.model import Axis, Channel, Model, Table, Vector
from tinyrl_gen.porting.port import UNCHOSEN
from tinyrl_gen.real import Floats
from tinyrl_gen.reference.conversions import Ints, encode_observation
from tinyrl_gen.reference.policy import rows
from tinyrl_gen.runners.agents import Agent, agent_factory
from tinyrl_gen.search.shapes import Shape
from tinyrl_gen.search.task import Task
from tinyrl_gen.train.coding import spanning

PLACING = 0.25  # how far a parameter moves or stretches the bins, in radii


@dataclass(frozen=True, eq=False)
class TableStudent:
    """Its parameters are a shift and a stretch for each element that it reads, and then the values."""

    task: Task
    shape: Shape
    middle: Floats
    radius: Floats

    def start(self, draws: np.random.Generator) -> Floats:
        return np.append(np.zeros(self._placing), draws.normal(size=self._unit.function.size) / 4)

    def policy(self, parameters: Floats) -> Policy:
        agent = _player(self._unit)
        middle, radius = self._span(parameters).astype(np.float32)
        agent.state["weights"] = self._weights(parameters)
        return lambda seen, mask: agent.greedy(((as_array(seen) - middle) / radius).tobytes(), mask)

    def forward(self, parameters: Floats, seen: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        table = self._unit.function
        middle, radius = self._span(parameters)
        assert isinstance(table, Table)
        cells = rows(self._unit, table, encode_observation(self._unit, (seen - middle) / radius))

        def backward(delta: Floats) -> Floats:
            gradient = np.zeros_like(parameters)
            np.add.at(gradient[self._placing :].reshape(table.rows, -1), cells, delta[:, None])
            return gradient

        return parameters[self._placing :].reshape(table.rows, -1)[cells].sum(axis=1), backward

    def model(self, parameters: Floats, seen: Floats) -> Model:
        channels = tuple(
            spanning(replace(sensor, stated=False), middle - radius, middle + radius, BINNED_LIMIT + 1, BINNED_LIMIT)
            for sensor, (middle, radius) in zip(self.task.sensors, self._span(parameters).T.tolist(), strict=True)
        )
        weights = tuple(self._weights(parameters).tolist())
        return replace(self._unit, observation=Vector(channels), weights=weights, is_actor=True)

    @cached_property
    def _read(self) -> Ints:
        return np.flatnonzero(np.array(self.shape.bins) > 1)

    @property
    def _placing(self) -> int:
        return 2 * len(self._read)

    @cached_property
    def _unit(self) -> Model:
        """With bins from -1 to 1, and no values."""
        task, tiled = self.task, self.shape.kind == "tiles"
        axes = tuple(Axis(bins - 1, tiled=True) if tiled and bins > 1 else Axis(bins) for bins in self.shape.bins)
        table = Table.over(axes, task.problem.actions.count, "tiles" if tiled else "table")
        return Model(
            task.name,
            Vector((Channel(0.0, BINNED_LIMIT + 1.0, BINNED_LIMIT),) * len(axes)),
            task.problem.actions,
            table,
            reward_fraction_bits=0,
            discount=0,
            settings=UNCHOSEN,
            weights=(0,) * table.size,
            runtime_masks=task.simulator.masked,
            action_names=task.problem.action_names,
            deployment=task.deployment,
        )

    def _span(self, parameters: Floats) -> Floats:
        """The middle and the radius of each element's bins."""
        shift, stretch = placing = np.zeros((2, len(self.middle)))
        placing[:, self._read] = (PLACING * parameters[: self._placing]).reshape(2, -1).clip(-3, 3)
        return np.array([self.middle + shift * self.radius, self.radius * np.exp(stretch)])

    def _weights(self, parameters: Floats) -> Ints:
        values = parameters[self._placing :]
        return np.asarray((values * INT16_MAX / (abs(values).max() or 1)).round(), np.int64)


@cache
def _player(model: Model) -> Agent:
    """The generated learner, whose values can be changed without compiling it again."""
    return agent_factory(model)(0)
