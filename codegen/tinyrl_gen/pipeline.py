"""The stages of a build, in order."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from tinyrl_gen import checks, folder
from tinyrl_gen.checkpoints import Checkpoints
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs import sources
from tinyrl_gen.envs.catalog import Named, example_folder, open_problem
from tinyrl_gen.envs.problem import Problem, identifier_from
from tinyrl_gen.errors import CheckError, InputError
from tinyrl_gen.importers import read_model, read_observations
from tinyrl_gen.model import Model, Table
from tinyrl_gen.model.history import History, Progress, Training, Trial
from tinyrl_gen.model.score import Score
from tinyrl_gen.narrowing import narrowest, own_quantizer
from tinyrl_gen.options import Options
from tinyrl_gen.output import Location, Output, keep_partial, publish
from tinyrl_gen.porting.port import port
from tinyrl_gen.quantize.policies import Quantizer
from tinyrl_gen.report.report import Report
from tinyrl_gen.saved import Saved
from tinyrl_gen.targets import TARGETS
from tinyrl_gen.train.framing import framed
from tinyrl_gen.train.trainers import Trainer, trainer_for
from tinyrl_gen.train.trial import try_learner
from tinyrl_gen.verify.cores import size_core
from tinyrl_gen.verify.script import recording

IMPORT_OPTIONS = "name seed discount goal target optimize bits learner flash ram min_return episodes"


def build(problem: Named, *, out: Location | None = None, progress: Progress | None = None, **given: Any) -> Output:
    """Trains, emits, verifies, sizes and plots. The keywords are the command line's options."""
    options = Options.parse(given)
    return _build(open_problem(problem, options.goal), options, out, progress)


def maze(
    file: Location | None = None, *, out: Location | None = None, progress: Progress | None = None, **given: Any
) -> Output:
    """`build` for the six rooms, or for a maze file with any suffix."""
    options = Options.parse(given)
    problem = sources.six_rooms() if file is None else sources.from_maze_file(Path(file), options.goal)
    return _build(problem, options, out, progress)


def import_model(
    model: object,
    *,
    env: Named | None = None,
    calibration: Location | ArrayLike | None = None,
    normalize: object = None,
    activation: Literal["relu", "tanh"] | None = None,
    out: Location | None = None,
    **given: Any,
) -> Output:
    """The same from a model trained elsewhere: a file, a PyTorch module, a Stable-Baselines3 model or a Q-table."""
    options = Options.parse(given).only("import", IMPORT_OPTIONS)
    problem = None if env is None else open_problem(env, options.goal)
    if problem and not problem.simulator:
        raise InputError("--env must name a simulator: give recorded observations with --calibration")
    options = _settled(problem, options) if problem else options
    if options.min_return is not None and not problem:
        raise InputError("a return needs a simulator: name one with --env, or leave out min-return")
    observations = None if calibration is None else read_observations(calibration)
    simulator = problem.simulator if problem else None
    shape = (
        simulator.env.observation_space.shape if simulator else None if observations is None else observations.shape[1:]
    )
    imported = read_model(model, activation=activation, normalize=normalize, shape=shape)
    path = Path(model) if isinstance(model, str | os.PathLike) else None
    name = given.get("name") or (
        identifier_from(path.stem) if path else options.name or (problem.name if problem else "agent")
    )
    ported = port(imported, name, problem, observations, options)
    _require_width(ported.model, options)
    destination = _destination(ported.model, out)
    original = checks.score(simulator, ported.original.policy(simulator), options) if simulator else None
    training = Training(0, "it was imported", imported=path.name if path else type(model).__name__, notes=ported.notes)
    history = History(training, options.seed, problem.source if problem else None, maze=problem.maze if problem else None)
    saved = Saved(ported.model, recording(ported.model, ported.experience), history)
    return _shipped(destination, saved, ported.quantizer, problem, original, options)


def init(example: str = "thermostat", out: Location = ".") -> list[Path]:
    """Copies an example's problem file, simulator and firmware loop, to start from."""
    files = {path.name: path.read_bytes() for path in sorted(example_folder(example).iterdir()) if path.is_file()}
    if taken := [name for name in files if Path(out, name).exists()]:
        raise InputError(f"{Path(out, taken[0])} already exists: choose another --out")
    folder.write(Path(out), files)
    return [Path(out, name) for name in files]


def _build(problem: Problem, given: Options, out: Location | None, progress: Progress | None) -> Output:
    if problem.simulator and problem.simulator.box is not None:
        raise InputError("the actions are continuous, and Q-learning needs one Discrete set: wrap the environment")
    problem, options = framed(problem, _settled(problem, given))
    trainer = trainer_for(problem, options)
    destination = _destination(trainer.model(), out)
    _require_width(trainer.model(), options)
    _require_room(trainer.model(), options)
    checkpoints = Checkpoints(folder.partial(destination), lambda: _learned(problem, trainer, options))
    if options.resume:
        checkpoints.resume(trainer)
    try:
        failures = trainer.run(checkpoints.along_with(progress))
        saved = _learned(problem, trainer, options)
        quantizer = own_quantizer(saved.model, trainer.experience, options)
        widest = quantizer and checks.measure_returns(saved.model, c_files(saved.model), problem, options)
        original = widest.agent if widest else None
        output = _shipped(destination, saved, quantizer, problem, original, options, *failures)
    except (KeyboardInterrupt, InputError, CheckError) as error:
        if not hasattr(error, "__notes__"):
            saved = _learned(problem, trainer, options)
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


def _destination(model: Model, out: Location | None) -> Path:
    destination = Path("generated", model.name) if out is None else Path(out)
    folder.check_writable(destination, {*folder.file_names(model), folder.CURVE, folder.PICTURE})
    return destination


def _require_width(model: Model, options: Options) -> None:
    """A table's policy keeps only its decisions, which are narrow already."""
    if options.bits == 8 and isinstance(model.function, Table) and not model.is_plain_table:
        raise InputError("tiles have 16-bit values: leave out --bits 8, or use --agent dqn")


def _require_room(model: Model, options: Options) -> None:
    """Weights do not change the size, so a budget that cannot be met fails before training."""
    if options.flash or options.ram:
        report, target = Report.of(model), TARGETS[model.deployment.target]
        report.cores[target.name] = size_core(model, c_files(model), target)
        checks.check_budgets(report, options)
        if report.failures:
            raise CheckError("\n".join(report.failures), report)


def _learned(problem: Problem, trainer: Trainer, options: Options) -> Saved:
    model = trainer.model()
    history = replace(trainer.history(), seed=options.seed, source=problem.source, maze=problem.maze)
    return Saved(model, recording(model, trainer.experience), history)


def _shipped(
    destination: Path,
    saved: Saved,
    quantizer: Quantizer | None,
    problem: Problem | None,
    original: Score | None,
    options: Options,
    *failures: str,
) -> Output:
    """Narrows the policy, runs it and the learner in the simulator if there is one, and publishes them."""
    (model, returns), trials = narrowest(saved.model, quantizer, problem, original, options), dict[str, Trial]()
    if returns and original and returns.agent.mean < original.mean - original.tolerance:
        way_out = "use --bits auto" if options.bits == 8 else "calibrate it on more observations"
        failures += (f"the return is lost: the C scores {returns.agent} and the original {original}: {way_out}",)
    elif returns and problem and problem.simulator and model.deployment.learner:
        model, trials = try_learner(model, problem.simulator, returns, options)
    history = saved.history and replace(saved.history, returns=returns, trials=trials)
    return publish(destination, replace(saved, model=model, history=history), options, failures)
