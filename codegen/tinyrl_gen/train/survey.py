"""What experience shows of a problem's scales. Every default is derived from this."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tinyrl_gen.envs.experience import Experience, random_policy, rollout
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.envs.simulator import TERMINATED, Simulator
from tinyrl_gen.model import Discrete

SURVEY_STEPS = 10_000
SURVEY_HOLD = 64
SHORTEST_LIMIT = 1000
ENDLESS = 100_000  # steps of an episode, after which it is taken never to end
WIDEST_SPREAD = 2048  # of a reward that ends an episode over those that do not


@dataclass(frozen=True)
class Survey:
    low: tuple[float, ...]  # of each element of a vector observation, outliers aside
    high: tuple[float, ...]
    largest_reward: float  # in magnitude
    largest_repeating: float  # the same, of the steps that do not terminate, and so can come again
    top_reward: float
    best_reward: float  # of those steps
    good_reward: float  # a tenth of those steps earn more
    mean_reward: float
    terminates: bool
    sparse: bool  # nearly every step has the same reward and outcome
    deterministic: bool  # in discrete states, an action always had the same result
    episode_limit: int

    @classmethod
    def of(cls, experience: Experience, episode_limit: int) -> "Survey":
        low, high = (), ()
        if experience.seen.ndim > 1 and experience.seen.dtype != np.uint8:
            low, high = np.quantile(experience.following, [0.002, 0.998], axis=0, method="nearest").tolist()
        repeating = experience.rewards[experience.outcomes != TERMINATED]
        repeating = repeating if repeating.size else np.zeros(1)
        return cls(
            tuple(low),
            tuple(high),
            largest_reward=float(abs(experience.rewards).max()),
            largest_repeating=float(abs(repeating).max()),
            top_reward=float(experience.rewards.max()),
            best_reward=float(repeating.max()),
            good_reward=float(np.quantile(repeating, 0.9, method="nearest")),
            mean_reward=math.fsum(repeating.tolist()) / repeating.size,
            terminates=TERMINATED in experience.outcomes,
            sparse=np.unique(repeating, return_counts=True)[1].max() > 0.99 * len(experience.rewards),
            deterministic=experience.seen.ndim == 1 and _is_deterministic(experience),
            episode_limit=episode_limit,
        )

    @classmethod
    def declared(cls, problem: Problem) -> "Survey":
        """With no experience, the declared ranges stand for it."""
        assert problem.reward_range
        sensors = () if isinstance(problem.observation, Discrete) else problem.observation
        low, high = problem.reward_range
        largest = max(-low, high)
        return cls(
            low=tuple(sensor.low for sensor in sensors),
            high=tuple(sensor.high for sensor in sensors),
            largest_reward=largest,
            largest_repeating=largest,
            top_reward=high,
            best_reward=high,
            good_reward=high,
            mean_reward=low,
            terminates=False,
            sparse=False,
            deterministic=False,
            episode_limit=SHORTEST_LIMIT,
        )

    def with_declared_rewards(self, problem: Problem) -> "Survey":
        """The device may meet any of them, whether or not the simulator did."""
        declared = max(map(abs, problem.reward_range or (0,)))
        largest, repeating = max(self.largest_reward, declared), max(self.largest_repeating, declared)
        return replace(self, largest_reward=largest, largest_repeating=repeating)

    @property
    def largest_needed(self) -> float:
        """A final reward that dwarfs the others may saturate, and still does. Otherwise they would round to zero."""
        return min(self.largest_reward, WIDEST_SPREAD * self.largest_repeating or math.inf)

    def horizon(self, discount: float) -> float:
        """How many steps' worth of reward a value adds up."""
        return 1 / (1 - discount) if discount < 1 else self.episode_limit

    def with_rewards_of(self, other: "Survey") -> "Survey":
        return replace(
            self,
            largest_reward=max(self.largest_reward, other.largest_reward),
            largest_repeating=max(self.largest_repeating, other.largest_repeating),
            top_reward=max(self.top_reward, other.top_reward),
            best_reward=max(self.best_reward, other.best_reward),
            good_reward=max(self.good_reward, other.good_reward),
        )

    def with_observations_of(self, other: "Survey") -> "Survey":
        return replace(self, low=tuple(map(min, self.low, other.low)), high=tuple(map(max, self.high, other.high)))


def _is_deterministic(experience: Experience) -> bool:
    sample = experience.last(SURVEY_STEPS)
    parts = (sample.seen, sample.actions, sample.following, sample.rewards)
    transitions = set(zip(*(part.tolist() for part in parts), strict=True))
    return len(transitions) == len({transition[:2] for transition in transitions})


def explore(simulator: Simulator, seed: int) -> Experience:
    """Plays at random. Where the environment declares no time limit, it sets one that episodes can live with."""
    policy = random_policy(simulator, derive_seed(seed, "survey actions"), SURVEY_HOLD)
    experience = rollout(simulator, policy, SURVEY_STEPS, derive_seed(seed, "survey"))
    if not simulator.episode_limit:
        lengths = [episode.stop - episode.start for episode in experience.episodes()]
        lengths = lengths or [_length_of_a_long_episode(simulator, seed)]
        simulator.episode_limit = max([SHORTEST_LIMIT, *(2 * length for length in lengths)])
    return experience


def _length_of_a_long_episode(simulator: Simulator, seed: int) -> int:
    """Or 0, if it seems never to end."""
    began, simulator.episode_limit = simulator.steps, ENDLESS
    simulator.play(random_policy(simulator, seed), seed)
    return (simulator.steps - began) % ENDLESS
