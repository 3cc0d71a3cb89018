"""Codes an imported network's observations and actions, and folds those codings into its layers."""

import math
from dataclasses import replace

import numpy as np

from tinyrl_gen.envs.spaces import Sensor, Sensors
from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import ACTIVATION_LIMIT, ACTIVATION_ONE
from tinyrl_gen.limits import MOST_ELEMENTS
from tinyrl_gen.model import Channel, Discrete, Image, Model, Vector
from tinyrl_gen.model.network import InputCoding
from tinyrl_gen.porting.calibration import Observations
from tinyrl_gen.porting.original import UNBOUNDED, Original
from tinyrl_gen.quantize.reshaping import Layers
from tinyrl_gen.real import Floats, RealLayer, RealNetwork
from tinyrl_gen.train import coding

Coding = Discrete | Vector | Image

OUTLIER_ROOM = 2  # of the range that is coded, over the furthest observation
ACTION_ROOM = 8  # the same for an action with no bounds


def observation_coding(original: Original, network: RealNetwork, observations: Observations) -> Coding:
    sensors, shape = original.observation, original.map_shape
    if isinstance(sensors, Discrete):
        return sensors
    if not shape:
        return _readings(sensors, network, observations.clip(network.low, network.high))
    (sensor,), least, most = sensors, float(observations.min()), float(observations.max())
    if least < np.max(network.low) or most > np.min(network.high):
        raise InputError("the model clips the image that it takes, which is not supported: clip it beforehand")
    if least >= 0 and not -UNBOUNDED < sensor.low < 0:
        return Image(shape, original.planes > 1, _pixel(sensor, observations), (0, 0, *shape[:2]))
    if network.inputs > MOST_ELEMENTS:
        raise InputError(f"a map with negative elements may have {MOST_ELEMENTS:,}, and this has {network.inputs:,}")
    # Zero keeps its code, since padding is made of it.
    reach = OUTLIER_ROOM * max(-least, most) or 1.0
    channel = coding.spanning(Sensor(), -reach, reach, ACTIVATION_LIMIT, ACTIVATION_LIMIT)
    return Vector((channel,) * network.inputs, original.planes)


def input_coding(observation: Coding) -> InputCoding:
    return "vector" if isinstance(observation, Vector) else "image" if isinstance(observation, Image) else "one_hot"


def _readings(sensors: Sensors, network: RealNetwork, observations: Observations) -> Vector:
    low, high = np.quantile(observations, [0.002, 0.998], axis=0, method="nearest")
    middle, share = (low + high) / 2, OUTLIER_ROOM * ACTIVATION_ONE / ACTIVATION_LIMIT
    radius = np.maximum(high - middle, share * abs(observations - middle).max(axis=0))
    radius = np.where(radius > 0, radius, abs(middle))
    channels = map(coding.scaled_channel, sensors, (middle - radius).tolist(), (middle + radius).tolist())
    clips = np.broadcast_to(network.low, len(sensors)).tolist(), np.broadcast_to(network.high, len(sensors)).tolist()
    return Vector(tuple(map(_clipped, sensors, channels, *clips)))


def _clipped(sensor: Sensor, channel: Channel, low: float, high: float) -> Channel:
    """Where the model clips its input, the conversion saturates."""
    least, most = channel.real_range
    if low <= least and most <= high:
        return channel
    low, high = max(low, least), min(high, most)
    top = max(ACTIVATION_ONE, round((high - low) / 2 * channel.scale))
    return coding.spanning(sensor, low, high, top, top)


def _pixel(sensor: Sensor, observations: Observations) -> Channel:
    """Bytes stay as they are. Any other range is spread over a byte."""
    sensor, most = replace(sensor, name="pixel"), float(observations.max())
    if sensor.integer and 0 < sensor.high < 256:
        return coding.pixel(sensor, 0, sensor.high, round(sensor.high))
    if 1 < most < 256 and not (observations % 1).any():
        return coding.pixel(replace(sensor, integer=True), 0, 255)
    if most <= sensor.high < coding.WORTH_BINNING * most:
        return coding.pixel(sensor, 0, sensor.high)
    return coding.pixel(sensor, 0, 1.0 if most == 0 or 0.5 < most <= 1 else 1.25 * most)


def on_codes(network: RealNetwork, observation: Coding) -> Layers:
    """Its layers, with the first taking what the generated C makes of an observation."""
    first, *others = network.layers
    if isinstance(observation, Discrete):
        return [first, *others]
    offsets, scales = np.transpose([(channel.offset, channel.scale) for channel in observation.channels])
    gain = observation.gain if isinstance(observation, Image) else 1
    offsets, steps = (np.resize(part, first.weights.shape[1]) for part in (offsets, ACTIVATION_ONE / gain / scales))
    return [replace(first, weights=first.weights * steps, biases=first.biases + first.weights @ offsets), *others]


def giving_values(network: RealNetwork, layers: Layers) -> Layers:
    return _ending_in(layers, network.gain, network.offset)


def giving_actions(network: RealNetwork, layers: Layers, bounds: Floats, outputs: Floats) -> tuple[Layers, Floats]:
    """The last layer gives each action's range as -1 to 1. Also those ranges."""
    last, ends = layers[-1], np.array([[-1.0], [1.0]]) * np.ones(network.outputs)
    squashed = network.offset + network.gain * ends
    slack = 1e-6 * abs(squashed).max(axis=0)
    if (
        last.activation == "tanh"
        and np.all(squashed[0] < squashed[1])
        and (abs(squashed.clip(*bounds) - squashed) <= slack).all()
    ):
        return layers, squashed.clip(*bounds)
    own = np.sort(network.offset + network.gain * last.activate(ends * np.inf), axis=0).clip(*bounds)
    middle, radius = outputs.mean(axis=0), ACTION_ROOM * np.ptp(outputs, axis=0) / 2
    low, high = np.where(np.isfinite(own), own, middle + ends * np.where(radius > 0, radius, 1))
    high = np.maximum(high, low + 1e-6 * (1 + abs(low)))
    half = (high - low) / 2
    return _ending_in(layers, network.gain / half, (network.offset - low) / half - 1), np.array([low, high])


def unused_range(model: Model, bounds: Floats | None) -> tuple[str, ...]:
    """A note, if a squashed action was probably meant to be rescaled afterwards."""
    if (
        bounds is None
        or set(model.action_ranges) != {(-1, 1)}
        or not np.isfinite(bounds).all()
        or (abs(bounds) == 1).all()
    ):
        return ()
    return ("Its actions run from -1 to 1, and the environment's do not. They are not rescaled, as the file does not.",)


def _ending_in(layers: Layers, gain: Floats | float, offset: Floats | float) -> Layers:
    """The outputs times the gain, plus the offset, from a last layer that is linear."""
    *others, last = layers
    if last.activation != "linear" or math.isfinite(last.limit):
        others, last = layers, RealLayer(np.eye(len(last.biases)), np.zeros(len(last.biases)), "linear")
    return [*others, replace(last, weights=(last.weights.T * gain).T, biases=last.biases * gain + offset)]
