"""The commands that take an output folder."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tinyrl_gen import checks, folder
from tinyrl_gen.emit import c_file_names, c_files, shipped_file_names
from tinyrl_gen.envs import sources
from tinyrl_gen.envs.catalog import Named, open_problem, reopen
from tinyrl_gen.envs.closing import closing_envs
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.errors import CheckError, InputError
from tinyrl_gen.options import Options
from tinyrl_gen.publishing import Location, pictures, publish
from tinyrl_gen.recipe import command_line
from tinyrl_gen.report.report import Report
from tinyrl_gen.runners import views
from tinyrl_gen.runners.agents import as_firmware, frozen_policy
from tinyrl_gen.saved import Saved
from tinyrl_gen.targets import HOST, TARGETS, Target
from tinyrl_gen.toolchain.chosen import chosen_compiler
from tinyrl_gen.toolchain.compiler import missing_compiler
from tinyrl_gen.train.survey import explore
from tinyrl_gen.train.trial import try_learner
from tinyrl_gen.verify.selftest import shipped_c_files


def load(location: Location, save: Location | None = None) -> "Output":
    """Opens a folder that `build` wrote. With a device's save, the model has what that device learned."""
    saved = Saved.read(Path(location))
    saved = saved if save is None else saved.with_device_save(Path(save))
    return Output(Path(location), saved, Report.of(saved.model, saved.history), save)


