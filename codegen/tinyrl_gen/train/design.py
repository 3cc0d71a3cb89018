"""Chooses an agent's kind, shape and formats from the survey. Nothing here knows an environment's name."""

import math
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter

from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.spaces import Sensors
from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import DISCOUNT_BITS, INT16_MAX, OUTPUT_BITS, TILINGS, to_fixed
from tinyrl_gen.limits import MOST_WEIGHTS
from tinyrl_gen.model import Deployment, Discrete, Image, Model, Network, Table, Vector
from tinyrl_gen.model.network import InputCoding
from tinyrl_gen.model.ranges import headroom
from tinyrl_gen.options import Kind, Options
from tinyrl_gen.train import coding, convolutions
from tinyrl_gen.train.budget import overrun, within_the_core
from tinyrl_gen.train.settings import device_settings
from tinyrl_gen.train.survey import Survey

MARGIN = 1.25  # of a format's range over the largest number expected

# The first that fits the budget is taken. One hidden layer learns best where there is no room for replay.
HIDDEN = ((64, 64), (32, 32), (32,), (24,), (16,), (12,), (8,), (4,))
SMALL_HIDDEN = HIDDEN[2:]
ROOM_FOR_TWO_LAYERS = 16_384  # bytes of RAM

Shape = tuple[Discrete | Vector | Image, Table | Network]


def design(problem: Problem, survey: Survey, options: Options) -> Model:
    """An untrained model, with the device's settings: the largest that fits the budgets, or else the nearest."""
    options = within_the_core(options)
    kind = options.agent or _kind(problem, options)
    discount = options.discount if options.discount is not None else _discount(problem, survey, options)
    value_bits = value_fraction_bits(survey, discount, hard_limit=kind != "dqn", least=8 if problem.image else 1)
    tried = list[tuple[int, Model]]()
    for observation, function in _shapes(problem, survey, kind, options):
        if function.size > MOST_WEIGHTS:
            continue
        reward_bits = value_bits
        if isinstance(function, Network):
            function, reward_bits = _in_its_own_unit(function, survey, discount, value_bits)
        model = Model(
            options.name or problem.name,
            observation,
            problem.actions,
            function,
            reward_bits,
            to_fixed(discount, DISCOUNT_BITS),
            device_settings(function, survey, discount),
            weights=(0,) * function.size,
            runtime_masks=problem.masked or bool(problem.simulator and problem.simulator.masked),
            action_names=problem.action_names,
            state_names=problem.state_names,
            frames=options.frames or 1,
            deployment=options.deployment(Deployment()),
        )
        tried.append((excess := overrun(_with_room_for_masks(model, problem), options), model))
        if not excess:
            break
    if not tried:
        raise _too_large(function)
    _, model = min(tried, key=itemgetter(0))
    headroom(model)
    return model


def check_hidden(problem: Problem, options: Options) -> None:
    """Before the survey, which takes long where an observation is wide."""
    sensors = problem.observation
    if options.hidden and options.agent in (None, "dqn") and not (problem.image or isinstance(sensors, Discrete)):
        widths = (len(sensors) * (options.frames or 1), *options.hidden, problem.actions.count)
        if (network := Network.fitted("vector", widths)).size > MOST_WEIGHTS:
            raise _too_large(network)


def _too_large(function: Table | Network) -> InputError:
    way_out = "narrower layers" if function.kind == "dqn" else "fewer bins or states, or --agent dqn"
    size = f"{function.size:,} values ({2 * function.size:,} B)"
    return InputError(f"the {function.kind} agent would have {size}, and the limit is {MOST_WEIGHTS:,}: use {way_out}")


def _with_room_for_masks(model: Model, problem: Problem) -> Model:
    """They may be built in later, from the log or from what training sees."""
    if isinstance(model.observation, Discrete) and (model.runtime_masks or (problem.log and not model.is_plain_table)):
        return replace(model, state_masks=(1,) * model.observation.count)
    return model


def value_fraction_bits(survey: Survey, discount: float, *, hard_limit: bool, least: int = 1) -> int:
    """The format in which values of about reward / (1 - discount) fill 16 bits.

    Where values cannot pass that limit, it allows for the best reward at every step. A network's can,
    and it learns best when its usual values fill the range. It has room for at least `least` of the largest reward.
    """
    gain = survey.best_reward if hard_limit else survey.good_reward
    bound = max(max(gain, -survey.mean_reward) * survey.horizon(discount), least * survey.largest_needed) or 1.0
    if not 1e-20 < bound < 1e20:
        raise InputError(f"returns are of the order of {bound:.0e}: scale the rewards to between 1e-20 and 1e20")
    return math.floor(math.log2(INT16_MAX / (MARGIN * bound)))


