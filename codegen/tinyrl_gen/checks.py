"""The stages that judge generated C. Each fills in its part of the report, and adds any failure."""

from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.returns import derive_seed, measure
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Model
from tinyrl_gen.model.ranges import headroom
from tinyrl_gen.model.score import Returns, Score
from tinyrl_gen.options import Options
from tinyrl_gen.report.report import Coverage, Report, Training
from tinyrl_gen.runners.agents import frozen_policy
from tinyrl_gen.saved import Saved
from tinyrl_gen.targets import HOST
from tinyrl_gen.verify.constants import changed_constant
from tinyrl_gen.verify.cores import check_cores
from tinyrl_gen.verify.parity import expected_outputs
from tinyrl_gen.verify.script import full_script

EPISODES, EPISODE_STEPS = 100, 5000  # by default, a return is measured on at least this many of each


def new_report(saved: Saved) -> Report:
    model, history = saved.model, saved.history
    report = Report(model.name, model.description, model.deployment, headroom(model))
    if history:
        report.training = Training(history.seed, history.steps, history.shipped_at, history.stopped, history.saturated)
        report.returns = history.returns
    return report


def check_constants(report: Report, model: Model, files: dict[str, str]) -> None:
    for name, expected in c_files(model).items():
        if change := changed_constant(name, files[name], expected):
            report.failures.append(change)


def check_parity(report: Report, saved: Saved, files: dict[str, str]) -> None:
    """Also measures the sizes, which come from the same builds."""
    model = saved.model
    script = full_script(model, saved.recording)
    expected = expected_outputs(model, script)
    report.cores = check_cores(model, files, script, expected)
    report.coverage = Coverage(len(script), len(saved.recording), len(set(expected["policy"])), model.actions.count)
    failed = {name: core.parity.detail for name, core in report.cores.items() if core.parity.status == "failed"}
    for detail in dict.fromkeys(failed.values()):
        report.failures.append(f"on {', '.join(name for name in failed if failed[name] == detail)}: {detail}")


def require_checked(report: Report) -> None:
    for name in dict.fromkeys([HOST.name, report.deployment.target]):
        if (parity := report.cores[name].parity).status == "not checked":
            report.failures.append(f"{name} was not checked: {parity.detail}, or pass --allow-unchecked")


def check_budgets(report: Report, options: Options) -> None:
    target = report.deployment.target
    core = report.cores[target]
    size = core.learner or core.policy
    for what, budget, used in (("flash", options.flash, size and size.flash), ("RAM", options.ram, size and size.ram)):
        if budget and used is None:
            reason = core.parity.detail or "budgets need a microcontroller as --target"
            report.failures.append(f"the {what} budget could not be checked: {reason}")
        elif budget and used and used > budget:
            way_out = "use a smaller agent" + (", or --no-learner" if core.learner else "")
            report.failures.append(
                f"it takes {used:,} B of {what} on {target}, and the budget is {budget:,} B: {way_out}"
            )


def require_fit(model: Model, simulator: Simulator) -> None:
    simulator.reset(0)
    fits = simulator.observation.fits(model.observation) and simulator.actions == model.actions
    if not fits or (model.runtime_masks and not simulator.masked):
        raise InputError(f"the environment's observations, actions or masks are not those of {model.name}")


def measure_returns(
    model: Model, files: dict[str, str], simulator: Simulator, chance: Score, options: Options
) -> Returns:
    policy, measured_on = frozen_policy(model, files)
    length = (options.episodes, 0) if options.episodes else (EPISODES, EPISODE_STEPS)
    score = measure(simulator, policy, derive_seed(options.seed, "test"), *length)
    return Returns(score, chance, simulator.episode_limit, measured_on)


def check_return(report: Report, options: Options) -> None:
    if options.min_return is not None and report.returns and report.returns.agent.mean < options.min_return:
        report.failures.append(f"the return is {report.returns.agent}, below the {options.min_return:g} asked for")
