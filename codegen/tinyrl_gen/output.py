"""An output folder: writing one, and the commands that take one."""

import logging
import os
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tinyrl_gen import checks, folder
from tinyrl_gen.emit import c_file_names, c_files, render
from tinyrl_gen.envs import sources
from tinyrl_gen.envs.catalog import Named, open_problem, reopen
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.errors import CheckError, InputError
from tinyrl_gen.options import Options
from tinyrl_gen.report.report import Report
from tinyrl_gen.runners import views
from tinyrl_gen.runners.agents import as_firmware, frozen_policy
from tinyrl_gen.saved import Saved
from tinyrl_gen.train.survey import explore

Location = str | os.PathLike[str]


def load(location: Location, save: Location | None = None) -> "Output":
    """Opens a folder that `build` wrote. With a device's save, the model has what that device learned."""
    saved = Saved.read(Path(location))
    saved = saved if save is None else saved.with_device_save(Path(save))
    return Output(Path(location), saved, Report.of(saved.model, saved.history), from_device=save is not None)


@dataclass(frozen=True)
class Output:
    """Its methods are the commands of the same names, and raise CheckError if a check fails."""

    folder: Path
    saved: Saved
    report: Report
    from_device: bool = False  # so the C on disk is not this model's

    def emit(self, *, out: Location | None = None, **given: Any) -> "Output":
        if self.from_device and out is None:
            raise InputError("a device's save would replace the trained model: say where to write it with --out")
        options, model = Options.parse(given).only("emit", "name target optimize learner flash ram"), self.saved.model
        model = replace(model, name=options.name or model.name, deployment=options.deployment(model.deployment))
        if model.deployment.learner and not model.can_learn:
            raise InputError(f"{model.name} only decides, and has no values to learn from: leave out --learner")
        return publish(self.folder if out is None else Path(out), replace(self.saved, model=model), options)

    def verify(self, *, allow_unchecked: bool = False, **given: Any) -> Report:
        report = self._measured(Options.parse(given).only("verify", "target flash ram"), text=True)
        if not allow_unchecked:
            checks.require_checked(report)
        return _passed(report)

    def size(self, **given: Any) -> Report:
        return _passed(self._measured(Options.parse(given).only("size", "target flash ram"), text=False))

    def eval(self, env: Named | None = None, **given: Any) -> Report:
        report, options = (
            Report.of(self.saved.model),
            Options.parse(given).only("eval", "seed episodes min_return goal"),
        )
        if options.goal and env is None:
            raise InputError("--goal goes with --env, which names the maze file")
        problem = self._own_problem() if env is None else open_problem(env, options.goal)
        options = options.over(Options(seed=self.saved.history.seed if self.saved.history else 0))
        self._fitting_simulator(problem)
        report.returns = checks.measure_returns(self.saved.model, self._c_files(), problem, options)
        checks.check_return(report, options)
        return _passed(report)

    def plot(self, env: Named | None = None) -> list[Path]:
        """With an animation of the C playing, if the environment renders. Only your own code must be named."""
        plots, history = _plots(self.saved), self.saved.history
        if env is not None or (history and history.source):
            plots |= self._animation(env)
        if self.from_device:
            plots = {folder.FROM_DEVICE + name: plot for name, plot in plots.items() if name != folder.CURVE}
        folder.check_writable(self.folder, plots)
        folder.write(self.folder, plots)
        return [self.folder / name for name in plots]

    def _animation(self, env: Named | None) -> dict[str, bytes]:
        from tinyrl_gen.report.plots.animation import animation

        try:
            simulator = self._fitting_simulator(self._own_problem() if env is None else open_problem(env))
            with as_firmware(simulator, self.saved.model):
                film = animation(simulator, frozen_policy(self.saved.model, self._c_files())[0])
        except InputError as error:
            if env is not None:
                raise
            logging.getLogger(__package__).warning("No animation: %s", error)
            return {}
        if env is not None and not film:
            raise InputError("an animation needs an environment with 'rgb_array' among its render_modes")
        return {folder.ANIMATION: film} if film else {}

    def _fitting_simulator(self, problem: Problem) -> Simulator:
        simulator = checks.fitting_simulator(self.saved.model, problem)
        simulator.view = views.stacked(self.saved.model.frames, self.saved.model.image)
        if not simulator.episode_limit:
            explore(simulator, self.saved.history.seed if self.saved.history else 0)
        return simulator

    def _measured(self, options: Options, *, text: bool) -> Report:
        report, files = Report.of(self.saved.model), self._c_files()
        report.deployment = options.deployment(report.deployment)
        if text:
            checks.check_text(report, self.saved.model, files)
        checks.check_parity(report, self.saved, files)
        checks.check_budgets(report, options)
        return report

    def _c_files(self) -> dict[str, str]:
        if self.from_device:
            return c_files(self.saved.model)
        paths = [self.folder / name for name in c_file_names(self.saved.model)]
        if missing := [path for path in paths if not path.is_file()]:
            raise CheckError(f"{missing[0]} is missing: `tinyrl-gen emit` writes it again")
        return {path.name: path.read_text(encoding="utf-8-sig", errors="replace") for path in paths}

    def _own_problem(self) -> Problem:
        history = self.saved.history
        if history and history.maze:
            return sources.from_maze(self.saved.model.name, history.maze)
        return reopen(history.source if history else None)


def publish(destination: Path, saved: Saved, options: Options, failures: tuple[str, ...] = ()) -> Output:
    """Checks the C, and writes the folder if all is well."""
    report = Report.of(saved.model, saved.history)
    report.failures += failures
    checks.check_parity(report, saved, c_files(saved.model))
    checks.check_budgets(report, options)
    checks.check_return(report, options)
    if report.failures:
        error = CheckError("\n".join(report.failures), report)
        keep_partial(destination, saved, report, error)
        raise error
    folder.publish(destination, _files(saved, report))
    return Output(destination, saved, report)


def keep_partial(destination: Path, saved: Saved, report: Report, error: BaseException) -> None:
    partial = folder.partial(destination)
    try:
        folder.publish(partial, _files(saved, report))
        error.add_note(f"what was learned is in {partial}")
    except InputError as second:
        error.add_note(f"what was learned could not be kept: {second}")


def _passed(report: Report) -> Report:
    if report.failures:
        raise CheckError("\n".join(report.failures), report)
    return report


def _files(saved: Saved, report: Report) -> dict[str, bytes]:
    readme = render("readme/README.md", saved.model, report=report)
    texts = c_files(saved.model) | {folder.README: readme, folder.REPORT: report.to_json()}
    return saved.files() | {name: text.encode() for name, text in texts.items()} | _plots(saved)


def _plots(saved: Saved) -> dict[str, bytes]:
    from tinyrl_gen.report import plots  # matplotlib takes half a second to import

    model, history = saved.model, saved.history
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # such as a letter that the font lacks
        curve = (
            {folder.CURVE: plots.curve_picture(model, history)} if history and (history.curve or history.trials) else {}
        )
        front = {folder.FRONT: plots.front_picture(model, history.search)} if history and history.search else {}
        return curve | front | {folder.PICTURE: plots.policy_picture(model, history)}
