"""Tries the device's learner in the simulator before it ships, from trained values and from blank."""

from dataclasses import replace
from statistics import fmean

from tinyrl_gen.envs.experience import Step
from tinyrl_gen.envs.returns import derive_seed, measure
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.model import Model
from tinyrl_gen.model.history import Point, Trial
from tinyrl_gen.model.score import Returns, Score
from tinyrl_gen.model.settings import SLOWEST_RATE_SHIFT
from tinyrl_gen.options import Options
from tinyrl_gen.runners.agents import Agent, agent_factory
from tinyrl_gen.train.loop import play

STEPS, STEPS_UNDER_A_BUDGET = 20_000, 100_000
WORK = 10**9  # weights times steps: a large network gets a shorter trial
POINTS = 20
TOLERATED_LOSS = 0.05  # of the return, or of what training gained over a random policy if that is less


def try_learner(
    model: Model, simulator: Simulator, returns: Returns, options: Options
) -> tuple[Model, dict[str, Trial]]:
    """If going on from trained values spoils them, the model is given smaller steps, and at last starts frozen."""
    steps = min(STEPS_UNDER_A_BUDGET if options.ram else STEPS, 200 * model.function.size + 2000)
    if model.is_bandit:  # its return while learning is the one that counts, and drift makes that vary
        steps = STEPS_UNDER_A_BUDGET
    if model.function.kind == "dqn":
        steps = min(steps, max(1000, WORK // model.function.work))
    make, seed = agent_factory(model), derive_seed(options.seed, "device")
    blank = _trial(make(seed), simulator, steps, seed)
    stake = min(abs(returns.agent.mean - returns.random.mean), abs(returns.agent.mean))
    bearable, settings = replace(returns.agent, mean=returns.agent.mean - TOLERATED_LOSS * stake), model.settings
    while True:
        agent, start = make(seed, trained=True), settings.start(trained=True)
        agent.state["rate_shift"], agent.state["exploration"] = start.rate_shift, start.exploration
        if settings.halvings:
            agent.state["annealing"] = start.halvings * settings.halve_every
        trained = _trial(agent, simulator, steps, seed)
        # Where the world drifts, the final weights suit only its last state, so the return while learning counts.
        spoiled = bearable.beats(trained.final, errors=2) and bearable.beats(trained.online, errors=0)
        slower = min(2, SLOWEST_RATE_SHIFT - start.rate_shift)
        if not (spoiled and slower):
            settings = replace(settings, starts_frozen=spoiled)
            return replace(model, settings=settings), {"trained": trained, "blank": blank}
        settings = replace(settings, trained_slowdown=settings.trained_slowdown + slower)


def _trial(agent: Agent, simulator: Simulator, count: int, seed: int) -> Trial:
    taken, curve, returns = 0, list[Point](), list[float]()
    while taken < count:
        steps: list[Step] = []
        latest = play(agent, simulator, steps, count // POINTS, derive_seed(seed, "trial", taken))
        taken += len(steps)
        curve.append(Point(taken, fmean(latest)))
        returns += latest
    final = measure(simulator, agent.greedy, derive_seed(seed, "final"), episodes=10, steps=2000, enough_steps=20_000)
    return Trial(taken, Score.of(returns[len(returns) // 2 :]), final, tuple(curve))
