"""Q-learning: acting, remembering, and making targets."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tinyrl_gen.fixed import DISCOUNT_BITS, MASTER_BITS
from tinyrl_gen.model import Model, Network, Outcome
from tinyrl_gen.model.layout import learner_layout
from tinyrl_gen.reference import optimizers, policy
from tinyrl_gen.reference.conversions import Ints
from tinyrl_gen.reference.network import per_weight
from tinyrl_gen.reference.optimizers import State, draw


class Learner:
    """The twin of NAME_learner.c. Its `state` holds the same bytes as the C struct."""

    def __init__(self, model: Model, seed: int, *, trained: bool) -> None:
        self.model, self.settings = model, model.settings
        self.state: State = np.zeros((), learner_layout(model))
        state = self.state
        state["random"] = seed
        state["exploration"] = self.settings.exploration_floor if trained else 2**16 - 1
        state["weights"] = model.weights if trained else self._blank_weights()
        if self.settings.replay:
            state["master"] = state["weights"].astype(np.int32) << MASTER_BITS
            if isinstance(model.function, Network):
                state["target_weights"] = state["weights"]
                state["peak"] = optimizers.PEAK_FLOOR
                state["rate_shift"] = self.settings.rate_shift

    def values(self, observation: ArrayLike, mask: ArrayLike | None = None) -> Ints:
        return policy.values(self.model, self.state["weights"], observation, mask)

    def greedy(self, observation: ArrayLike, mask: ArrayLike | None = None) -> int:
        return policy.greedy(self.model, self.state["weights"], observation, mask)

    def act(self, observation: ArrayLike, mask: ArrayLike | None = None) -> int:
        if not policy.is_valid(self.model, observation):
            return self.model.actions.first
        return self.model.actions.first + self._choose(self.values(observation, mask).tolist())

    def learn(
        self,
        observation: ArrayLike,
        action: int,
        reward: int,
        following: ArrayLike,
        outcome: int,
        mask: ArrayLike | None = None,
    ) -> None:
        model, state, replay = self.model, self.state, self.settings.replay
        if not (policy.is_valid(model, observation) and policy.is_valid(model, following) and action in model.actions):
            return None
        if model.state_masks and self.values(observation)[action - model.actions.first] == model.forbidden:
            return None
        if self.settings.longest_hold > 1 and outcome != Outcome.RUNNING:
            state["held_steps"] = 0
        step = {"obs": observation, "next": following, "reward": reward, "action": action, "outcome": outcome}
        if model.runtime_masks:
            step["allowed"] = np.asarray(mask)
        if not self.settings.memory:
            return self._learn_from([step])
        self._remember(step)
        if replay:
            self._replay()
        elif state["stored"] >= self.settings.lookahead:
            self._learn_from(self._chain(int(state["newest"]) - self.settings.lookahead + 1))
        return None

    def _blank_weights(self) -> ArrayLike:
        function = self.model.function
        if isinstance(function, Network):
            shifts = per_weight(function, function.blank_shifts)
            return [(draw(self.state, 16) - 2**15) >> shift for shift in shifts.tolist()]
        return np.array(self.model.with_masks_marked((0,) * function.size))

    def _choose(self, values: list[int]) -> int:
        state, settings = self.state, self.settings
        holds = settings.longest_hold > 1
        if holds and state["held_steps"] and values[state["held_action"]] != self.model.forbidden:
            state["held_steps"] -= 1
            return int(state["held_action"])
        chance, start = divmod(draw(state, 32), 2**16)
        explore = chance < state["exploration"]
        if int(state["exploration"]) - settings.exploration_decay >= settings.exploration_floor:
            state["exploration"] -= settings.exploration_decay
        good_enough = self.model.forbidden + 1 if explore else max(values)
        start = start * len(values) >> 16
        order = ((start - back) % len(values) for back in range(len(values)))
        choice = next(action for action in order if values[action] >= good_enough)
        if holds:
            hold = 1
            while explore and hold < settings.longest_hold and draw(state, 1):
                hold *= 2
            state["held_steps"], state["held_action"] = hold - 1, choice
        return choice

    def _remember(self, step: dict[str, Any]) -> None:
        state, size = self.state, self.settings.memory
        state["newest"] = (int(state["newest"]) + 1) % size if state["stored"] else 0
        state["stored"] = min(int(state["stored"]) + 1, size)
        for field, value in step.items():
            state["memory"][field][state["newest"]] = value

    def _chain(self, first: int) -> list[Any]:
        """The transitions from `first` on whose rewards make its target."""
        chain = []
        for position in range(first, first + self.settings.lookahead):
            slot = position % self.settings.memory
            chain.append(self.state["memory"][slot])
            if chain[-1]["outcome"] != Outcome.RUNNING or slot == self.state["newest"]:
                break
        return chain

    def _target(self, chain: list[Any], following: int) -> int:
        function = self.model.function
        target = following << function.target_shift - function.value_shift
        if chain[-1]["outcome"] == Outcome.TERMINATED:
            target = 0
        for step in reversed(chain):
            target = (int(step["reward"]) << function.target_shift) + (target * self.model.discount >> DISCOUNT_BITS)
        return target

    def _learn_from(self, chain: list[Any]) -> None:
        model, step, end = self.model, chain[0], chain[-1]
        following = self.values(end["next"], end["allowed"] if model.runtime_masks else None)
        target = self._target(chain, int(following.max()))
        if isinstance(model.function, Network):
            observation, action = np.asarray([step["obs"]], np.int64), int(step["action"]) - model.actions.first
            optimizers.sgd(model, model.function, self.state, observation, action, target)
        elif self.settings.replay:
            optimizers.average_cell(self.state, self._cell(step), target)
        else:
            optimizers.step_cell(model, self.state, self._cell(step), target)

    def _cell(self, step: Any) -> int:
        row = int(policy.rows(self.model, np.asarray([step["obs"]], np.int64))[0])
        return row * self.model.actions.count + int(step["action"]) - self.model.actions.first

    def _sample(self) -> list[Any]:
        return self._chain(draw(self.state, 32) * int(self.state["stored"]) >> 32)

    def _replay(self) -> None:
        state, replay, function = self.state, self.settings.replay, self.model.function
        assert replay
        newest = self._chain(int(state["newest"]))
        if not isinstance(function, Network):
            cell = self._cell(newest[0])
            state["visits"][cell] = min(state["visits"][cell] + 1, replay.capacity)
        if state["stored"] < replay.warmup:
            return
        state["since_update"] = (state["since_update"] + 1) % replay.update_every
        if state["since_update"]:
            return
        if isinstance(function, Network):
            self._learn_from_batch(function, [self._sample() for _ in range(replay.batch)])
        else:
            for chain in [newest, *(self._sample() for _ in range(replay.batch - 1))]:
                self._learn_from(chain)

    def _learn_from_batch(self, network: Network, chains: list[list[Any]]) -> None:
        model, state, replay = self.model, self.state, self.settings.replay
        assert replay
        steps, ends = (np.array([chain[at] for chain in chains]) for at in (0, -1))
        following = policy.evaluate(model, state["target_weights"], ends["next"].astype(np.int64))
        ranked = policy.evaluate(model, state["weights"], ends["next"].astype(np.int64)) if replay.double else following
        if model.runtime_masks:
            ranked = policy.forbid(model, ranked, ends["allowed"])
        best = following[np.arange(replay.batch), ranked.argmax(axis=1)].tolist()
        targets = np.array([self._target(chain, value) for chain, value in zip(chains, best, strict=True)])
        actions = steps["action"].astype(np.int64) - model.actions.first
        optimizers.adamax(model, network, state, steps["obs"].astype(np.int64), actions, targets)
        state["since_sync"] = (state["since_sync"] + 1) % replay.sync_every
        if not state["since_sync"]:
            state["target_weights"] = state["weights"]
