"""Opens the problem that a problem file describes."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from tinyrl_gen.envs import sources
from tinyrl_gen.envs.problem import Problem, identifier_from
from tinyrl_gen.envs.returns import rule_policy
from tinyrl_gen.envs.spaces import Sensor, Sensors
from tinyrl_gen.envs.users_code import UsersCode
from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.problem_file import Environment, Observation, ProblemFile, read_problem_file
from tinyrl_gen.model import Discrete
from tinyrl_gen.options import Goals


def from_problem_file(path: Path, goals: Goals = ()) -> Problem:
    file = read_problem_file(path)
    try:
        problem = _with_environment(file, file.environment, path.parent, goals) if file.environment else _alone(file)
        if len(file.actions.names) not in (0, problem.actions.count):
            raise InputError(f"actions.names has {len(file.actions.names)}, and expected {problem.actions.count}")
        observation = _described(problem.observation, file.observations)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return replace(
        problem,
        name=identifier_from(path.stem),
        observation=observation,
        options=file.options.over(problem.options),
        action_names=file.actions.names or problem.action_names,
        reward_range=file.reward.range,
    )


def _alone(file: ProblemFile) -> Problem:
    """No observation at all is a bandit's one state."""
    counts = [entry.states for entry in file.observations] or [1]
    observation = Discrete(counts[0]) if len(counts) == 1 and counts[0] else (Sensor(),) * len(counts)
    return Problem("", observation, Discrete(len(file.actions.names)), masked=file.actions.masked)


def _with_environment(file: ProblemFile, environment: Environment, folder: Path, goals: Goals) -> Problem:
    if file.actions.masked:
        raise InputError("actions.masked is for a problem with no [environment]: a simulator gives its own masks")
    if environment.log:
        return sources.from_log(folder / environment.log, environment.columns, file.actions.names)
    if environment.maze:
        return sources.from_maze_file(folder / environment.maze, goals or environment.goal or ())
    code = UsersCode(folder)
    if environment.python:
        make = partial(code.environment, environment.python, environment.args)
        problem = replace(sources.from_env(make()), remake=make)
    else:
        problem = sources.from_id(str(environment.gymnasium), **environment.args)
    simulator = problem.simulator
    assert simulator
    if environment.episode_limit:
        simulator.episode_limit, problem = environment.episode_limit, replace(problem, source=None)
    if environment.rule:
        rule = code.find("rule", environment.rule)
        problem = replace(problem, rule=rule)
        rule_policy(simulator, rule)(*simulator.reset(0))  # so that a broken rule fails before training
    return problem


def _described(observation: Discrete | Sensors, entries: tuple[Observation, ...]) -> Discrete | Sensors:
    count = 1 if isinstance(observation, Discrete) else len(observation)
    if len(entries) not in (0, count):
        raise InputError(f"there are {len(entries)} [[observations]], and expected {count}: one for each element")
    if not entries:
        return observation
    if isinstance(observation, Discrete):
        _check_state(observation, entries[0])
        return observation
    # An entry that names a part of a Dict or a column of a log describes it. The others go in order.
    own_names = [sensor.name.lower() for sensor in observation]
    named = {own_names.index(name): entry for entry in entries if (name := entry.name.lower()) and name in own_names}
    others = (entry for entry in entries if all(entry is not taken for taken in named.values()))
    return tuple(_sensor(sensor, named.get(index) or next(others)) for index, sensor in enumerate(observation))


def _check_state(states: Discrete, entry: Observation) -> None:
    for key, count in (("states", entry.states), ("bins", entry.bins)):
        if count not in (None, states.count):
            raise InputError(f"observations[0].{key} cannot be {count}: expected {states.count}, one for each state")
    if stray := entry.model_fields_set & {"raw", "edges"}:
        raise InputError(f"observations[0].{min(stray)} is for a reading, and this is a numbered state: leave it out")


def _sensor(known: Sensor, entry: Observation) -> Sensor:
    if entry.range:
        known = replace(known, low=entry.range[0], high=entry.range[1], stated=True)
    elif entry.states:
        first = known.low if known.integer and known.high - known.low + 1 == entry.states else 0
        known = replace(known, low=first, high=first + entry.states - 1, stated=True, integer=True)
    known = replace(known, unit=entry.unit, raw_scale=entry.raw.scale, raw_offset=entry.raw.offset)
    return replace(known, name=entry.name or known.name, bins=entry.bins, edges=entry.edges)
