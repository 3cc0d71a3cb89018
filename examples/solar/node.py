"""A sensor node that lives on a small solar panel and a supercapacitor, through changing weather."""

import math

import gymnasium
import numpy as np

HOURS_A_STEP = 2
CAPACITY = 100.0  # J
SLEEP_COST, REPORT_COST = 0.5, 0.5  # J in a step, and J for each report
REPORTS = (0, 4, 12, 30)  # in a step, for each action
BROWNOUT = -5.0  # the reward when the node runs flat, and has to join the network again

SKIES = (0.25, 0.6, 1.0)  # the share of full sun on an overcast, a cloudy and a clear day
SAME_SKY = 0.5  # the chance that the weather holds; else it is drawn again


class Node(gymnasium.Env):
    """A report is worth less the sooner it follows the last, so energy is best spent evenly, but not left to spill."""

    # The stored energy, and the hour.
    observation_space = gymnasium.spaces.Box(np.float32([0, 0]), np.float32([CAPACITY, 24]))
    action_space = gymnasium.spaces.Discrete(len(REPORTS))

    def __init__(self, panel=15.0):
        self.panel = panel  # J an hour, at noon on a clear day

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.charge, self.hour, self.sky = self.np_random.uniform(0.2, 1) * CAPACITY, 0, self.draw_sky()
        return self.observe(), {}

    def step(self, action):
        sun = max(0.0, -math.cos(2 * math.pi * (self.hour + HOURS_A_STEP / 2) / 24))
        harvest = self.panel * HOURS_A_STEP * sun * self.sky * self.np_random.uniform(0.7, 1.3)
        charge = self.charge + harvest - SLEEP_COST - REPORT_COST * REPORTS[action]
        reward = math.sqrt(REPORTS[action]) if charge > 0 else BROWNOUT
        self.charge, self.hour = min(max(charge, 0.0), CAPACITY), (self.hour + HOURS_A_STEP) % 24
        if self.hour == 0 and self.np_random.random() > SAME_SKY:
            self.sky = self.draw_sky()
        return self.observe(), reward, False, False, {}

    def draw_sky(self):
        return SKIES[self.np_random.integers(len(SKIES))]

    def observe(self):
        return np.array([self.charge, self.hour], np.float32)


def fixed_duty(observation, duty=1):
    """The best of the four."""
    return duty


def battery_threshold(observation, threshold=28, below=1, above=2):
    """One duty below a charge, and another above it. All three are the best of a grid search."""
    charge, _ = observation
    return above if charge > threshold else below


def battery_ladder(observation, thresholds=(3, 30, 70)):
    """Works a level harder above each threshold. They are from a grid search too."""
    charge, _ = observation
    return sum(charge > threshold for threshold in thresholds)
