"""Picks the way of training that a problem's source of experience allows."""

from typing import Protocol

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.model import Model
from tinyrl_gen.model.history import History, Progress
from tinyrl_gen.options import Options
from tinyrl_gen.train.blank import BlankTrainer
from tinyrl_gen.train.design import check_hidden
from tinyrl_gen.train.logs import LogTrainer
from tinyrl_gen.train.mazes import MazeTrainer
from tinyrl_gen.train.online import OnlineTrainer


class Trainer(Protocol):
    """`model` and `history` give what has been learned so far: before `run`, and after it was interrupted too."""

    experience: Experience  # the latest, to check parity on

    def run(self, progress: Progress) -> list[str]:
        """Returns the reasons for which the result should not be shipped."""

    def model(self) -> Model: ...

    def history(self) -> History: ...


def trainer_for(problem: Problem, options: Options) -> Trainer:
    check_hidden(problem, options)
    if problem.log:
        return LogTrainer(problem, problem.log, options)
    if not problem.simulator:
        return BlankTrainer(problem, options)
    if problem.maze and options.agent in (None, "table") and options.discount == 1 and options.steps is None:
        return MazeTrainer(problem, problem.simulator, options)
    return OnlineTrainer(problem, problem.simulator, options)
