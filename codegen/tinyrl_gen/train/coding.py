"""Chooses how observations are coded: scaled for a network, or binned for a table."""

import math
from dataclasses import replace

import numpy as np

from tinyrl_gen.envs.spaces import Sensor, Sensors
from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import ACTIVATION_LIMIT, ACTIVATION_ONE, BINNED_LIMIT
from tinyrl_gen.model import Axis, Channel, Vector
from tinyrl_gen.train.survey import Survey

PLAUSIBLE = 64  # declared bounds this much wider than the range seen are ignored
WORTH_BINNING = 6  # and bins span them only if they are less than this much wider
MOST_COUNTED = 256  # an integer with up to this many values gets a bin for each


def scaled(sensors: Sensors, survey: Survey) -> Vector:
    """Of stacked frames, the newest stands for all."""
    return Vector(tuple(map(scaled_channel, sensors, survey.low[-len(sensors) :], survey.high[-len(sensors) :])))


def pixel(sensor: Sensor, low: float, high: float, top_code: int = 255) -> Channel:
    return replace(spanning(sensor, 2 * low - high, high, top_code, top_code), signed=False)


def binned(sensors: Sensors, survey: Survey) -> Vector:
    return Vector(tuple(map(binned_channel, sensors, survey.low, survey.high)))


def axes(sensors: Sensors, vector: Vector, default_bins: int, *, tiled: bool) -> tuple[Axis, ...]:
    def axis(sensor: Sensor, channel: Channel) -> Axis:
        if sensor.edges:
            edges = tuple(round((edge - channel.offset) * channel.scale) for edge in sensor.edges)
            return Axis(len(edges) + 1, tuple(min(max(edge, -BINNED_LIMIT), BINNED_LIMIT) for edge in edges))
        count = values_of(sensor)
        if count and not sensor.bins and (not tiled or count <= default_bins):
            return Axis(count)
        return Axis(sensor.bins or default_bins, tiled=tiled)

    return tuple(map(axis, sensors, vector.channels))


def values_of(sensor: Sensor) -> int:
    """How many values it takes, if they are few enough to count; else 0."""
    return round(sensor.high - sensor.low) + 1 if sensor.integer and sensor.high - sensor.low < MOST_COUNTED else 0


def scaled_channel(sensor: Sensor, low: float, high: float) -> Channel:
    """The range seen becomes about -1 to 1, unless plausible declared bounds would then saturate."""
    if sensor.stated or values_of(sensor):
        return spanning(sensor, sensor.low, sensor.high, ACTIVATION_ONE, ACTIVATION_ONE)
    middle, radius = (low + high) / 2, (high - low) / 2
    declared = max(sensor.high - middle, middle - sensor.low)
    if declared < (PLAUSIBLE * radius or 1e9):
        radius = max(radius, 1.25 * declared * ACTIVATION_ONE / ACTIVATION_LIMIT)
    # Coarse steps keep the coding, and so the layout of saves, from changing with every seed.
    radius = 2 ** (round(2 * math.log2(radius)) / 2) if radius > 1e-30 else 1.0
    middle = round(4 * middle / radius) * radius / 4
    return spanning(sensor, middle - radius, middle + radius, ACTIVATION_ONE, ACTIVATION_LIMIT)


def binned_channel(sensor: Sensor, low: float, high: float) -> Channel:
    if sensor.stated or values_of(sensor) or sensor.high - sensor.low < (WORTH_BINNING * (high - low) or 1e9):
        # With a bin for each of many values, those at the ends would lie within a code of an edge.
        margin = 0.5 if values_of(sensor) > MOST_COUNTED // 2 and not sensor.bins else 0.0
        low, high = sensor.low - margin, sensor.high + margin
    if sensor.edges and not sensor.stated:
        margin = (sensor.edges[-1] - sensor.edges[0]) / 8 or 1.0
        low, high = min(low, sensor.edges[0] - margin), max(high, sensor.edges[-1] + margin)
    return spanning(sensor, low, high, BINNED_LIMIT + 1, BINNED_LIMIT)


def spanning(sensor: Sensor, low: float, high: float, top_code: int, limit: int) -> Channel:
    """Its numbers are those that single precision holds, since the C has them as floats."""
    middle = (low + high) / 2
    with np.errstate(over="ignore"):
        offset, scale = float(np.float32(middle)), float(np.float32(2 * top_code / (high - low or 2.0)))
    if not math.isfinite(offset * scale) or (sensor.stated and abs(offset - middle) * scale > top_code / 64):
        what = f"the observation {sensor.name!r}" if sensor.name else "an observation"
        raise InputError(f"{what} spans {low} to {high}, which single precision cannot resolve: shift or rescale it")
    raw_scale = sensor.raw_scale or (1.0 if sensor.integer else 0.001)
    return Channel(offset, scale, limit, sensor.name, sensor.unit, raw_scale, sensor.raw_offset)
