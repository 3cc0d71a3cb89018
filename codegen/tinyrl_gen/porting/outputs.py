"""Gives an imported network a last layer that the quantiser takes."""

import math
from dataclasses import replace

import numpy as np

from tinyrl_gen.quantize.reshaping import Layers
from tinyrl_gen.real import Floats, RealLayer, RealNetwork

ACTION_ROOM = 8  # of an action's range over that seen, where it has no bounds
PLAUSIBLE = 16  # bounds this much wider again would waste its codes
HOPELESS = 32  # times the spread of the best values: an action further below them is as good as forbidden
ENDS = np.array([[-1.0], [1.0]])


def giving_values(network: RealNetwork, layers: Layers, seen: Floats) -> Layers:
    """A bias that forbids an action is raised to what is enough, or it would take all of the format's range."""
    spread = np.ptp(seen, axis=0).max() + np.ptp(np.sort(seen.mean(axis=0))[-2:]) * (len(seen.T) > 2)
    raised = (seen.max(axis=1).min() - HOPELESS * spread - seen.max(axis=0)).clip(min=0) if spread else 0.0
    return _ending_in(layers, network.gain, network.offset + raised)


def giving_actions(network: RealNetwork, layers: Layers, bounds: Floats, seen: Floats) -> tuple[Layers, Floats]:
    """The last layer gives each action's range as -1 to 1. Also those ranges, as a row of lows and one of highs."""
    last, ends = layers[-1], ENDS * np.ones(network.outputs)
    squashed = network.offset + network.gain * ends
    if (
        last.activation == "tanh"
        and (squashed[0] < squashed[1]).all()
        and np.allclose(squashed.clip(*bounds), squashed)
    ):
        return layers, squashed.clip(*bounds)
    possible = np.sort(network.offset + network.gain * last.activate(ends * np.inf), axis=0).clip(*bounds)
    middle, radius = seen.clip(*bounds).mean(axis=0), ACTION_ROOM / 2 * np.ptp(seen, axis=0)
    radius = np.where(radius > 0, radius, 1 + abs(middle))
    low, high = np.where(abs(possible - middle) < PLAUSIBLE * radius, possible, middle + ends * radius)
    moves = high > low
    high = np.where(moves, high, low + 1e-6 * (1 + abs(low)))
    scale = moves * 2 / (high - low)
    return _ending_in(layers, network.gain * scale, (network.offset - low) * scale - 1), np.array([low, high])


def unused_range(ranges: Floats, bounds: Floats) -> tuple[str, ...]:
    """A note, if a squashed action was probably meant to be rescaled afterwards."""
    if (ranges == ENDS).all() and np.isfinite(bounds).all() and (bounds != ENDS).any():
        return ("Its actions run from -1 to 1, and the environment's do not. Nothing in the file rescales them.",)
    return ()


def _ending_in(layers: Layers, gain: Floats | float, offset: Floats | float) -> Layers:
    """The outputs times the gain, plus the offset, from a last layer that is linear."""
    *others, last = layers
    if last.activation != "linear" or math.isfinite(last.limit):
        others, last = layers, RealLayer(np.eye(len(last.biases)), np.zeros(len(last.biases)), "linear")
    return [*others, replace(last, weights=(last.weights.T * gain).T, biases=last.biases * gain + offset)]
