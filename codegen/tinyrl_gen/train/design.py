"""Chooses an agent's shape and settings from the survey. Nothing here knows an environment's name."""

import math

from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.spaces import StateReader
from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import DISCOUNT_BITS, PROBABILITY_BITS, to_fixed
from tinyrl_gen.model import Discrete, Model, Network, Replay, Settings, Table, Vector
from tinyrl_gen.model.functions import InputCoding
from tinyrl_gen.model.ranges import headroom
from tinyrl_gen.options import Options
from tinyrl_gen.train.formats import reward_fraction_bits, vector_coding
from tinyrl_gen.train.survey import Survey

DEFAULT_DISCOUNT = 0.995
DEFAULT_HIDDEN = (64, 64)
MOST_WEIGHTS = 4_000_000
REPLAY_ELEMENTS = 2**24  # of observations, so that wide ones get a shorter memory


def design(problem: Problem, survey: Survey, options: Options) -> Model:
    """An untrained model with the host's settings."""
    reader, actions = problem.simulator.observation, problem.simulator.actions
    observation = reader.states if isinstance(reader, StateReader) else vector_coding(reader, survey)
    kind = options.agent or ("table" if isinstance(observation, Discrete) and not options.hidden else "dqn")
    if kind == "table" and options.hidden:
        raise InputError("a table has no hidden layers: leave out --hidden, or use --agent dqn")
    discount = next(d for d in (options.discount, problem.discount, DEFAULT_DISCOUNT) if d is not None)
    reward_bits = reward_fraction_bits(survey, discount, hard_limit=kind == "table")

    function: Table | Network
    if kind == "dqn":
        coding, inputs = _network_input(observation, problem)
        widths = (inputs, *(options.hidden or problem.hidden or DEFAULT_HIDDEN), actions.count)
        # Starting at the value of going on for ever is optimistic, so the agent tries things.
        start = max(0.0, survey.mean_reward * survey.horizon(discount))
        function = Network.fitted(coding, widths, to_fixed(start, reward_bits + Network.value_shift))
    elif isinstance(observation, Discrete):
        function = Table(observation.count, actions.count)
    else:
        raise InputError("a table needs discrete states, and this observation is a vector: use --agent dqn")
    if function.size > MOST_WEIGHTS:
        raise InputError(f"the agent would have {function.size:,} values to learn, and the limit is {MOST_WEIGHTS:,}")

    model = Model(
        problem.name,
        observation,
        actions,
        function,
        reward_bits,
        to_fixed(discount, DISCOUNT_BITS),
        _host_settings(function, survey, discount, options),
        weights=(0,) * function.size,
        runtime_masks=problem.simulator.masked,
    )
    headroom(model)
    return model


def device_settings(model: Model, survey: Survey) -> Settings:
    """The smallest learner that works: no replay, no target network, and updates in place."""
    function = model.function
    if isinstance(function, Table):
        return Settings(1 if survey.deterministic else 3, *_exploration(0.1, steps=80 * function.size))
    neurons = sum(function.widths[1:-1])
    horizon = 1 / max(1 - model.real_discount, 0.01)
    return Settings(
        max(6, 2 + math.ceil(math.log2(neurons))),
        *_exploration(0.1, steps=8000),
        lookahead=max(1, round(horizon / 12.5)),
    )


def patience(model: Model, survey: Survey) -> int:
    """The steps to wait for an improvement. Averaging noise out of a table takes many."""
    per_weight, most = (20 if survey.deterministic else 1500, 400_000)
    if isinstance(model.function, Network):
        per_weight, most = 400, 100_000
    return max(20_000, min(per_weight * model.function.size, most))


def _network_input(observation: Discrete | Vector, problem: Problem) -> tuple[InputCoding, int]:
    if isinstance(observation, Vector):
        return "vector", len(observation.channels)
    return ("scalar", 1) if problem.scalar_input else ("one_hot", observation.count)


def _host_settings(function: Table | Network, survey: Survey, discount: float, options: Options) -> Settings:
    """docs/training.md has the measurements behind these."""
    longest_hold = 32 if survey.sparse else 1
    if isinstance(function, Table):
        # Values converge as fast as their noise allows once a step replays about a horizon of transitions.
        batch = max(32, min(round(1.25 * survey.horizon(discount)), 512))
        replay = Replay(2**21, options.batch or batch, options.update_every or 1, warmup=1)
        return Settings(0, *_exploration(0.2, steps=30_000), 1, longest_hold, replay)
    elements = len(survey.low)
    capacity = min(2**17, REPLAY_ELEMENTS >> elements.bit_length())
    replay = Replay(capacity, options.batch or 64, options.update_every or 2, warmup=1000, sync_every=128, double=True)
    if not elements:
        # One state says nothing about another, so each action must be tried often, and judged on its own.
        return Settings(9, *_exploration(0.2, steps=10_000), 1, longest_hold, replay)
    return Settings(
        9, *_exploration(0.04, steps=10_000), 3 if survey.horizon(discount) > 20 else 1, longest_hold, replay
    )


def _exploration(floor: float, steps: int) -> tuple[int, int]:
    """The floor, and the decay that reaches it from certainty in about this many steps."""
    code = to_fixed(floor, PROBABILITY_BITS)
    return code, max(1, round((2**PROBABILITY_BITS - code) / steps))
