"""A student that is a network: linear, or with ReLU layers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tinyrl_gen.envs.simulator import Policy, Simulator
from tinyrl_gen.importers import Imported
from tinyrl_gen.model import Model
from tinyrl_gen.porting.matching import matched
from tinyrl_gen.porting.original import UNBOUNDED
from tinyrl_gen.porting.port import port
from tinyrl_gen.real import Floats, RealLayer, RealNetwork
from tinyrl_gen.search.shapes import Shape
from tinyrl_gen.search.task import Task


def action_scale(simulator: Simulator) -> tuple[Floats | float, Floats | float]:
    """The middle and the radius of continuous actions, which a student gives as -1 to 1."""
    if (box := simulator.box) is None:
        return 0.0, 1.0
    ends = np.array([box.low.ravel(), box.high.ravel()], float)
    low, high = np.where((abs(ends) < UNBOUNDED).all(axis=0) & (ends[0] < ends[1]), ends, [[-1], [1]])
    return (low + high) / 2, (high - low) / 2


@dataclass(frozen=True, eq=False)
class NetworkStudent:
    task: Task
    shape: Shape
    middle: Floats
    radius: Floats

    def start(self, draws: np.random.Generator) -> Floats:
        layers = (draws.normal(size=outputs * (inputs + 1)) / inputs**0.5 for inputs, outputs in self._sizes)
        return np.concatenate(list(layers))

    def policy(self, parameters: Floats) -> Policy:
        return matched(self._imported(parameters), self.task.problem).policy(self.task.simulator)

    def forward(self, parameters: Floats, seen: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        layers, signals = self._layers(parameters), [(seen - self.middle) / self.radius]
        for layer in layers:
            signals.append(layer(signals[-1]))

        def backward(delta: Floats) -> Floats:
            parts = list[Floats]()
            for layer, inputs in zip(layers[::-1], signals[-2::-1], strict=True):
                parts[:0] = (delta.T @ inputs).ravel(), delta.sum(axis=0)
                delta = delta @ layer.weights * (inputs > 0)
            return np.concatenate(parts)

        return signals[-1], backward

    def model(self, parameters: Floats, seen: Floats) -> Model:
        task = self.task
        quantizer = port(self._imported(parameters), task.name, task.problem, seen, task.options, plays=False).quantizer
        assert quantizer
        return quantizer.at([self.shape.bits] * len(quantizer.layers))

    @property
    def _sizes(self) -> list[tuple[int, int]]:
        return list(pairwise((len(self.middle), *self.shape.hidden, self.task.problem.actions.count)))

    def _layers(self, parameters: Floats) -> list[RealLayer]:
        layers = []
        for inputs, outputs in self._sizes:
            weights, biases, parameters = np.split(parameters, [outputs * inputs, outputs * (inputs + 1)])
            layers.append(RealLayer(weights.reshape(outputs, inputs), biases, "relu" if parameters.size else "linear"))
        return layers

    def _imported(self, parameters: Floats) -> Imported:
        first, *others = self._layers(parameters)
        weights = first.weights / self.radius
        offset, gain = action_scale(self.task.simulator)
        first = replace(first, weights=weights, biases=first.biases - weights @ self.middle)
        return Imported(RealNetwork((first, *others), gain=gain, offset=offset), is_actor=True)
