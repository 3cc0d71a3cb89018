"""The settings of the one learner. The host's trainer and the device's learner differ only in these."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Replay:
    """Learning from minibatches of past transitions, with wide master weights and adaptive steps."""

    capacity: int  # a power of two
    batch: int
    update_every: int  # steps
    warmup: int  # transitions stored before the first update
    sync_every: int = 0  # updates between copies to a network's target weights
    double: bool = False


@dataclass(frozen=True)
class Settings:
    rate_shift: int  # the step size is 2^-rate_shift
    exploration_floor: int  # a probability, Q16
    exploration_decay: int  # subtracted at each action, down to the floor
    lookahead: int = 1  # rewards summed into a target before the estimate takes over
    longest_hold: int = 1  # a random action is held for up to this many steps; a power of two
    replay: Replay | None = None

    @property
    def memory(self) -> int:
        """How many transitions the learner keeps: a power of two, or none."""
        if self.replay:
            return self.replay.capacity
        return 1 << (self.lookahead - 1).bit_length() if self.lookahead > 1 else 0
