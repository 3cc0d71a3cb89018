"""Codes an imported network's observations, and folds that coding into its first layer."""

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
from tinyrl_gen.real import Floats, RealNetwork, by_pixel
from tinyrl_gen.reference.conversions import Ints, encode
from tinyrl_gen.train import coding

Coding = Discrete | Vector | Image

OUTLIER_ROOM = 2  # of the range that is coded, over the furthest observation
MOST_WIDENING = 4  # of the usual range, for outliers; one further out is a glitch, and saturates
LEAST_SPREAD = 0.4  # of a byte, that each plane of an image must use


def observation_coding(original: Original, network: RealNetwork, observations: Observations) -> Coding:
    sensors, shape = original.observation, original.map_shape
    if isinstance(sensors, Discrete):
        return sensors
    low, high = (np.broadcast_to(bound, network.inputs) for bound in (network.low, network.high))
    if not shape:
        return Vector(_readings(sensors, observations, low, high))
    by_plane = by_pixel(observations, original.planes).reshape(-1, shape[2])
    is_clipped = by_plane.min() < low.max() or by_plane.max() > high.min()
    if not is_clipped and _suits_bytes(sensors[0], by_plane, is_large=network.inputs > MOST_ELEMENTS):
        return Image(shape, original.planes > 1, _pixel(sensors[0], observations), (0, 0, *shape[:2]))
    if network.inputs > MOST_ELEMENTS:
        raise InputError(
            f"a signed or clipped map may have {MOST_ELEMENTS:,} elements, and this has {network.inputs:,}"
        )
    # Filters share their weights between places, so the elements of a plane share a coding. Padding needs 0 to stay 0.
    is_padded = network.layers[0].is_padded
    samples = np.concatenate([by_plane, -by_plane.astype(float)]) if is_padded else by_plane
    planes = _readings((Sensor(),) * shape[2], samples, low[: shape[2]], high[: shape[2]])
    if (is_padded and any(plane.offset for plane in planes)) or np.unique([low, high], axis=1).shape[1] > shape[2]:
        raise InputError("the model clips its map unevenly, which is not supported: clip it beforehand")
    order = np.arange(network.inputs) // (shape[0] * shape[1]) if original.planes > 1 else np.arange(network.inputs)
    return Vector(tuple(planes[at % shape[2]] for at in order), original.planes)


def input_coding(observation: Coding) -> InputCoding:
    return "vector" if isinstance(observation, Vector) else "image" if isinstance(observation, Image) else "one_hot"


def coded(model: Model, observations: Observations) -> Ints:
    """States are their own codes. Unlike a simulator's, these images are still in real units."""
    return encode(model.channels, observations) if model.channels else observations


def on_codes(network: RealNetwork, observation: Coding) -> Layers:
    """Its layers, with the first taking what the generated C makes of an observation."""
    first, *others = network.layers
    if isinstance(observation, Discrete):
        return [first, *others]
    gain, planes = (observation.gain, 1) if isinstance(observation, Image) else (1, observation.planes)
    numbers = np.transpose([(one.offset, ACTIVATION_ONE / gain / one.scale) for one in observation.channels])
    offsets, steps = (np.resize(part, first.weights.shape[1]) for part in by_pixel(numbers, planes))
    return [replace(first, weights=first.weights * steps, biases=first.biases + first.weights @ offsets), *others]


def _readings(sensors: Sensors, observations: Observations, lowest: Floats, highest: Floats) -> tuple[Channel, ...]:
    """The model clips each to the lowest and the highest."""
    observations = observations.clip(lowest, highest)
    low, high = np.quantile(observations, [0.002, 0.998], axis=0, method="nearest")
    middle, usual = (low + high) / 2, (high - low) / 2
    needed = abs(observations - middle).max(axis=0) * OUTLIER_ROOM * ACTIVATION_ONE / ACTIVATION_LIMIT
    radius = np.where(usual > 0, needed.clip(usual, MOST_WIDENING * usual), np.where(needed > 0, needed, abs(middle)))
    channels = map(coding.scaled_channel, sensors, (middle - radius).tolist(), (middle + radius).tolist())
    return tuple(map(_clipped, sensors, channels, lowest.tolist(), highest.tolist()))


def _clipped(sensor: Sensor, channel: Channel, low: float, high: float) -> Channel:
    """Where the model clips its input, the conversion saturates."""
    least, most = channel.real_range
    if low <= least and most <= high:
        return channel
    low, high = max(low, least), min(high, most)
    top = max(ACTIVATION_ONE, round((high - low) / 2 * channel.scale))
    return coding.spanning(sensor, low, high, top, top)


def _suits_bytes(sensor: Sensor, by_plane: Observations, *, is_large: bool) -> bool:
    if by_plane.min() < 0 or -UNBOUNDED < sensor.low < 0:
        return False
    spreads = by_plane.max(axis=0).astype(float) - by_plane.min(axis=0)
    return is_large or _holds_bytes(by_plane) or bool((spreads[spreads > 0] >= LEAST_SPREAD * by_plane.max()).all())


def _holds_bytes(observations: Observations) -> bool:
    return bool(observations.max() < 256 and (observations == observations.astype(np.uint8)).all())


def _pixel(sensor: Sensor, observations: Observations) -> Channel:
    """Bytes stay as they are. Any other range is spread over a byte."""
    sensor, most = replace(sensor, name="pixel"), float(observations.max())
    if sensor.integer and 0 < sensor.high < 256:
        return coding.pixel(sensor, 0, sensor.high, round(sensor.high))
    if most > 1 and _holds_bytes(observations):
        return coding.pixel(replace(sensor, integer=True), 0, 255)
    if most <= sensor.high < coding.WORTH_BINNING * most:
        return coding.pixel(sensor, 0, sensor.high)
    return coding.pixel(sensor, 0, 1.0 if most == 0 or 0.5 < most <= 1 else 1.25 * most)
