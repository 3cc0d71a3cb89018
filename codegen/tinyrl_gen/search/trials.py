"""One trial: it trains a teacher if one is wanted, and otherwise a student that is smaller than the best so far."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
from optuna import Trial, TrialPruned
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.experience import Experience, rollout
from tinyrl_gen.envs.returns import derive_seed, measure
from tinyrl_gen.model import Model
from tinyrl_gen.model.history import Result
from tinyrl_gen.real import Floats
from tinyrl_gen.runners.agents import frozen_policy
from tinyrl_gen.search import shapes
from tinyrl_gen.search.confidence import prospect
from tinyrl_gen.search.distilling import ROUND_STEPS, distilled
from tinyrl_gen.search.evolving import MOST_PARAMETERS, evolved
from tinyrl_gen.search.judging import expected_cost, judged, linked
from tinyrl_gen.search.ledger import Ledger, record
from tinyrl_gen.search.shapes import Shape
from tinyrl_gen.search.students import Student, student_of
from tinyrl_gen.search.task import Cost, Task
from tinyrl_gen.search.teachers import trained_teacher

MOST_TEACHERS = 4
TEACHING_SHARE = 0.4  # of the time, for one teacher; twice that where there are no students
RECENT = 8  # trials
PATIENCE = 150  # trials since the smallest was confirmed
DAGGER_ROUNDS, MOST_ROUNDS = 6, 80
STALE_ROUNDS = 8  # a student stops after this many more than twice those that it took to be at its best
UNBOUNDED = 2**31  # bytes
GLANCE = (10, 2500, 10_000)  # the least episodes, the least steps, and the steps that are enough


def reason_to_stop(ledger: Ledger) -> str | None:
    task, winner = ledger.task, next(iter(ledger.confirmed), None)
    if winner and not _open_kinds(ledger):
        return "nothing smaller is possible"
    if winner and ledger.ended - winner.trial > PATIENCE:
        return f"{PATIENCE} more trials found nothing smaller"
    return "no more teachers are worth training" if not task.kinds and not _lacks_a_teacher(ledger) else None


def run_trial(task: Task, seconds: float, trial: Trial) -> float:
    """The flash of a confirmed policy. Any other trial counts as pruned."""
    seed, began = derive_seed(task.options.seed, "trial", trial.number), task.simulator.steps
    # No two processes may draw alike. Every other trial is at random, or one early success would take them all.
    trial.study.sampler = RandomSampler(seed) if trial.number % 2 else TPESampler(seed=seed, multivariate=False)
    ledger = Ledger.of(task, trial.study)
    trial.set_user_attr("teaches", teaches := _should_teach(ledger, trial.number))
    run = _Run(task, trial, seed)
    result = run.teacher(TEACHING_SHARE * seconds * (1 if task.kinds else 2)) if teaches else run.student(ledger)
    trial.set_user_attr("steps", task.simulator.steps - began)
    if not (result and result.confirmed):
        raise TrialPruned
    return result.flash


def _lacks_a_teacher(ledger: Ledger) -> bool:
    task, taught = ledger.task, sum(_has_taught(trial) for trial in ledger.trials)
    if task.imported:
        return not taught
    is_good = any(entry.result.confirmed for entry in ledger.entries)
    return task.simulator.box is None and taught < MOST_TEACHERS and not is_good


def _has_taught(trial: FrozenTrial) -> bool:
    return bool(trial.user_attrs.get("teaches")) and "entry" in trial.user_attrs


def _should_teach(ledger: Ledger, number: int) -> bool:
    """One at a time. A recent trial that has not yet said what it does may be about to."""
    earlier = (trial for trial in ledger.trials if trial.number < number and trial.state == TrialState.RUNNING)
    is_taken = any(trial.user_attrs.get("teaches", number - trial.number <= RECENT) for trial in earlier)
    return not ledger.task.kinds or (_lacks_a_teacher(ledger) and not is_taken)


def _open_kinds(ledger: Ledger) -> list[Shape]:
    """The smallest shape of each kind that could still win."""
    least = (shapes.smallest(ledger.task, kind) for kind in ledger.task.kinds)
    return [shape for shape in least if ledger.is_worth(expected_cost(ledger.task, shape))]


@lru_cache(maxsize=4)
def _shown(task: Task, teacher: Model) -> Experience:
    policy, _ = frozen_policy(teacher, c_files(teacher))
    return rollout(task.simulator, policy, 2 * ROUND_STEPS, derive_seed(task.options.seed, "shown"))


@dataclass(frozen=True, eq=False)
class _Round:
    turn: int
    parameters: Floats
    mean: float
    prospect: float


def _best(rounds: list[_Round]) -> _Round:
    return max(rounds, key=lambda each: each.prospect)


@dataclass(frozen=True)
class _Run:
    task: Task
    trial: Trial
    seed: int

    def teacher(self, seconds: float) -> Result:
        model = self.task.imported or trained_teacher(self.task, self.seed, seconds)
        result = judged(self.task, model, linked(model), self.trial.number, self.seed)
        record(self.trial, self.task, model, result)
        return result

    def student(self, ledger: Ledger) -> Result | None:
        if not (shape := self._shape(ledger)):
            return None
        task, teacher = self.task, self._chosen_teacher(ledger)
        student = student_of(task, shape, (_shown(task, teacher) if teacher else task.explored).seen)
        cost, result = expected_cost(task, shape), None
        rounds, next_try = list[_Round](), 0
        for turn, parameters in enumerate(islice(self._rounds(student, teacher, rounds), MOST_ROUNDS), 1):
            score = measure(task.simulator, student.policy(parameters), derive_seed(self.seed, "glance", turn), *GLANCE)
            rounds.append(_Round(turn, parameters, score.mean, hope := prospect(task, score)))
            if hope >= task.min_return and turn >= next_try:
                result, next_try = self._tried(student, parameters, turn, result), turn + 1 + turn // 4
            self.trial.report(-hope, turn)
            ledger = Ledger.of(task, self.trial.study)
            is_stale = turn > STALE_ROUNDS + 2 * _best(rounds).turn
            if (result and result.confirmed) or not ledger.is_worth(cost) or is_stale or self.trial.should_prune():
                break
        is_news = not result and ledger.is_news(cost, _best(rounds).mean)
        return self._tried(student, _best(rounds).parameters, 0, None) if is_news else result

    def _shape(self, ledger: Ledger) -> Shape | None:
        """The first students are the smallest of each kind. A suggestion too large to win is shrunk."""
        task, least = self.task, _open_kinds(ledger)
        earlier = sum(t.number < self.trial.number and not t.user_attrs.get("teaches") for t in ledger.trials)
        if not least or earlier < min(2, len(least)):
            return least[earlier] if least else None
        kind = self.trial.suggest_categorical("kind", task.kinds)
        shape = next((shape for shape in least if shape.kind == kind), least[self.trial.number % len(least)])
        options = list(shapes.shrinking(task, shapes.suggested(self.trial, task, shape.kind)))
        bound = self._bound(ledger, shape)
        return [*options, shape][bisect_left(options, True, key=lambda option: expected_cost(task, option) < bound)]

    def _bound(self, ledger: Ledger, least: Shape) -> Cost:
        """Some way below the smallest so far, so that the search does not creep, and at times within the budget."""
        task, floor = self.task, expected_cost(self.task, least)[1]
        excess, flash = task.cost(ledger.confirmed[0]) if ledger.confirmed else (UNBOUNDED, UNBOUNDED)
        flash = floor + round((flash - floor) * self.trial.suggest_float("share", 0.25, 1))
        if (excess or flash > (task.flash or flash)) and self.trial.suggest_int("within budget", 0, 1):
            return 0, (task.flash or UNBOUNDED) + 1
        return excess, flash

    def _chosen_teacher(self, ledger: Ledger) -> Model | None:
        """The best policy known, or the smallest that is confirmed, which may be easier to imitate."""
        results = [entry.result for entry in ledger.entries if entry.result.score.mean > self.task.random_return]
        if not results:
            return None
        best = max(results, key=lambda result: result.assured)
        choice = self.trial.suggest_categorical("teacher", ["best", "smallest", "none"])
        if choice == "none":
            return None
        return ledger.model(next(iter(ledger.confirmed), best) if choice == "smallest" else best)

    def _rounds(self, student: Student, teacher: Model | None, so_far: list[_Round]) -> Iterator[Floats]:
        """Distillation, and from the best of that, direct search, unless the student is too large for it."""
        task, draws = self.task, np.random.default_rng(self.seed)
        start, spread = student.start(draws), 1.0
        is_small = len(start) <= MOST_PARAMETERS
        if teacher:
            softness = self.trial.suggest_float("softness", 0.02, 0.5, log=True)
            lessons = distilled(task, student, teacher, _shown(task, teacher), softness, draws)
            yield from islice(lessons, DAGGER_ROUNDS if is_small else None)
            start, spread = _best(so_far).parameters, self.trial.suggest_float("spread", 0.04, 0.5, log=True)
        yield from evolved(task.simulator, student, start, spread, draws) if is_small else [start]

    def _tried(self, student: Student, parameters: Floats, turn: int, before: Result | None) -> Result:
        """Rounds it, measures its C, and records it unless the trial has done better."""
        task, seed = self.task, derive_seed(self.seed, "try", turn)
        seen = rollout(task.simulator, student.policy(parameters), ROUND_STEPS, seed).seen
        model = student.model(parameters, np.concatenate([seen, task.explored.seen[::100]]))
        result = judged(task, model, linked(model), self.trial.number, seed)
        if before and not result.confirmed and before.assured >= result.assured:
            return before
        record(self.trial, task, model, result)
        return result
