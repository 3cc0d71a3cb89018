"""A radio link that shares the 2.4 GHz band with Wi-Fi networks, which fall busy and quiet."""

import gymnasium

# The share of packets that each channel delivers while the band is quiet.
QUIET = (0.95, 0.9, 0.95, 0.9, 0.9, 0.85)

# For each network: the share of the time that it is busy, and the share of each channel's packets that it then spoils.
NETWORKS = (
    (0.6, (0.8, 0.4, 0.0, 0.0, 0.0, 0.0)),
    (0.5, (0.0, 0.4, 0.8, 0.4, 0.0, 0.0)),
    (0.4, (0.0, 0.0, 0.0, 0.4, 0.8, 0.6)),
)


class Band(gymnasium.Env):
    """A bandit: there is nothing to observe, and a packet earns 1 if it is acknowledged."""

    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Discrete(len(QUIET))

    def __init__(self, spell=500):
        self.spell = spell  # the mean number of packets until a network's load is drawn again

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.busy = [self.np_random.random() < share for share, _ in NETWORKS]
        return 0, {}

    def step(self, action):
        delivery = QUIET[action]
        for index, (share, spoiled) in enumerate(NETWORKS):
            if self.np_random.random() < 1 / self.spell:
                self.busy[index] = self.np_random.random() < share
            delivery *= 1 - spoiled[action] * self.busy[index]
        return 0, float(self.np_random.random() < delivery), False, False, {}


def fixed_channel(observation, channel=5):
    """The channel that delivers most in the long run."""
    return channel
