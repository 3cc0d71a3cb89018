"""What the C costs on a core: linked bytes, stack, and cycles."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import or_
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from tinyrl_gen.emit.kernels import busiest_constants, kernel_of
from tinyrl_gen.fixed import ACTIVATION_ONE, INT16_MAX, RANDOM_MULTIPLIER
from tinyrl_gen.model import Discrete, Model, Network, Table
from tinyrl_gen.model.layout import filled, learner_layout, state_bytes
from tinyrl_gen.model.settings import SLOWEST_RATE_SHIFT
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.learner import Learner
from tinyrl_gen.reference.network import per_weight
from tinyrl_gen.runners.emulator import Emulator
from tinyrl_gen.runners.machine import Machine, run_step
from tinyrl_gen.targets import Target
from tinyrl_gen.toolchain import objects as tools
from tinyrl_gen.toolchain.stack import deepest_stack
from tinyrl_gen.verify.parity import output_layout
from tinyrl_gen.verify.script import Script, input_layout

TIMED_WORK = 10_000  # weights times steps
DATA_ALONE = "data alone"  # the only row of a model that is too large to build


@dataclass(frozen=True)
class Footprint:
    """Linked, with libgcc's helpers."""

    flash: int
    ram: int  # state and stack
    stack: int

    def fits(self, target: Target) -> bool:
        return all(has is None or needs <= has for needs, has in ((self.flash, target.flash), (self.ram, target.ram)))


@dataclass(frozen=True)
class Cycles:
    """Counted by simavr, and on the other cores estimated from the instructions that ran."""

    instructions: int  # the mean over recorded steps
    mean: int
    worst: int | None = None


def footprints(model: Model, target: Target, objects: list[Path]) -> dict[str, Footprint]:
    """Of programs that call more and more of the C."""
    suffix = "_masked" if model.runtime_masks else ""
    functions = [tools.symbols(target, path, "T") for path in objects]
    exported = [[name for name in names if not name.startswith(f"{model.name}_selftest")] for names in functions]
    framing = [name for name in exported[0] if name.startswith(f"{model.name}_frames_")]
    programs = {"policy": [f"{model.name}_policy{suffix}", *framing]}
    if model.deployment.learner:
        calls = ("init_blank", f"act{suffix}", f"learn{suffix}")
        programs["learning"] = [*(f"{model.name}_{call}" for call in calls), *framing]
        programs["everything"] = [name for names in exported[:2] for name in names]
        programs["everything and store"] = [name for names in exported for name in names]
    elif conversions := [name for name in exported[0] if name.startswith(f"{model.name}_obs_")]:
        programs["policy and conversions"] = programs["policy"] + conversions
    if f"{model.name}_selftest" in functions[-1]:
        tested = "everything" if model.deployment.learner else "policy"
        programs[f"{tested} and self-test"] = [*programs[tested], *functions[-1]]

    def footprint(program: str, roots: list[str]) -> Footprint:
        state = state_bytes(model, learning=not program.startswith("policy"))
        image, stack = objects[0].with_name("sized.elf"), deepest_stack(target, objects, roots)
        return Footprint(tools.sections(target, tools.link(target, objects, roots, image)).flash, state + stack, stack)

    return {program: footprint(program, roots) for program, roots in programs.items()}


def data_alone(model: Model) -> Footprint:
    """What any program needs, known without a compiler. Its input and its widest layer must be in RAM too."""
    function, learns = model.frozen or model.function, model.deployment.learner
    constants = 2 * len(model.weights) * (learns or not model.frozen) + (model.frozen.bytes if model.frozen else 0)
    seen = (model.frame_size or model.obs_size) * (1 if model.image else 2) if model.channels else 0
    widest = 0 if isinstance(function, Table) else 2 * max(map(math.prod, function.shapes[1:]))
    return Footprint(constants, state_bytes(model, learning=learns) + seen + widest, widest)


def budgeted(linked: dict[str, Footprint]) -> Footprint | None:
    """A budget is for every function but the store's, or with no learner, for the policy."""
    return linked.get("everything") or linked.get("policy") or linked.get(DATA_ALONE)


