"""The stages of a build, in order."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tinyrl_gen import checks, folder
from tinyrl_gen.checkpoints import Checkpoints
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs import sources
from tinyrl_gen.envs.catalog import Named, example_folder, open_problem
from tinyrl_gen.envs.closing import closing_envs
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.errors import CheckError, InputError
from tinyrl_gen.model import Model
from tinyrl_gen.model.history import Progress
from tinyrl_gen.narrowing import trained_here
from tinyrl_gen.options import Options
from tinyrl_gen.output import Output
from tinyrl_gen.publishing import Location, destination_of, keep_partial
from tinyrl_gen.recipe import command_line
from tinyrl_gen.report.report import Report
from tinyrl_gen.saved import Saved
from tinyrl_gen.shipping import ship
from tinyrl_gen.targets import TARGETS
from tinyrl_gen.train.framing import framed
from tinyrl_gen.train.trainers import Trainer, trainer_for
from tinyrl_gen.verify.cores import size_core
from tinyrl_gen.verify.script import recording


@closing_envs()
def build(problem: Named, *, out: Location | None = None, progress: Progress | None = None, **given: Any) -> Output:
    """Trains, emits, verifies, sizes and plots. The keywords are the command line's options."""
    options = Options.parse(given)
    return _build(open_problem(problem, options.goal), options, out, progress, command_line("build", problem, options))


def maze(
    file: Location | None = None, *, out: Location | None = None, progress: Progress | None = None, **given: Any
) -> Output:
    """`build` for the six rooms, or for a maze file with any suffix."""
    options = Options.parse(given)
    problem = sources.six_rooms() if file is None else sources.from_maze_file(Path(file), options.goal)
    return _build(problem, options, out, progress, command_line("maze", file, options))


def init(example: str = "thermostat", out: Location = ".") -> list[Path]:
    """Copies an example's problem file, simulator and firmware loop, to start from."""
    files = {path.name: path.read_bytes() for path in sorted(example_folder(example).iterdir()) if path.is_file()}
    if taken := [name for name in files if Path(out, name).exists()]:
        raise InputError(f"{Path(out, taken[0])} already exists: choose another --out")
    folder.write(Path(out), files)
    return [Path(out, name) for name in files]


def _build(problem: Problem, given: Options, out: Location | None, progress: Progress | None, command: str) -> Output:
    if problem.simulator and problem.simulator.box is not None:
        raise InputError("the actions are continuous, and Q-learning needs one Discrete set: wrap the environment")
    problem, options = framed(problem, _settled(problem, given))
    trainer = trainer_for(problem, options)
    untrained = trainer.model()
    options.check_bits(untrained.function.kind)
    destination = destination_of(untrained, out, options)
    _require_room(untrained, options)
    checkpoints = Checkpoints(folder.partial(destination), lambda: _learned(problem, trainer, options, command))
    if options.resume:
        checkpoints.resume(trainer)
    try:
        failures = trainer.run(checkpoints.along_with(progress))
        saved = _learned(problem, trainer, options, command)
        candidate = trained_here(saved.model, trainer.experience, problem.simulator, options)
        output = ship(destination, saved, candidate, problem, options, *failures)
    except (KeyboardInterrupt, InputError, CheckError) as error:
        if not hasattr(error, "__notes__"):
            saved = _learned(problem, trainer, options, command)
            keep_partial(destination, saved, Report.of(saved.model, saved.history), error)
        raise
    checkpoints.discard()
    return output


def _settled(problem: Problem, given: Options) -> Options:
    options = given.over(problem.options)
    if options.goal and not problem.maze:
        raise InputError("--goal is for a maze file")
    if options.min_return is not None and not problem.simulator:
        raise InputError("a return needs a simulator, and this problem has none: leave out min-return")
    if problem.source == sources.SIX_ROOMS and options.agent == "dqn" and not options.name:
        return options.model_copy(update={"name": f"{problem.name}_dqn"})
    return options


def _require_room(model: Model, options: Options) -> None:
    """Weights do not change the size, so a budget that cannot be met fails before training."""
    target = TARGETS[model.deployment.target]
    if options.flash or options.ram or target.flash or target.ram:
        report = Report.of(model)
        report.cores[target.name] = size_core(model, c_files(model), target)
        checks.check_budgets(report, options)
        report.passed()


def _learned(problem: Problem, trainer: Trainer, options: Options, command: str) -> Saved:
    model = trainer.model()
    history = replace(trainer.history(), seed=options.seed, source=problem.source, maze=problem.maze)
    return Saved(model, recording(model, trainer.experience), history).made_by(command)
