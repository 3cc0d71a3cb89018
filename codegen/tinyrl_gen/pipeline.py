"""The stages in order. This is the Python API, and the command line is a thin layer on it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tinyrl_gen import checks, folder
from tinyrl_gen.emit import c_file_names, c_files, render
from tinyrl_gen.envs.problem import SIX_ROOMS, Env, Problem, open_problem, runs_users_code
from tinyrl_gen.envs.returns import random_score
from tinyrl_gen.errors import CheckError, InputError
from tinyrl_gen.model import Deployment
from tinyrl_gen.options import Options
from tinyrl_gen.report.report import Report
from tinyrl_gen.saved import Saved
from tinyrl_gen.train.survey import explore
from tinyrl_gen.train.trainer import Progress, Trainer
from tinyrl_gen.verify.script import recording

Location = str | os.PathLike[str]


def build(
    problem: str | Env, *, out: Location | None = None, progress: Progress | None = None, **given: Any
) -> "Output":
    """Trains, emits, verifies, sizes and plots. The keywords are the command line's options."""
    options = Options.parse(given)
    opened = open_problem(problem)
    default_name = f"{opened.name}_dqn" if opened.source == SIX_ROOMS and options.agent == "dqn" else opened.name
    opened = replace(opened, name=options.name or default_name)
    destination = Path("generated", opened.name) if out is None else Path(out)

    trainer = Trainer(opened, options)
    folder.check_writable(destination, folder.file_names(_learned(trainer, options).model))
    try:
        trainer.run(progress or (lambda *_: None))
        saved = _learned(trainer, options)
        files = c_files(saved.model)
        returns = checks.measure_returns(saved.model, files, opened.simulator, trainer.random, options)
        saved = replace(saved, history=replace(trainer.history(), returns=returns))
        report = _judge(saved, files, options)
        report.failures += trainer.diagnosis()
    except (KeyboardInterrupt, InputError, CheckError) as error:
        saved = _learned(trainer, options)
        error.add_note(_keep_partial(destination, saved, checks.new_report(saved)))
        raise
    return _finish(destination, saved, report)


def load(location: Location) -> "Output":
    """Opens a folder that `build` wrote."""
    saved = Saved.read(Path(location))
    return Output(Path(location), saved, checks.new_report(saved))


@dataclass(frozen=True)
class Output:
    """An output folder. Its methods are the commands of the same names, and raise CheckError if a check fails."""

    folder: Path
    saved: Saved
    report: Report

    def emit(self, *, out: Location | None = None, **given: Any) -> "Output":
        options = Options.parse(given)
        model = self.saved.model
        model = replace(model, name=options.name or model.name, deployment=options.deployment(model.deployment))
        saved = replace(self.saved, model=model)
        return _finish(self.folder if out is None else Path(out), saved, _judge(saved, c_files(model), options))

    def verify(self, *, allow_unchecked: bool = False, **given: Any) -> Report:
        options, files = Options.parse(given), self._c_files()
        report = self._new_report(options)
        checks.check_constants(report, self.saved.model, files)
        checks.check_parity(report, self.saved, files)
        checks.check_budgets(report, options)
        if not allow_unchecked:
            checks.require_checked(report)
        return _passed(report)

    def size(self, **given: Any) -> Report:
        options = Options.parse(given)
        report = self._new_report(options)
        checks.check_parity(report, self.saved, self._c_files())
        checks.check_budgets(report, options)
        return _passed(report)

    def eval(self, env: str | Env | None = None, **given: Any) -> Report:
        history = self.saved.history
        options = Options.parse({"seed": history and history.seed} | {k: v for k, v in given.items() if v is not None})
        simulator = self._problem(env).simulator
        if not simulator.episode_limit:
            explore(simulator, options.seed)
        report = self._new_report(options)
        chance = random_score(simulator, options.seed)
        report.returns = checks.measure_returns(self.saved.model, self._c_files(), simulator, chance, options)
        checks.check_return(report, options)
        return _passed(report)

    def plot(self) -> list[Path]:
        plots = _plots(self.saved)
        if not plots:
            raise InputError(f"there is no history.json in {self.folder}, so nothing to plot: build again")
        folder.write(self.folder, plots)
        return [self.folder / name for name in plots]

    def _new_report(self, options: Options) -> Report:
        """Of the C as it is: the saved account of training says nothing about that."""
        report = checks.new_report(replace(self.saved, history=None))
        report.deployment = options.deployment(report.deployment)
        return report

    def _c_files(self) -> dict[str, str]:
        paths = [self.folder / name for name in c_file_names(self.saved.model)]
        if missing := [path for path in paths if not path.is_file()]:
            raise CheckError(f"{missing[0]} is missing: `tinyrl-gen emit` writes it again")
        return {path.name: path.read_text(encoding="utf-8-sig", errors="replace") for path in paths}

    def _problem(self, env: str | Env | None) -> Problem:
        if env is None:
            env = self.saved.history.source if self.saved.history else None
            if not env or runs_users_code(env):
                raise InputError("a saved model never opens your own code: name the problem with --env")
        problem = open_problem(env)
        checks.require_fit(self.saved.model, problem.simulator)
        return problem


def _learned(trainer: Trainer, options: Options) -> Saved:
    model = replace(trainer.model(), deployment=options.deployment(Deployment()))
    return Saved(model, recording(model, trainer.experience), trainer.history())


def _judge(saved: Saved, files: dict[str, str], options: Options) -> Report:
    report = checks.new_report(saved)
    checks.check_parity(report, saved, files)
    checks.check_budgets(report, options)
    checks.check_return(report, options)
    return report


def _finish(destination: Path, saved: Saved, report: Report) -> Output:
    if report.failures:
        error = CheckError("\n".join(report.failures), report)
        error.add_note(_keep_partial(destination, saved, report))
        raise error
    folder.publish(destination, _files(saved, report))
    return Output(destination, saved, report)


def _passed(report: Report) -> Report:
    if report.failures:
        raise CheckError("\n".join(report.failures), report)
    return report


def _keep_partial(destination: Path, saved: Saved, report: Report) -> str:
    folder.publish(folder.partial(destination), _files(saved, report))
    return f"what was learned is in {folder.partial(destination)}"


def _files(saved: Saved, report: Report) -> dict[str, bytes]:
    readme = render("readme/README.md", saved.model, report=report)
    texts = c_files(saved.model) | {folder.README: readme, folder.REPORT: report.to_json()}
    return saved.files() | {name: text.encode() for name, text in texts.items()} | _plots(saved)


def _plots(saved: Saved) -> dict[str, bytes]:
    from tinyrl_gen.report import plots  # matplotlib takes half a second to import

    if not (history := saved.history):
        return {}
    drawings = {folder.CURVE: plots.curve} | ({folder.PICTURE: plots.six_rooms} if history.source == SIX_ROOMS else {})
    return {name: draw(saved.model, history) for name, draw in drawings.items()}