def cycles(model: Model, machine: Machine, script: Script, *, with_worst: bool) -> dict[str, Cycles]:
    """The first steps of the script start the trained learner and fill its memory; the next are timed."""
    warmup = model.settings.lookahead + 1
    for step in script[:warmup]:
        run_step(machine, step, output_layout(model).itemsize)
    calls = {"policy": "decide"} | ({"act": "act", "learn": "learn"} if model.deployment.learner else {})
    work = model.function.work * (1 + model.settings.replays)
    timed = script[warmup:][: max(1 + (work < 10 * TIMED_WORK), min(TIMED_WORK // work, 32))]
    traces = [{call: machine.trace(call, machine.lend(step.tobytes())) for call in calls.values()} for step in timed]

    def timing(call: str) -> Cycles:
        usual = [trace[call] for trace in traces]
        costs = [machine.cost(trace) for trace in usual]
        mean = round(fmean(cost.cycles for cost in costs))
        hardest = _hardest_traces(model, machine, call, script[-len(timed) :]) if with_worst else []
        # Each way through the code counts as often as any one run took it, which bounds every mixture of those runs.
        worst = machine.cost(reduce(or_, [*usual, *hardest])).cycles
        is_constant = call == "decide" and worst == mean
        instructions = round(fmean(cost.instructions for cost in costs))
        return Cycles(instructions, mean, worst if with_worst and not is_constant else None)

    return {name: timing(call) for name, call in calls.items()}


def _hardest_traces(model: Model, machine: Machine, call: str, extremes: Script) -> Iterator[Counter[Any]]:
    """A tuned kernel skips the neurons that rest, so it is also timed with constants that let none do so."""
    if call == "decide":
        inputs = _hardest_inputs(model, extremes)
        yield from (machine.trace(call, machine.lend(step.tobytes())) for step in inputs)
        if model.frozen and (kernel := kernel_of(model)) and isinstance(machine, Emulator):
            with machine.replaced(busiest_constants(model.frozen, kernel)):
                yield machine.trace(call, machine.lend(inputs[-1].tobytes()))
        return
    for state, step in _hardest_cases(model):
        machine.write("learner", state.tobytes())
        yield machine.trace(call, machine.lend(step.tobytes()))


def _hardest_inputs(model: Model, extremes: Script) -> Script:
    """The script's extremes, and observations with every element at its least, or at its most."""
    ends = np.repeat(extremes[:1], 2)
    limits = model.observation if isinstance(model.observation, Discrete) else None
    kind = np.iinfo(ends["obs"].dtype)
    ends["obs"][0], ends["obs"][1] = (limits.first, limits.last) if limits else (kind.min, kind.max)
    return np.concatenate([extremes, ends], dtype=extremes.dtype)


def _hardest_cases(model: Model) -> Iterator[tuple[Any, Script]]:
    """Every neuron is active, every weight moves, memory is full, a halving and a copy are due, and the search
    for the best action is the longest. Weights and targets are once ordinary, and once at their limits."""
    function, count = model.function, model.actions.count
    if isinstance(model.observation, Discrete):
        allowed = [mask.bit_count() for mask in model.state_masks] or [0]
        obs: Any = model.observation.first + allowed.index(max(allowed))
    elif model.image:
        obs = np.full(model.obs_size, model.image.pixel.limit)
    else:
        obs = np.full(model.obs_size, ACTIVATION_ONE if isinstance(function, Network) else -INT16_MAX)
    limits = (
        per_weight(function, [layer.limit for layer in function.layers]) if isinstance(function, Network) else 2**14
    )
    for share, sign in ((16, -1), (1, 1)):
        state = Learner(model, 0, trained=True).state
        if share > 1:
            state["rate_shift"] = SLOWEST_RATE_SHIFT  # an AVR shifts one place at a time
        state["flags"] = 0
        if model.settings.halvings:
            state["annealing"] = 1
        weights = np.broadcast_to(limits, function.size) // share - np.arange(function.size)[::-1] % count * (share > 1)
        state["weights"] = model.with_masks_marked(tuple(weights.tolist()))
        best = int(policy.values(model, state["weights"], obs).argmax())
        draw = 0xFFFF0000 | ((best - 1) % count * 2**16 + 2**15) // count
        state["random"], state["exploration"] = (draw - 1) * pow(RANDOM_MULTIPLIER, -1, 2**32) % 2**32, 0xFFFE
        step = {"obs": [obs], "next": [obs], "reward": sign * INT16_MAX, "action": model.actions.first + best}
        if memory := model.settings.memory:
            state["memory"] = filled(learner_layout(model)["memory"].base, **step, allowed=255)
            state["stored"], state["newest"] = memory, memory - 1
        if model.settings.sync_every:
            state["target_weights"], state["since_sync"] = state["weights"], model.settings.sync_every - 1
        inputs = filled(input_layout(model), **step, allowed=255, next_allowed=255)
        yield state, inputs
    if model.settings.longest_hold > 1:
        yield _before_the_longest_hold(model, obs), inputs


def _before_the_longest_hold(model: Model, obs: Any) -> Any:
    learner = Learner(model, 0, trained=True)
    learner.set_exploration(1000)
    while True:
        learner.state["held_steps"] = 0
        before = learner.state.copy()
        learner.act(obs)
        if int(learner.state["held_steps"]) + 1 >= model.settings.longest_hold:
            return before
