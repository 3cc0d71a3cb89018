"""Q-learning: acting, and making targets."""

import numpy as np
from numpy.typing import ArrayLike

from tinyrl_gen.fixed import DISCOUNT_BITS, MASTER_BITS
from tinyrl_gen.model import Model, Network, Outcome, Table
from tinyrl_gen.model.layout import FIXED_EXPLORATION, FROZEN, learner_layout
from tinyrl_gen.model.settings import SLOWEST_RATE_SHIFT, WARMUP
from tinyrl_gen.reference import optimizers, policy
from tinyrl_gen.reference.conversions import Ints
from tinyrl_gen.reference.memory import Memory, Transition
from tinyrl_gen.reference.network import per_weight
from tinyrl_gen.reference.optimizers import State, draw


class Learner:
    """The twin of NAME_learner.c. Its `state` holds the same bytes as the C struct."""

    def __init__(self, model: Model, seed: int, *, trained: bool) -> None:
        self.model, self.settings = model, model.settings
        self.state: State = np.zeros((), learner_layout(model))
        self.memory = Memory(model, self.state)
        state, start = self.state, self.settings.start(trained=trained)
        state["random"], state["exploration"], state["rate_shift"] = seed, start.exploration, start.rate_shift
        state["flags"] = FROZEN if trained and self.settings.starts_frozen else 0
        if self.settings.halvings:
            state["annealing"] = start.halvings * self.settings.halve_every
        state["weights"] = model.weights if trained else self._blank_weights()
        if self.settings.sync_every:
            state["target_weights"] = state["weights"]
        if self.settings.wide and isinstance(model.learned, Network):
            state["master"], state["peak"] = state["weights"].astype(np.int32) << MASTER_BITS, optimizers.PEAK_FLOOR
        elif self.settings.wide:
            state["master"] = state["weights"].astype(np.int32) << model.learned.target_shift

    def set_exploration(self, thousandths: int) -> None:
        self.state["exploration"] = min(thousandths, 1000) * 67108 >> 10
        self.state["flags"] |= FIXED_EXPLORATION

    def set_learning_rate(self, shift: int) -> None:
        self.state["rate_shift"] = min(shift, SLOWEST_RATE_SHIFT)
        if self.settings.halvings:
            self.state["annealing"] = 0

    def freeze(self, frozen: bool) -> None:
        state = self.state
        state["flags"] = int(state["flags"]) & ~FROZEN | FROZEN * frozen
        if frozen and self.settings.memory and state["memory"]["outcome"][state["newest"]] == Outcome.RUNNING:
            state["memory"]["outcome"][state["newest"]] = Outcome.TRUNCATED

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
        model, state = self.model, self.state
        in_range = policy.is_valid(model, observation) and policy.is_valid(model, following) and action in model.actions
        if self.settings.longest_hold > 1 and outcome != Outcome.RUNNING:
            state["held_steps"] = 0
        if not in_range or state["flags"] & FROZEN:
            return
        if model.state_masks and self.values(observation)[action - model.actions.first] == model.forbidden:
            return
        if self.settings.halvings and state["annealing"]:
            self._anneal()
        step = {"obs": observation, "next": following, "reward": reward, "action": action, "outcome": outcome}
        if model.runtime_masks:
            step["allowed"] = np.asarray(mask)
        if not self.settings.memory:
            self._learn_from([step])
            return
        self.memory.remember(step)
        if self.settings.wide and isinstance(model.learned, Table):
            self._count_visit(model.learned, step)
        if self.settings.update_every == 1 or self._count("since_update", self.settings.update_every):
            self.replay()

    def replay(self) -> None:
        """One update from memory."""
        state, settings, function = self.state, self.settings, self.model.learned
        if settings.wide and isinstance(function, Network):
            if state["stored"] < min(WARMUP, settings.memory):
                return
            self._learn_from_batch(function, [self.memory.sample() for _ in range(settings.replays)])
        else:
            if state["stored"] < settings.lookahead:
                return
            self._learn_from(self.memory.chain(int(state["newest"]) - settings.lookahead + 1))
            for _ in range(settings.replays):
                self._learn_from(self.memory.sample())
        if settings.sync_every and self._count("since_sync", settings.sync_every):
            state["target_weights"] = state["weights"]

    def _anneal(self) -> None:
        state = self.state
        state["annealing"] -= 1
        if state["annealing"] % self.settings.halve_every == 0:
            state["rate_shift"] += 1
            if not state["flags"] & FIXED_EXPLORATION:
                state["exploration"] //= 2

    def _count(self, counter: str, period: int) -> bool:
        self.state[counter] = (int(self.state[counter]) + 1) % period
        return not self.state[counter]

    def _blank_weights(self) -> ArrayLike:
        function = self.model.learned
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
        above_floor = int(state["exploration"]) - settings.exploration_decay >= settings.exploration_floor
        if above_floor and not state["flags"] & FIXED_EXPLORATION:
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

    def _count_visit(self, table: Table, step: Transition) -> None:
        visits, cells = self.state["visits"], self._cells(table, step)
        visits[cells] = np.minimum(visits[cells] + 1, 1 << int(self.state["rate_shift"]))

    def _target(self, chain: list[Transition], following: int) -> int:
        function = self.model.learned
        target = following << function.target_shift - function.value_shift
        if chain[-1]["outcome"] == Outcome.TERMINATED:
            target = 0
        for step in reversed(chain):
            target = (int(step["reward"]) << function.target_shift) + (target * self.model.discount >> DISCOUNT_BITS)
        return target

    def _following(self, ends: list[Transition]) -> Ints:
        """What the best allowed action is worth after each of these transitions."""
        model = self.model
        weights = self.state["target_weights" if self.settings.sync_every else "weights"]
        values = policy.evaluate(model, weights, np.array([end["next"] for end in ends], np.int64))
        if model.runtime_masks:
            values = policy.forbid(model, values, [end["allowed"] for end in ends])
        best: Ints = values.max(axis=1)
        return best

    def _learn_from(self, chain: list[Transition]) -> None:
        model, function, step = self.model, self.model.learned, chain[0]
        target = self._target(chain, int(self._following(chain[-1:])[0]))
        if isinstance(function, Network):
            observation, action = np.asarray([step["obs"]], np.int64), int(step["action"]) - model.actions.first
            optimizers.sgd(model, function, self.state, observation, action, target)
        else:
            optimizer = optimizers.average_cells if self.settings.wide else optimizers.step_cells
            optimizer(function, self.state, self._cells(function, step), target)

    def _learn_from_batch(self, network: Network, chains: list[list[Transition]]) -> None:
        following = self._following([chain[-1] for chain in chains]).tolist()
        targets = np.array([self._target(chain, value) for chain, value in zip(chains, following, strict=True)])
        observations, actions = (np.array([chain[0][key] for chain in chains], np.int64) for key in ("obs", "action"))
        optimizers.adamax(self.model, network, self.state, observations, actions - self.model.actions.first, targets)

    def _cells(self, table: Table, step: Transition) -> list[int]:
        rows = policy.rows(self.model, table, np.asarray([step["obs"]], np.int64))[0].tolist()
        return [row * table.actions + int(step["action"]) - self.model.actions.first for row in rows]