@dataclass(frozen=True)
class Output:
    """Its methods are the commands of the same names, and raise CheckError if a check fails."""

    folder: Path
    saved: Saved
    report: Report
    device_save: Location | None = None

    @property
    def from_device(self) -> bool:
        """If so, the C on disk is not this model's."""
        return self.device_save is not None

    @closing_envs()
    def emit(self, *, out: Location | None = None, **given: Any) -> "Output":
        if self.from_device and out is None:
            raise InputError("a device's save would replace the trained model: say where to write it with --out")
        options = Options.parse(given).only("emit", "name target optimize learner arduino flash ram")
        old = self.saved.model
        model = replace(old, name=options.name or old.name, deployment=options.deployment(old.deployment))
        if model.deployment.learner and not model.can_learn:
            raise InputError(f"{model.name} only decides, and has no values to learn from: leave out --learner")
        if self.saved.is_blank and not model.deployment.learner:
            raise InputError(f"{model.name} has learned nothing, so it needs its learner: leave out --no-learner")
        saved, cautions = replace(self.saved, model=model), list[str]()
        if model != old or self.from_device:
            saved = saved.made_by(command_line("emit", "DIR", options, save=self.device_save))
        if model.deployment.learner and not (old.deployment.learner or (saved.history and saved.history.trials)):
            try:
                saved = self._with_learner_tried(saved, options)
            except InputError:
                cautions.append("the learner was not tried, as no simulator could be opened: a build with one tries it")
        if options.arduino is None:
            options = options.model_copy(update={"arduino": folder.has_arduino_library(self.folder, old)})
        destination = self.folder if out is None else Path(out)
        return Output(destination, saved, publish(destination, saved, options, cautions=cautions))

    @closing_envs()
    def verify(
        self,
        *,
        cc: Location | None = None,
        cflags: str | None = None,
        env: Named | None = None,
        allow_unchecked: bool = False,
        **given: Any,
    ) -> Report:
        """With `env`, `episodes` or `min_return`, it measures the return too."""
        options = Options.parse(given).only("verify", "target flash ram min_return episodes seed goal")
        plays = env is not None or options.min_return is not None or options.episodes
        if not plays and (options.goal or "seed" in options.model_fields_set):
            raise InputError("--seed and --goal are for measuring a return: give --min-return or --env")
        problem = self._problem(env, options) if plays else None
        wanted = TARGETS[options.target or self.saved.model.deployment.target]
        chosen = None if cc is cflags is None else chosen_compiler(wanted, cc, cflags)
        report = self._measured(options, text=True, chosen=chosen)
        if not allow_unchecked:
            checks.require_checked(report)
        if problem and not any(core.parity.status == "failed" for core in report.cores.values()):  # it could crash
            self._play(report, problem, options)
        return report.passed()

    def size(self, **given: Any) -> Report:
        report = self._measured(Options.parse(given).only("size", "target flash ram"), text=False)
        if missing := missing_compiler(target := TARGETS[report.deployment.target]):
            report.warnings.append(f"nothing was sized for {target.name}: {missing}")
        return report.passed()

    @closing_envs()
    def eval(self, env: Named | None = None, **given: Any) -> Report:
        report = Report.of(self.saved.model)
        options = Options.parse(given).only("eval", "seed episodes min_return goal")
        self._play(report, self._problem(env, options), options)
        return report.passed()

    @closing_envs()
    def plot(self, env: Named | None = None) -> list[Path]:
        """With an animation of the C playing, if the environment renders. Only your own code must be named."""
        plots, history = pictures(self.saved), self.saved.history
        if env is not None or (history and history.source):
            plots |= self._animation(env)
        if self.from_device:
            plots = {folder.FROM_DEVICE + name: plot for name, plot in plots.items() if name != folder.CURVE}
        folder.check_writable(self.folder, plots)
        folder.write(self.folder, plots)
        return [self.folder / name for name in plots]

    def _problem(self, env: Named | None, options: Options) -> Problem:
        if options.goal and env is None:
            raise InputError("--goal goes with --env, which names the maze file")
        problem = self._own_problem() if env is None else open_problem(env, options.goal)
        self._fitting_simulator(problem)
        return problem

    def _as_judged(self, options: Options) -> Options:
        """With the model's own seed. A search promised its return only over a run as long as the report's."""
        if not (history := self.saved.history):
            return options
        episodes = history.returns.agent.episodes if history.search and history.returns else None
        return options.over(Options(seed=history.seed, episodes=episodes))

    def _play(self, report: Report, problem: Problem, options: Options) -> None:
        report.returns = checks.measure_returns(self.saved.model, self._c_files(), problem, self._as_judged(options))
        if missing := missing_compiler(HOST):
            report.warnings.append(f"the C on disk was not played: {missing}")
        checks.check_return(report, options)

    def _with_learner_tried(self, saved: Saved, options: Options) -> Saved:
        problem, options = self._problem(None, options), self._as_judged(options)
        assert problem.simulator and saved.history
        returns = saved.history.returns or checks.measure_returns(saved.model, c_files(saved.model), problem, options)
        assert returns
        model, trials = try_learner(saved.model, problem.simulator, returns, options)
        return replace(saved, model=model, history=replace(saved.history, returns=returns, trials=trials))

    def _animation(self, env: Named | None) -> dict[str, bytes]:
        from tinyrl_gen.report.plots.animation import animation

        try:
            problem = self._own_problem() if env is None else open_problem(env)
            simulator = self._fitting_simulator(sources.rendering(problem))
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

    def _measured(self, options: Options, *, text: bool, chosen: Target | None = None) -> Report:
        report, files = Report.of(self.saved.model), self._read(shipped_file_names(self.saved.model))
        report.deployment = options.deployment(report.deployment)
        if text:
            checks.check_text(report, self.saved.model, files)
        checks.check_parity(report, self.saved, files, chosen)
        checks.check_budgets(report, options)
        return report

    def _c_files(self) -> dict[str, str]:
        return self._read(c_file_names(self.saved.model))

    def _read(self, names: Iterable[str]) -> dict[str, str]:
        if self.from_device:
            files = shipped_c_files(self.saved.model)
            return {name: files[name] for name in names}
        paths = [self.folder / name for name in names]
        if missing := [path for path in paths if not path.is_file()]:
            raise CheckError(f"{missing[0]} is missing: `tinyrl-gen emit` writes it again")
        return {path.name: path.read_text(encoding="utf-8-sig", errors="replace") for path in paths}

    def _own_problem(self) -> Problem:
        history = self.saved.history
        if history and history.maze:
            return sources.from_maze(self.saved.model.name, history.maze)
        return reopen(history.source if history else None)
