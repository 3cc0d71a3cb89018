"""What the C costs on a core: linked bytes, stack, and cycles."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from tinyrl_gen.fixed import ACTIVATION_ONE, INT16_MAX, RANDOM_MULTIPLIER
from tinyrl_gen.model import Discrete, Model, Network
from tinyrl_gen.model.layout import filled, learner_layout, state_bytes
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.learner import Learner
from tinyrl_gen.reference.network import per_weight
from tinyrl_gen.runners.emulator import Emulator
from tinyrl_gen.targets import Target
from tinyrl_gen.toolchain import objects as tools
from tinyrl_gen.toolchain.timing import Timing
from tinyrl_gen.verify.script import Script, input_layout

TIMED_WORK = 10_000  # weights times steps


@dataclass(frozen=True)
class Footprint:
    """Linked, with libgcc's helpers."""

    flash: int
    ram: int  # state and stack
    stack: int


@dataclass(frozen=True)
class Cycles:
    """Estimates, from the instructions that the emulator ran."""

    instructions: int  # the mean over recorded steps
    mean: int
    worst: int | None = None


def footprints(model: Model, target: Target, objects: list[Path]) -> dict[str, Footprint]:
    """Of programs that call more and more of the C."""
    suffix = "_masked" if model.runtime_masks else ""
    exported = [list(tools.symbols(target, path, "T")) for path in objects]
    framing = [name for name in exported[0] if name.startswith(f"{model.name}_frames_")]
    programs = {"policy": [f"{model.name}_policy{suffix}", *framing]}
    if model.deployment.learner:
        calls = ("init_blank", f"act{suffix}", f"learn{suffix}")
        programs["learning"] = [*(f"{model.name}_{call}" for call in calls), *framing]
        programs["everything"] = [name for names in exported[:2] for name in names]
        programs["everything and store"] = [name for names in exported for name in names]
    elif conversions := [name for name in exported[0] if name.startswith(f"{model.name}_obs_")]:
        programs["policy and conversions"] = programs["policy"] + conversions

    def footprint(program: str, roots: list[str]) -> Footprint:
        state = state_bytes(model, learning=not program.startswith("policy"))
        image, stack = objects[0].with_name("sized.elf"), tools.deepest_stack(objects, roots)
        return Footprint(tools.sections(target, tools.link(target, objects, roots, image)).flash, state + stack, stack)

    return {program: footprint(program, roots) for program, roots in programs.items()}


def budgeted(linked: dict[str, Footprint]) -> Footprint | None:
    """A budget is for every function but the store's, or with no learner, for all that deciding needs."""
    return linked.get("everything") or linked.get("policy and conversions") or linked.get("policy")


def cycles(model: Model, target: Target, image: Path, emulator: Emulator, script: Script) -> dict[str, Cycles]:
    """The first steps of the script start the trained learner and fill its memory; the next are timed."""
    timing, inputs, warmup = Timing(target, image), emulator.place(script.tobytes()), model.settings.lookahead + 1
    emulator.call("run", inputs, emulator.spare_memory(), warmup)
    calls = {"policy": "decide"} | ({"act": "act", "learn": "learn"} if model.deployment.learner else {})
    work = model.function.work * (1 + model.settings.replays)
    steps = range(warmup, min(warmup + max(1 + (work < 10 * TIMED_WORK), min(TIMED_WORK // work, 32)), len(script)))
    traces = [{call: emulator.trace(call, inputs + at * script.itemsize) for call in calls.values()} for at in steps]

    # Each edge between blocks counts as often as any one run took it, which bounds every mixture of those runs.
    worst = {call: Counter[Any]() for call in calls.values()}
    if model.deployment.learner and target.name == model.deployment.target:
        for state, step in _hardest_cases(model):
            for call in ("act", "learn"):
                emulator.write("learner", state.tobytes())
                worst[call] |= emulator.trace(call, emulator.place(step.tobytes()))
                for trace in traces:
                    worst[call] |= trace[call]
    return {
        name: Cycles(
            round(fmean(timing.cost(trace[call]).instructions for trace in traces)),
            round(fmean(timing.cost(trace[call]).cycles for trace in traces)),
            timing.cost(worst[call]).cycles or None,
        )
        for name, call in calls.items()
    }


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
