"""A room with a radiator, which is slow to warm up and goes on heating after it is switched off."""

import math

import gymnasium
import numpy as np

TARGET = 21.0  # °C
START_COST = 0.5  # starting the boiler is as bad as being 1 °C out for a step
STEPS_A_DAY = 144  # of 10 minutes


class Room(gymnasium.Env):
    """The task never ends, so `step` neither terminates nor truncates."""

    # The room's temperature, the radiator's, and whether the boiler is on.
    observation_space = gymnasium.spaces.Box(np.float32([5, 5, 0]), np.float32([35, 75, 1]))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, outside=4.0, leak=0.02):
        self.climate = outside  # the mean, in °C
        self.leak = leak  # the share of its lead over the outside that the room loses in a step

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = int(self.np_random.integers(STEPS_A_DAY))
        self.weather = self.climate + self.np_random.uniform(-3, 3)
        self.air = self.np_random.uniform(19, 23)
        self.radiator = self.air + self.np_random.uniform(0, 30)
        self.heating = 0
        return self.observe(), {}

    def step(self, action):
        started, self.heating = action > self.heating, action
        self.time += 1
        outside = self.weather - 3 * math.cos(2 * math.pi * self.time / STEPS_A_DAY)
        draught = self.np_random.normal(0, 0.04)
        lead = self.radiator - self.air
        self.radiator += 9 * self.heating - 0.2 * lead
        self.air += 0.024 * lead - self.leak * (self.air - outside) + draught
        reward = -abs(self.air - TARGET) - START_COST * started
        return self.observe(), reward, False, False, {}

    def observe(self):
        """The thermometers count sixteenths of a degree."""
        return np.array([round(16 * self.air) / 16, round(16 * self.radiator) / 16, self.heating], np.float32)


def hysteresis(observation, on_below=20.625, off_above=20.625):
    """The usual thermostat, with the best thresholds of a grid search."""
    temperature, _, heating = observation
    return int(temperature < (off_above if heating else on_below))


def anticipating(observation, on_below=21.375, off_above=21.375, foresight=0.03):
    """Hysteresis on where the radiator's heat will take the room. Its settings are from a grid search too."""
    temperature, radiator, heating = observation
    return hysteresis((temperature + foresight * (radiator - temperature), radiator, heating), on_below, off_above)
