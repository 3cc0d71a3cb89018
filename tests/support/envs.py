"""Tiny environments with known answers, and the exact return of a policy from a transition table."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete
from tinyrl_gen.reference import policy


class Scripted(gymnasium.Env):
    """`script(env, action)` gives the observation, the reward, and whether the episode terminates."""

    def __init__(self, script, observation_space=None, start=0, actions=2, length=None):
        self.observation_space, self.action_space = observation_space or Discrete(1), Discrete(actions)
        self.script, self.start, self.length, self.steps = script, start, length, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.state = 0, self.start
        return self.state, {}

    def step(self, action):
        self.time, self.steps = self.time + 1, self.steps + 1
        self.state, reward, terminated = self.script(self, action)
        return self.state, reward, terminated, self.time == self.length, {}


def vector_env(script, length=20):
    return Scripted(script, Box(-np.inf, np.inf, (2,)), np.zeros(2, np.float32), length=length)


def match_the_sign(env, action):
    """Earns 1 for the action that names the sign of the first element."""
    return env.np_random.normal(size=2).astype(np.float32), float(action == (env.state[0] > 0)), False


def exact_return(model, identifier):
    env = gymnasium.make(identifier)
    weights, count = np.array(model.weights), env.observation_space.n
    moves, rewards, values = np.zeros((count, count)), np.zeros(count), np.zeros(count)
    for state in range(count):
        for chance, following, reward, terminated in env.unwrapped.P[state][policy.greedy(model, weights, state)]:
            rewards[state] += chance * reward
            moves[state, following] += chance * (not terminated)
    for _ in range(env.spec.max_episode_steps or 1000):
        values = rewards + moves @ values
    return values @ env.unwrapped.initial_state_distrib
