"""Takes over what an earlier run learned, if it was on the same problem."""

from dataclasses import replace

from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Discrete, Model, Vector


def resumed(fresh: Model, earlier: Model, problem: Problem) -> Model:
    """The new design, with the earlier weights and the formats that they are in."""
    if _identity(fresh, problem) != _identity(earlier, problem):
        raise InputError(f"cannot resume {earlier.description}: give the problem and the options that it had")
    return replace(
        fresh,
        observation=earlier.observation,
        function=earlier.function,
        reward_fraction_bits=earlier.reward_fraction_bits,
        weights=tuple(0 if weight == earlier.forbidden else weight for weight in earlier.weights),
    )


def _identity(model: Model, problem: Problem) -> tuple[object, ...]:
    """All that the user chose. The scales that a survey found may differ."""
    observation: object = model.observation
    if isinstance(model.observation, Vector) and not isinstance(problem.observation, Discrete):
        channels = model.observation.channels
        stated = [channel for channel, sensor in zip(channels, problem.observation, strict=False) if sensor.stated]
        observation = stated, [replace(channel, offset=0, scale=1) for channel in channels]
    return observation, model.description, model.actions, model.action_names, model.discount
