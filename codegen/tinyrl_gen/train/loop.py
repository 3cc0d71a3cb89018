"""One learner in one simulator: the training loop itself."""

from dataclasses import replace

import numpy as np

from tinyrl_gen.envs.experience import Step
from tinyrl_gen.envs.simulator import RUNNING, Policy, Simulator
from tinyrl_gen.model import Model, Network
from tinyrl_gen.reference.network import Weights
from tinyrl_gen.runners.agents import agent_factory

AVERAGED_STEPS = 4096
AVERAGE_EVERY = 256


class Learning:
    def __init__(self, model: Model, simulator: Simulator, seed: int) -> None:
        self._make_agent = agent_factory(model)
        self.model, self._simulator = model, simulator
        self._agent = self._make_agent(seed)
        self._recent = list[Weights]()

    def play(self, steps: list[Step], at_least: int, at_most: float, seed: int) -> None:
        """Learns from whole episodes, appending to `steps`, so that the caller has them if it is interrupted."""
        simulator, agent, record = self._simulator, self._agent, steps.append
        self._recent = []
        seen, mask = simulator.reset(seed)
        action = agent.begin(seen, mask)
        while len(steps) < at_most:
            following, following_mask, reward, outcome = simulator.step(action)
            record((seen, mask, action, reward, following, following_mask, outcome))
            action = agent.step(following, following_mask, reward, outcome)
            seen, mask = following, following_mask
            if len(steps) % AVERAGE_EVERY == 0:
                self._recent.append(agent.state["weights"].copy())
                del self._recent[: -AVERAGED_STEPS // AVERAGE_EVERY]
            if outcome != RUNNING:
                if len(steps) >= at_least:
                    break
                seen, mask = simulator.reset()
                action = agent.begin(seen, mask)

    def checkpoint(self) -> Model:
        """A network's weights jitter about a better policy than any one of them is, so it takes their mean."""
        weights = self._agent.state["weights"]
        if isinstance(self.model.function, Network) and self._recent:
            weights = (np.sum(self._recent, axis=0, dtype=np.int64) + len(self._recent) // 2) // len(self._recent)
        return replace(self.model, weights=tuple(weights.tolist()))

    def greedy(self, checkpoint: Model) -> Policy:
        player = self._make_agent(0)
        player.state["weights"] = checkpoint.weights
        return player.greedy
