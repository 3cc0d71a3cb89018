"""The stages of an import, in order."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import ArrayLike

from tinyrl_gen.envs.catalog import Named, open_problem
from tinyrl_gen.envs.closing import closing_envs
from tinyrl_gen.envs.problem import Problem, identifier_from
from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import Imported, read_model, read_observations
from tinyrl_gen.model.history import History, Training
from tinyrl_gen.narrowing import Candidate, scorer
from tinyrl_gen.options import Options
from tinyrl_gen.output import Output
from tinyrl_gen.porting.port import port
from tinyrl_gen.publishing import Location, destination_of
from tinyrl_gen.real import RealNetwork
from tinyrl_gen.recipe import command_line
from tinyrl_gen.saved import Saved
from tinyrl_gen.shipping import ship
from tinyrl_gen.verify.script import recording

OPTIONS = "name seed discount goal target optimize bits learner arduino flash ram min_return episodes"


@closing_envs()
def import_model(
    model: object,
    *,
    env: Named | None = None,
    calibration: Location | ArrayLike | None = None,
    normalize: object = None,
    activation: Literal["relu", "tanh"] | None = None,
    continuous: bool = False,
    out: Location | None = None,
    **given: Any,
) -> Output:
    """`build` from a model trained elsewhere: a file, a PyTorch module, a Stable-Baselines3 model or a Q-table."""
    asked = Options.parse(given).only("import", OPTIONS)
    problem = _problem(env, asked)
    options, simulator = (asked.over(problem.options), problem.simulator) if problem else (asked, None)
    observations = None if calibration is None else read_observations(calibration)
    shape = None if observations is None else observations.shape[1:]
    shape = shape or (simulator.env.observation_space.shape if simulator else None)
    imported = read_model(model, activation=activation, normalize=normalize, shape=shape)
    imported = _continuous(imported) if continuous else imported

    title = Path(model).name if isinstance(model, str | os.PathLike) else None
    name = identifier_from(Path(title).stem) if title else options.name or (problem.name if problem else "agent")
    ported = port(imported, asked.name or name, problem, observations, options)
    destination = destination_of(ported.model, out, options)
    training = Training(0, "it was imported", imported=title or type(model).__name__, notes=ported.notes)
    history = History(training, options.seed)
    history = replace(history, source=problem.source, maze=problem.maze) if problem else history
    saved = Saved(ported.model, recording(ported.model, ported.experience), history)
    more = {"env": env, "calibration": calibration, "normalize": normalize, "activation": activation}
    saved = saved.made_by(command_line("import", model, asked, **more, continuous=continuous or None))
    original = scorer(simulator, ported.original.policy(simulator), options) if simulator else None
    candidate = Candidate(ported.model, ported.quantizer, original, ported.agreement)
    return ship(destination, saved, candidate, problem, options)


def _problem(env: Named | None, options: Options) -> Problem | None:
    if env is None:
        if options.min_return is not None or options.episodes or options.goal:
            raise InputError("a return needs a simulator: name one with --env")
        return None
    problem = open_problem(env, options.goal)
    if not problem.simulator:
        raise InputError("--env must name a simulator: give recorded observations with --calibration")
    if problem.options.model_fields_set & {"frames", "crop", "grey", "downscale"}:
        raise InputError("import cannot apply the problem's [frames]: wrap the environment as it was in training")
    return problem


def _continuous(imported: Imported) -> Imported:
    if isinstance(imported.actions, Discrete) or not isinstance(imported.function, RealNetwork):
        raise InputError("the model says that its actions are discrete: leave out --continuous")
    return replace(imported, actions=imported.actions or Box(-np.inf, np.inf, (imported.function.outputs,)))
