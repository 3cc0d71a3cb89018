"""Changes the world under a frozen policy and a learner, both as generated C, and draws docs/pictures/recovery.png."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tinyrl_gen
from matplotlib.figure import Figure
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.envs.rooms import MOVE_LIMIT, SixRooms
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.report.plots.style import BLUE, GREY, ORANGE
from tinyrl_gen.runners.agents import agent_factory, frozen_policy
from tinyrl_gen.train.loop import play

PICTURE = Path(__file__).parents[1] / "docs" / "pictures" / "recovery.png"
DEVICES = 100


class ClosedDoor(SixRooms):
    """The door from room 1 to the outside still looks like a way out, but whoever tries it stays put."""

    def step(self, action):
        return (1, 0.0, False, False, {}) if (self.room, action) == (1, 5) else super().step(action)


def closed_door():
    return Simulator(ClosedDoor(), MOVE_LIMIT)


def leaky_room():
    simulator = open_problem("thermostat").simulator
    simulator.env.leak *= 2
    return simulator


@dataclass(frozen=True)
class Change:
    title: str
    episode: str
    measure: str
    changed_world: Callable[[], Simulator]
    before: int  # episodes
    after: int


CHANGES = {
    "maze": Change("A door closes", "Episodes", "Share that get out", closed_door, 10, 40),
    "thermostat": Change("The room loses heat twice as fast", "Days", "Return of a day", leaky_room, 20, 100),
}


def lives(problem, model, devices):
    """The returns of the frozen policy and of the learner: a row for each device, and a column for each episode."""
    change = CHANGES[problem]
    worlds = [open_problem(problem).simulator] * change.before + [change.changed_world()] * change.after
    policy, make = frozen_policy(model, c_files(model))[0], agent_factory(model)
    frozen, learning = np.zeros((2, devices, len(worlds)))
    for device in range(devices):
        agent = make(device, trained=True)
        for episode, world in enumerate(worlds):
            seed = derive_seed(device, "life", episode)
            (learning[device, episode],) = play(agent, world, [], 1, seed)
            frozen[device, episode] = world.play(policy, seed)
    return frozen, learning


def phases(problem, returns):
    """The mean return before the change, and in the last quarter of the time after it."""
    change = CHANGES[problem]
    return returns[:, : change.before].mean(), returns[:, -change.after // 4 :].mean()


def main():
    figure = Figure(figsize=(8, 3), layout="constrained")
    for axes, (problem, change) in zip(figure.subplots(1, 2), CHANGES.items(), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            model = tinyrl_gen.build(problem, out=Path(folder, problem)).saved.model
        axes.axvline(0, color=GREY, linestyle=":")
        curves = zip(lives(problem, model, DEVICES), ("Frozen policy", "Learner"), (ORANGE, BLUE), strict=True)
        for returns, label, colour in curves:
            (before, end), means = phases(problem, returns), returns.mean(axis=0)
            print(f"{problem}, {label}: {before:.3g} before, {means[change.before]:.3g} at first, {end:.3g} at the end")
            axes.plot(range(-change.before, change.after), means, color=colour, label=label)
        axes.set(title=change.title, xlabel=f"{change.episode} since the change", ylabel=change.measure)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
