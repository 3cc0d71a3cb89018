"""What a search is asked for, and what it knows of the problem before the first trial."""

from dataclasses import dataclass
from functools import cached_property

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.returns import random_score
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.envs.spaces import ImageReader, Sensors
from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import Imported
from tinyrl_gen.model import Deployment, Discrete, Model
from tinyrl_gen.model.history import Result
from tinyrl_gen.options import Kind, Options
from tinyrl_gen.porting.port import port
from tinyrl_gen.targets import HOST, TARGETS
from tinyrl_gen.toolchain.compiler import missing_compiler
from tinyrl_gen.train.budget import within_the_core
from tinyrl_gen.train.survey import explore
from tinyrl_gen.verify.costs import Footprint

USUAL_EPISODES = 200

Cost = tuple[int, int]  # the RAM over its budget, and then the flash


@dataclass(frozen=True, eq=False)
class Task:
    problem: Problem
    simulator: Simulator
    options: Options  # over the problem's own
    min_return: float
    agent: Kind | None  # the only kind that may win. The problem's own choice designs the teacher
    explored: Experience  # at random
    random_return: float
    imported: Model | None  # the teacher, if one was given

    @classmethod
    def of(cls, problem: Problem, asked: Options, imported: Imported | None) -> "Task":
        options = asked.over(problem.options).model_copy(update={"learner": False})
        if not (simulator := problem.simulator):
            raise InputError("fit measures returns, which needs a simulator, and this problem has none: use build")
        if options.min_return is None:
            raise InputError("fit needs the return to reach: give --min-return")
        _check_problem(problem, simulator, asked.agent, options, is_taught=bool(imported))
        _check_target(options)
        explored = explore(simulator, options.seed)
        teacher = port(imported, options.name or problem.name, problem, None, options).model if imported else None
        if teacher and teacher.image:
            raise InputError("fit does not search policies for images: use import")
        random_return = random_score(simulator, options.seed).mean
        return cls(problem, simulator, options, options.min_return, asked.agent, explored, random_return, teacher)

    @property
    def name(self) -> str:
        return self.options.name or self.problem.name

    @property
    def deployment(self) -> Deployment:
        return self.options.deployment(Deployment())

    @property
    def episodes(self) -> int:
        """The winner must hold its return over any run of this many."""
        return self.options.episodes or USUAL_EPISODES

    @property
    def sensors(self) -> Sensors:
        return () if isinstance(self.problem.observation, Discrete) else self.problem.observation

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """Of students. On numbered states there are none, since nothing is smaller than a table's decisions."""
        possible: tuple[Kind, ...] = ("dqn", "table") if self.options.bits == 8 else ("dqn", "table", "tiles")
        possible = () if not self.sensors else possible if self.simulator.box is None else ("dqn",)
        return tuple(kind for kind in possible if self.agent in (None, kind))

    @cached_property
    def flash(self) -> int | None:
        return within_the_core(self.options).flash

    @cached_property
    def ram(self) -> int | None:
        return within_the_core(self.options).ram

    def cost(self, size: Footprint | Result) -> Cost:
        return max(0, size.ram - (self.ram or size.ram)), size.flash

    def fits(self, result: Result) -> bool:
        return self.cost(result) <= (0, self.flash or result.flash)

    def admits(self, model: Model) -> bool:
        """Whether --agent and --bits let it win."""
        kind = "dqn" if model.frozen else model.function.kind
        widths = {layer.bits for layer in model.frozen.layers} if model.frozen else {16}
        has_bits = kind == "table" or self.options.bits in (None, "auto") or widths == {self.options.bits}
        return self.agent in (None, kind) and has_bits


def _check_problem(
    problem: Problem, simulator: Simulator, agent: Kind | None, options: Options, *, is_taught: bool
) -> None:
    is_numbered, is_continuous = isinstance(problem.observation, Discrete), simulator.box is not None
    if isinstance(simulator.reader, ImageReader) or (options.frames or 1) > 1:
        raise InputError("fit does not search policies for images or stacked frames: use build or import")
    if options.goal and not problem.maze:
        raise InputError("--goal is for a maze file")
    if is_continuous and agent not in (None, "dqn"):
        raise InputError("continuous actions need a network: leave out --agent")
    if is_numbered and is_continuous and not is_taught:
        raise InputError("continuous actions on numbered states need a trained model: use fit MODEL --env PROBLEM")
    if is_numbered and not is_continuous and agent not in (None, "table"):
        raise InputError("on numbered states a table's decisions are the smallest policy: leave out --agent")
    options.check_bits(agent)


def _check_target(options: Options) -> None:
    target = TARGETS[options.deployment(Deployment()).target]
    if target is HOST:
        raise InputError("fit compares linked sizes, which need a microcontroller as --target")
    if missing := missing_compiler(target):
        raise InputError(f"fit compares linked sizes, and {missing}")
    if missing := missing_compiler(HOST):
        raise InputError(f"fit plays the C of each candidate, and {missing}")
