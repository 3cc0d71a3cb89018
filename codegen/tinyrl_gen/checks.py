"""The stages that judge generated C. Each fills in its part of the report, and adds any failure."""

import math

import numpy as np

from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.returns import derive_seed, measure, random_score, rule_policy
from tinyrl_gen.envs.simulator import Policy, Simulator
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Discrete, Model
from tinyrl_gen.model.score import Returns, Score
from tinyrl_gen.options import Options
from tinyrl_gen.report.report import Coverage, Report
from tinyrl_gen.runners.agents import as_firmware, frozen_policy
from tinyrl_gen.saved import Saved
from tinyrl_gen.targets import HOST, TARGETS, Target
from tinyrl_gen.verify.cores import TOO_LARGE, check_cores
from tinyrl_gen.verify.costs import DATA_ALONE, budgeted
from tinyrl_gen.verify.parity import expected_outputs
from tinyrl_gen.verify.script import full_script
from tinyrl_gen.verify.selftest import shipped_c_files
from tinyrl_gen.verify.text import changed_token

DEFAULT_LENGTH = (100, 5000, 300_000)  # the least episodes, the least steps, and the steps that are enough


def check_text(report: Report, model: Model, files: dict[str, str]) -> None:
    found = (changed_token(name, files[name], expected) for name, expected in shipped_c_files(model).items())
    if changes := list(filter(None, found)):
        changes[-1] += ": after an edit or an upgrade, `tinyrl-gen emit` writes the C again"
    report.failures += changes


def check_parity(report: Report, saved: Saved, files: dict[str, str], chosen: Target | None = None) -> None:
    """Also measures the sizes, which come from the same builds."""
    model = saved.model
    script = full_script(model, saved.recording)
    expected = expected_outputs(model, script)
    report.cores = check_cores(model, files, script, expected, report.deployment.target, chosen)
    if chosen and not chosen.measures and report.cores[chosen.name].linked:
        report.warnings.append(f"the sizes on {chosen.name} are from {chosen.tool_prefix}gcc, without --cc or --cflags")
    taken = len(np.unique(expected["action" if model.action_ranges else "policy"], axis=0))
    report.coverage = Coverage(len(script), len(saved.recording), taken, model.actions.count)
    failed = {name: core.parity.detail for name, core in report.builds.items() if core.parity.status == "failed"}
    for detail in dict.fromkeys(failed.values()):
        report.failures.append(f"on {', '.join(name for name in failed if failed[name] == detail)}: {detail}")


def require_checked(report: Report) -> None:
    """A model that is too large for its target has already failed its budget."""
    for name, core in report.cores.items():
        is_target = name == report.deployment.target
        is_required = (is_target and core.parity != TOO_LARGE) or name == HOST.name or (core.compiler and not is_target)
        if is_required and core.parity.status == "not checked":
            report.failures.append(f"{name} was not checked: {core.parity.detail}, or pass --allow-unchecked")


def check_budgets(report: Report, options: Options) -> None:
    """Against the chip's own memory too, where the target is one chip."""
    target = TARGETS[report.deployment.target]
    core = report.cores[target.name]
    size = budgeted(core.linked)
    for what, budget, has in (("flash", options.flash, target.flash), ("RAM", options.ram, target.ram)):
        if not size:
            reason = core.parity.detail or "budgets need a microcontroller as --target"
            report.failures += [f"the {what} budget could not be checked: {reason}"] if budget else []
            continue
        used, at_least = getattr(size, what.lower()), "at least " if DATA_ALONE in core.linked else ""
        takes = f"{report.agent} takes {at_least}{used} B of {what} on {target.name}"
        if has and used > has:
            report.failures.append(f"{takes}, and the core has {has} B: try {_ways_out(report, narrower=True)}")
        elif budget and used > budget:
            ways_out = _ways_out(report, narrower=bool(options.hidden))
            report.failures.append(
                f"{takes}, and the budget is {budget} B: allow --{what.lower()} {used}, or try {ways_out}"
            )


def _ways_out(report: Report, *, narrower: bool) -> str:
    is_network = report.kind in ("dqn", "frozen")
    ways = ["--bits 8"] if is_network and 16 in report.bits and not report.deployment.learner else []
    if report.training and report.training.imported:
        ways += ["`tinyrl-gen fit`, which distils a smaller policy"]
    else:
        ways += ["narrower layers"] if narrower and is_network else []
        ways += ["fewer bins"] if report.observations and not is_network else []
        ways += ["fewer or smaller frames" if report.frames else "another --agent"]
    ways += ["--no-learner"] if report.deployment.learner else []
    return " or ".join(ways)


def fitting_simulator(model: Model, problem: Problem) -> Simulator:
    if not (simulator := problem.simulator):
        raise InputError("a return needs a simulator, and this problem has none: name one with --env")
    simulator.reset(0)
    if isinstance(model.observation, Discrete):
        states = simulator.observation
        fits = isinstance(states, Discrete) and model.observation.first in states and model.observation.last in states
    elif image := model.image:
        fits = simulator.reads_image(image.shape, planar=image.planar)
    else:
        fits = simulator.reads_vector(model.observation.size)
    if model.action_ranges or simulator.box:
        acts = bool(model.action_ranges and simulator.box) and model.actions == simulator.actions
    else:
        acts = model.actions.first in simulator.actions and model.actions.last in simulator.actions
    if not (fits and acts) or (model.runtime_masks and not simulator.masked):
        raise InputError(f"the environment's observations, actions or masks are not those of {model.name}")
    return simulator


def measure_returns(model: Model, files: dict[str, str], problem: Problem, options: Options) -> Returns | None:
    if not (simulator := problem.simulator):
        return None
    policy, measured_on = frozen_policy(model, files)
    with as_firmware(simulator, model):
        own = score(simulator, policy, options)
        rule = problem.rule and score(simulator, rule_policy(simulator, problem.rule), options, own.episodes)
        return Returns(own, random_score(simulator, options.seed), simulator.episode_limit, measured_on, rule)


def score(simulator: Simulator, policy: Policy, options: Options, episodes: int | None = None) -> Score:
    """On the episodes that judge an agent."""
    count = episodes or options.episodes
    return measure(
        simulator, policy, derive_seed(options.seed, "test"), *((count, 0, math.inf) if count else DEFAULT_LENGTH)
    )


def check_return(report: Report, options: Options) -> None:
    if options.min_return is not None and report.returns and report.returns.agent.mean < options.min_return:
        report.failures.append(f"the return is {report.returns.agent}, below the {options.min_return:g} asked for")
