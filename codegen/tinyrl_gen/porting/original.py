"""The imported model as it was trained, in floating point."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.envs.simulator import Action, Mask, Policy, Seen, Simulator, as_array
from tinyrl_gen.envs.spaces import Sensor, Sensors
from tinyrl_gen.model import Discrete
from tinyrl_gen.real import Floats, RealNetwork, by_pixel
from tinyrl_gen.train.coding import values_of

UNBOUNDED = 1e30  # a space says infinity with the largest float, too


@dataclass(frozen=True, eq=False)
class Original:
    function: RealNetwork | Floats
    observation: Discrete | Sensors  # of a map, one sensor describes every element
    actions: Discrete
    ranges: Floats | None  # the lows and highs of continuous actions, which may be infinite
    planes: int = 1  # that lie one after another in an observation
    notes: tuple[str, ...] = ()  # what was assumed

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
        cells = tuple(map(_bin, observation, observations.T))
        return np.asarray(function[np.ravel_multi_index(cells, tuple(map(bins_of, observation)), "clip")])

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


def bins_of(sensor: Sensor) -> int:
    """In a table; 0 if that is not known."""
    if sensor.edges:
        return len(sensor.edges) + 1
    return sensor.bins if sensor.bins and sensor.high - sensor.low < UNBOUNDED else values_of(sensor)


def _bin(sensor: Sensor, readings: NDArray[Any]) -> NDArray[np.intp]:
    return np.digitize(readings, sensor.edges or np.linspace(sensor.low, sensor.high, bins_of(sensor) + 1)[1:-1])
