"""What trials leave in the study, as plain data, and what follows from all of it."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from optuna import Study, Trial
from optuna.trial import FrozenTrial
from pydantic import TypeAdapter, ValidationError

from tinyrl_gen.checks import fitting_simulator
from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Model
from tinyrl_gen.model.history import Result, Search
from tinyrl_gen.model.validity import check_model
from tinyrl_gen.search.task import Cost, Task

T = TypeVar("T")

OVERRULED = "overruled"  # the start of a key: others may keep attributes on a shared study too


@dataclass(frozen=True)
class Entry:
    result: Result
    may_win: bool


ENTRY, MODEL = TypeAdapter(Entry), TypeAdapter(Model)


def record(trial: Trial, task: Task, model: Model, result: Result) -> None:
    """In one write, so that no kill can part a result from its model."""
    trial.set_user_attr("entry", asdict(Entry(result, task.admits(model))) | {"model": asdict(model)})


def overrule(study: Study, result: Result) -> None:
    """It was confirmed, and then failed the last check."""
    study.set_user_attr(f"{OVERRULED} {result.trial}", result.trial)


@dataclass(frozen=True)
class Ledger:
    task: Task
    name: str
    trials: list[FrozenTrial]
    overruled: list[Any]  # the numbers of trials

    @classmethod
    def of(cls, task: Task, study: Study) -> "Ledger":
        overruled = [number for key, number in study.user_attrs.items() if key.startswith(OVERRULED)]
        return cls(task, study.study_name, study.get_trials(deepcopy=False), overruled)

    @cached_property
    def entries(self) -> list[Entry]:
        found = (_read(ENTRY, trial.user_attrs["entry"]) for trial in self.trials if "entry" in trial.user_attrs)
        return [
            replace(entry, result=replace(entry.result, confirmed=False))
            if entry.result.trial in self.overruled
            else entry
            for entry in found
        ]

    @cached_property
    def results(self) -> list[Result]:
        """Of the policies that may win, from the cheapest up."""
        results = (entry.result for entry in self.entries if entry.may_win)
        return sorted(results, key=lambda result: (self.task.cost(result), not result.confirmed, -result.score.mean))

    @property
    def confirmed(self) -> list[Result]:
        return [result for result in self.results if result.confirmed]

    @property
    def ended(self) -> int:
        return sum(trial.state.is_finished() for trial in self.trials)

    @property
    def steps(self) -> int:
        return sum(trial.user_attrs.get("steps", 0) for trial in self.trials)

    def is_worth(self, cost: Cost) -> bool:
        """Whether a policy of this size would be the smallest to be confirmed."""
        return all(cost < self.task.cost(result) for result in self.confirmed[:1])

    def is_news(self, cost: Cost, mean: float) -> bool:
        """Whether it would be on the front."""
        return not any(self.task.cost(result) <= cost and result.score.mean >= mean for result in self.results)

    def search(self) -> Search:
        """The front holds what scores more than all that are smaller, and always the smallest that is confirmed."""
        task, front, winner = self.task, list[Result](), self.confirmed[:1]
        for result in self.results:
            if result in winner or all(result.score.mean > smaller.score.mean for smaller in front):
                front.append(result)
        return Search(
            self.name, task.deployment.target, task.min_return, task.flash, task.ram, self.ended, tuple(front)
        )

    def model(self, result: Result) -> Model:
        """Another machine may have written it, so it is checked as a file would be."""
        stored = {trial.number: trial.user_attrs.get("entry", {}) for trial in self.trials}.get(result.trial, {})
        model = replace(_read(MODEL, stored.get("model")), name=self.task.name, deployment=self.task.deployment)
        try:
            check_model(model)
        except ValueError as error:
            raise _damaged(str(error)) from error
        fitting_simulator(model, self.task.problem)
        return model


def _read(adapter: TypeAdapter[T], stored: Any) -> T:
    try:
        return adapter.validate_python(stored)
    except ValidationError as error:
        raise _damaged(error.errors()[0]["msg"]) from error


def _damaged(fault: str) -> InputError:
    return InputError(f"a trial of the stored search is damaged ({fault}): use another --storage or --out")
