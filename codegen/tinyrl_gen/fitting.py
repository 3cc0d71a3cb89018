"""The stages of a search for the smallest policy, in order."""

import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from tinyrl_gen import checks, folder
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.catalog import Named, open_problem
from tinyrl_gen.envs.closing import closing_envs
from tinyrl_gen.envs.experience import rollout
from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.errors import CheckError, InputError
from tinyrl_gen.importers import Imported, read_model
from tinyrl_gen.importers.files import MODEL_SUFFIXES
from tinyrl_gen.model import Discrete, Model, Table
from tinyrl_gen.model.history import History, Result, Training
from tinyrl_gen.options import Options
from tinyrl_gen.output import Output
from tinyrl_gen.porting.port import RECORDED, UNCHOSEN
from tinyrl_gen.publishing import Location, destination_of, keep_partial, publish
from tinyrl_gen.recipe import command_line
from tinyrl_gen.report.board import Watcher, described
from tinyrl_gen.report.report import Report
from tinyrl_gen.runners.agents import frozen_policy
from tinyrl_gen.saved import Saved
from tinyrl_gen.search.identity import study_name
from tinyrl_gen.search.ledger import Ledger, overrule
from tinyrl_gen.search.storage import Storage
from tinyrl_gen.search.task import Task
from tinyrl_gen.search.workers import TIME_UP, search
from tinyrl_gen.verify.script import recording

OPTIONS = "name seed agent discount goal target optimize bits arduino flash ram min_return episodes"
RESUMABLE = "the same command goes on with the search"
UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
SHIPPING_SHARE, SHIPPING_SECONDS = 0.15, 15  # of the time, and at most: kept for checking and writing the winner


@closing_envs()
def fit(
    problem: Any,
    *,
    env: Named | None = None,
    normalize: object = None,
    activation: Literal["relu", "tanh"] | None = None,
    storage: str | None = None,
    out: Location | None = None,
    progress: Watcher | None = None,
    **given: Any,
) -> Output:
    """Writes the smallest policy that reaches `min_return`, found within `time`. With `env`, `problem` is a teacher."""
    seconds = _seconds(allowed := given.pop("time", None))
    deadline = time.monotonic() + seconds - min(SHIPPING_SHARE * seconds, SHIPPING_SECONDS)
    asked = Options.parse(given).only("fit", OPTIONS)
    shared = None if storage is None else Storage.shared(storage)
    task, imported = _task(problem, env, asked, activation, normalize)
    name = study_name(task, problem if env is None else env, imported)
    destination = _destination(task, out)
    command = command_line("fit", problem, asked, time=allowed, env=env, normalize=normalize, activation=activation)
    database = shared or _local_storage(destination, f"{name}-seed{task.options.seed}.db")

    def watch(ledger: Ledger) -> None:
        if progress:
            progress(ledger.search(), max(0.0, deadline - time.monotonic()))

    while True:
        try:
            stopped = search(task, database, name, deadline, watch)
        except KeyboardInterrupt as error:
            error.add_note(RESUMABLE)
            raise
        with database.study(name) as study:
            watch(ledger := Ledger.of(task, study))
        training = Training(ledger.steps, stopped, notes=imported.notes if imported else ())
        if not (winner := next(filter(task.fits, ledger.confirmed), None)):
            raise _failure(ledger, destination, training)
        saved, mean = _saved(ledger, winner, training)
        if mean >= task.min_return:
            saved = saved.made_by(command)
            report = publish(destination, saved, task.options)
            _discard(database)
            return Output(destination, saved, report)
        with database.study(name) as study:
            overrule(study, winner)


def _seconds(given: object) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([smh]?)", "5m" if given is None else str(given).strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"time cannot be {given!r}: expected a length such as 90s, 5m or 1h")
    return float(match[1]) * UNITS[match[2]]


