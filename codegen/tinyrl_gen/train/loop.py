"""One learner in one simulator: the training loop itself."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tinyrl_gen.envs.experience import Experience, Step
from tinyrl_gen.envs.simulator import RUNNING, Policy, Simulator
from tinyrl_gen.model import Model, Settings
from tinyrl_gen.reference.network import Weights
from tinyrl_gen.runners.agents import Agent, agent_factory, transitions

SAMPLE_EVERY = 256  # steps
AVERAGED_SAMPLES = 16


def play(
    agent: Agent,
    simulator: Simulator,
    steps: list[Step],
    at_least: int,
    seed: int,
    at_most: float = math.inf,
    sample: Callable[[], None] = lambda: None,
) -> list[float]:
    """Learns from whole episodes, and gives their returns.

    It appends to `steps`, so that the caller has them if it is interrupted.
    """
    simulator.returns.clear()
    seen, mask = simulator.reset(seed)
    action = agent.begin(seen, mask)
    while len(steps) < at_most:
        following, following_mask, reward, outcome = simulator.step(action)
        steps.append((seen, mask, action, reward, following, following_mask, outcome))
        action = agent.step(following, following_mask, reward, outcome)
        seen, mask = following, following_mask
        if len(steps) % SAMPLE_EVERY == 0:
            sample()
        if outcome != RUNNING:
            if len(steps) >= at_least and not simulator.playing:
                break
            seen, mask = simulator.reset()
            action = agent.begin(seen, mask)
    return simulator.returns.copy()


class Learning:
    """A model being trained with the host's settings."""

    def __init__(self, model: Model, settings: Settings, seed: int, *, trained: bool = False) -> None:
        self.model, self._make_agent = model, agent_factory(replace(model, settings=settings))
        self.agent, self._settings = self._make_agent(seed, trained), settings
        self._samples = deque[Weights](maxlen=AVERAGED_SAMPLES)

    def take_over(self, experience: Experience) -> None:
        """Learns from an earlier agent's steps, and goes on from there with little exploration."""
        self.agent.learn_from(transitions(self.model, experience))
        self.agent.replay(len(experience.actions))
        self.agent.state["exploration"] = self._settings.exploration_floor

    def sample(self) -> None:
        if not self.model.is_plain_table:
            self._samples.append(self.agent.state["weights"].copy())

    def checkpoint(self) -> Model:
        """Shared weights jitter about a better policy than any one moment's, so it takes their recent mean."""
        samples = self._samples or [self.agent.state["weights"]]
        weights = (np.array(samples, np.int64).sum(axis=0) + len(samples) // 2) // len(samples)
        return replace(self.model, weights=tuple(weights.tolist()))

    def greedy(self, checkpoint: Model) -> Policy:
        player = self._make_agent(0)
        player.state["weights"] = checkpoint.weights
        return player.greedy
