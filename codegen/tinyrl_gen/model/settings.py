"""The settings of the one learner. The host's trainer and the device's learner differ only in these."""

from dataclasses import dataclass

from tinyrl_gen.fixed import PROBABILITY_BITS

SLOWEST_RATE_SHIFT = 15
WARMUP = 1000  # transitions that a network gathers before its first minibatch


@dataclass(frozen=True)
class Start:
    exploration: int
    rate_shift: int
    halvings: int  # still to come


@dataclass(frozen=True)
class Settings:
    rate_shift: int  # from blank, the step size is 2^-rate_shift
    exploration_floor: int  # a probability, Q16
    exploration_decay: int  # subtracted at each action, down to the floor
    trained_slowdown: int = 0  # added to rate_shift when learning goes on from trained values
    lookahead: int = 1  # rewards summed into a target before the estimate takes over
    longest_hold: int = 1  # a random action is held for up to this many steps; a power of two
    capacity: int = 0  # transitions kept for replay
    replays: int = 0  # of those, in each update
    update_every: int = 1  # steps
    sync_every: int = 0  # updates between copies to the target weights; 0 for none
    halvings: int = 0  # of the step size and the exploration, as a blank learner gains experience
    halve_every: int = 2**16  # steps; a power of two
    starts_frozen: bool = False  # from trained values, which even the smallest steps would spoil
    wide: bool = False  # 32-bit master weights with adaptive steps; a network then learns from minibatches

    def start(self, *, trained: bool) -> Start:
        """Trained values skip as many halvings as they are slowed down by."""
        if not trained:
            return Start(2**PROBABILITY_BITS - 1, self.rate_shift, self.halvings)
        skipped = min(self.halvings, self.trained_slowdown)
        return Start(
            self.exploration_floor >> skipped, self.rate_shift + self.trained_slowdown, self.halvings - skipped
        )

    @property
    def memory(self) -> int:
        """How many transitions the learner keeps."""
        return self.capacity or (self.lookahead if self.lookahead > 1 else 0)