def _in_its_own_unit(network: Network, survey: Survey, discount: float, value_bits: int) -> tuple[Network, int]:
    """A network's values have 32 bits, so its rewards can be finer than a table's."""
    spare = math.floor(math.log2(INT16_MAX / (8 * survey.largest_needed or INT16_MAX))) - value_bits
    finer = max(0, min(spare, network.value_shift)) if survey.largest_needed else 0
    # Starting at the value of going on for ever is optimistic, so the agent tries things.
    start = to_fixed(max(0.0, survey.mean_reward * survey.horizon(discount)), value_bits + network.value_shift)
    offset = round(start / 2**OUTPUT_BITS) << OUTPUT_BITS
    return replace(network, offset=offset, value_shift=network.value_shift - finer), value_bits + finer


def _kind(problem: Problem, options: Options) -> Kind:
    sensors = problem.observation
    if options.hidden:
        return "dqn"
    if isinstance(sensors, Discrete) or any(sensor.bins or sensor.edges for sensor in sensors):
        return "table"
    if 0 < math.prod(map(coding.values_of, sensors)) <= 4096:
        return "table"
    learns_in_the_field = not (problem.simulator or problem.log)
    return "tiles" if learns_in_the_field and len(sensors) <= 3 else "dqn"


def _is_cramped(options: Options) -> bool:
    """The device's learner will have little memory to replay, or none."""
    return options.learner is not False and (options.ram or ROOM_FOR_TWO_LAYERS) < ROOM_FOR_TWO_LAYERS


def _discount(problem: Problem, survey: Survey, options: Options) -> float:
    """A goal or a failure can lie far ahead. Steady rewards with neither need less foresight, and learn better so."""
    if survey.terminates or survey.sparse:
        return 0.99 if problem.log or problem.image or _is_cramped(options) else 0.995
    return 0.0 if isinstance(problem.observation, Discrete) and problem.observation.count == 1 else 0.9


def _shapes(problem: Problem, survey: Survey, kind: Kind, options: Options) -> Iterator[Shape]:
    """From the largest worth having down to the smallest."""
    sensors, actions = problem.observation, problem.actions.count
    if problem.image:
        yield from ((problem.image, network) for network in convolutions.networks(problem.image, actions, options))
    elif kind == "dqn":
        observation = sensors if isinstance(sensors, Discrete) else coding.scaled(sensors, survey)
        input_coding, inputs = _network_input(observation, problem)
        choices = SMALL_HIDDEN if _is_cramped(options) or not (problem.simulator or problem.log) else HIDDEN
        for hidden in [options.hidden] if options.hidden else choices:
            yield observation, Network.fitted(input_coding, (inputs * (options.frames or 1), *hidden, actions))
    elif not isinstance(sensors, Discrete):
        yield from _binned_shapes(sensors, survey, actions, tiled=kind == "tiles")
    elif kind == "table":
        yield sensors, Table(sensors.count, actions)
    else:
        raise InputError("tiles cover a range of readings, and this problem has numbered states: use --agent table")


def _binned_shapes(sensors: Sensors, survey: Survey, actions: int, *, tiled: bool) -> Iterator[Shape]:
    """About a thousand cells in all, or in each tiling, shared between the elements that the user left open."""
    vector = coding.binned(sensors, survey)
    open_axes = max(1, sum(not (s.bins or s.edges or coding.values_of(s)) for s in sensors))
    most = min(round(1024 ** (1 / open_axes)) - tiled, TILINGS if tiled else 32)
    for bins in range(max(most, 2 - tiled), 1 - tiled, -1):
        axes = coding.axes(sensors, vector, bins, tiled=tiled)
        yield vector, Table.over(axes, actions, "tiles" if tiled else "table")


def _network_input(observation: Discrete | Vector, problem: Problem) -> tuple[InputCoding, int]:
    if isinstance(observation, Vector):
        return "vector", len(observation.channels)
    return ("scalar", 1) if problem.scalar_input else ("one_hot", observation.count)
