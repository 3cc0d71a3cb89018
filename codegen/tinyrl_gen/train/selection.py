"""Chooses the checkpoint to ship, spending few episodes on those that are clearly worse."""

from dataclasses import dataclass, field

from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.envs.simulator import Policy, Simulator
from tinyrl_gen.model import Model
from tinyrl_gen.model.score import Score

RACE_AT = (6, 12, 24, 48, 96, 192, 384)  # episodes


@dataclass(frozen=True)
class Checkpoint:
    model: Model
    policy: Policy
    steps: int
    score: Score
    flawless: bool  # no episode ended early, and every step earned the largest reward known


@dataclass
class Selection:
    """All checkpoints play the same episodes, so their differences are far less noisy than their returns."""

    simulator: Simulator
    seed: int
    random: Score
    chosen: Checkpoint | None = None
    improved_at: int = 0  # the last step at which the return rose by more than noise
    _record: list[float] = field(default_factory=list)  # the returns of the highest scorer
    _milestone: list[float] = field(default_factory=list)  # and those at improved_at

    def consider(self, model: Model, policy: Policy, steps: int, top_reward: float) -> Score:
        # A table's values only get more exact, and newer formats suit better, so those win unless clearly worse.
        is_refitted = self.chosen and self.chosen.model.reward_fraction_bits != model.reward_fraction_bits
        benefit_of_doubt = 3.0 if model.is_plain_table or is_refitted else 0.0
        simulator, returns = self.simulator, list[float]()
        began, terminations = simulator.steps, simulator.terminations
        while not _enough(len(returns), simulator.steps - began):
            returns.append(simulator.play(policy, derive_seed(self.seed, "validation", len(returns))))
            if len(returns) in RACE_AT and self._record:
                gain = _gain(returns, self._record)
                if gain.mean < -(1.5 + benefit_of_doubt) * gain.standard_error:
                    return Score.of(returns)
        score, gain = Score.of(returns), _gain(returns, self._record or returns)
        if gain.mean >= 0:
            self._record = returns
        noise = min(gain.standard_error, 2 * Score.of(self._record).standard_error)  # its own disasters are no excuse
        if gain.mean >= -benefit_of_doubt * noise:
            most = top_reward * (simulator.steps - began)
            flawless = simulator.terminations == terminations and sum(returns) > (1 - 1e-9) * most > 0
            self.chosen = Checkpoint(model, policy, steps, score, flawless and score.beats(self.random))
        progress = _gain(returns, self._milestone or returns)
        worthwhile = 0.02 * min(abs(score.mean - self.random.mean), abs(score.mean))
        if not self._milestone or progress.mean > max(worthwhile, 2 * progress.standard_error):
            self._milestone, self.improved_at = returns, steps
        return score


def _enough(episodes: int, steps: int) -> bool:
    return episodes >= 500 or (episodes >= 50 and steps >= 8000) or (episodes >= 10 and steps >= 40_000)


def _gain(returns: list[float], over: list[float]) -> Score:
    return Score.of([own - other for own, other in zip(returns, over, strict=False)])