def _task(
    given: Any, env: Named | None, asked: Options, activation: Literal["relu", "tanh"] | None, normalize: object
) -> tuple[Task, Imported | None]:
    if env is None:
        if isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in (*MODEL_SUFFIXES, ".npy"):
            raise InputError(f"{given} is a model, and its students need a simulator: name one with --env")
        if activation or normalize is not None:
            raise InputError("--activation and --normalize describe a model: use fit MODEL --env PROBLEM")
        return Task.of(open_problem(given, asked.goal), asked, None), None
    problem = open_problem(env, asked.goal)
    shape = problem.simulator.env.observation_space.shape if problem.simulator else None
    imported = read_model(given, activation=activation, normalize=normalize, shape=shape)
    return Task.of(problem, asked, imported), imported


def _destination(task: Task, out: Location | None) -> Path:
    """Any policy has the same files, so what would stop the winner there fails now."""
    policy = Model(task.name, Discrete(1), Discrete(1), Table(1, 1), 0, 0, UNCHOSEN, (0,), deployment=task.deployment)
    return destination_of(policy, out, task.options, folder.FRONT)


def _local_storage(destination: Path, name: str) -> Storage:
    file = folder.partial(destination) / name
    if file.exists():
        logging.getLogger(__package__).warning("Going on with the search in %s", file)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {file.parent} ({error.strerror}): choose another --out") from error
    return Storage.local(file)


def _discard(storage: Storage) -> None:
    """Our own file, with what an earlier search left beside it. What a build left there stays."""
    if not (file := storage.file):
        return
    file.unlink(missing_ok=True)
    with suppress(InputError):
        if (history := Saved.read(file.parent).history) and history.search:
            folder.remove(file.parent)
    with suppress(OSError):
        file.parent.rmdir()


def _failure(ledger: Ledger, destination: Path, training: Training) -> CheckError:
    if not ledger.results:
        return CheckError(f"no policy had been measured when {training.stopped}: allow more --time")
    closest = next(iter(ledger.confirmed), None) or max(ledger.results, key=_mean)
    saved, _ = _saved(ledger, closest, training)
    report = Report.of(saved.model, saved.history)
    report.failures += _shortfall(ledger)
    error = report.error()
    keep_partial(destination, saved, report, error)
    if training.stopped == TIME_UP:
        error.add_note(RESUMABLE)
    return error


def _shortfall(ledger: Ledger) -> Iterator[str]:
    """The closest results on each side of the budget."""
    task = ledger.task
    budget = " and ".join(f"{size:,} B of {what}" for size, what in ((task.flash, "flash"), (task.ram, "RAM")) if size)
    yield f"no policy was confirmed to reach {task.min_return:g}" + f" within {budget}" * bool(budget)
    within = [result for result in ledger.results if task.fits(result)]
    over = [result for result in ledger.results if not task.fits(result)]
    if best := max(within, key=_mean, default=None):
        yield f"the best{' within the budget' * bool(budget)}: {described(best)}"
        if best.score.mean >= task.min_return > best.assured:
            yield f"over {task.episodes} episodes only {best.assured:.5g} is assured: ask for that, or more --episodes"
    else:
        yield f"nothing measured is within the budget, and the smallest: {described(over[0])}"
    if ledger.confirmed:
        yield f"the smallest that reaches it: {described(ledger.confirmed[0])}"
    elif over:
        yield f"the best over the budget: {described(max(over, key=_mean))}"


def _mean(result: Result) -> float:
    return result.score.mean


def _saved(ledger: Ledger, result: Result, training: Training) -> tuple[Saved, float]:
    """With its mean return on the episodes that judge any build, which no trial has played."""
    task, model = ledger.task, ledger.model(result)
    problem, seed, files = task.problem, task.options.seed, c_files(model)
    returns = checks.measure_returns(model, files, problem, task.options.model_copy(update={"episodes": task.episodes}))
    steps = rollout(task.simulator, frozen_policy(model, files)[0], RECORDED, derive_seed(seed, "steps"))
    history = History(training, seed, problem.source, returns, maze=problem.maze, search=ledger.search())
    assert returns
    return Saved(model, recording(model, steps), history), returns.agent.mean
