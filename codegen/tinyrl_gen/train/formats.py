"""Chooses the scales of observations and rewards, and notices when training outgrows them."""

import math
from dataclasses import replace

import numpy as np

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.spaces import VectorReader
from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import ACTIVATION_LIMIT, ACTIVATION_ONE, INT16_MAX, to_real
from tinyrl_gen.model import Channel, Model, Table, Vector
from tinyrl_gen.train.saturation import input_saturation
from tinyrl_gen.train.survey import Survey

MARGIN = 1.25
PLAUSIBLE = 64  # declared bounds more than this much wider than the range seen are ignored


def reward_fraction_bits(survey: Survey, discount: float, *, hard_limit: bool) -> int:
    """Values of about reward / (1 - discount) fill 16 bits.

    Where values cannot pass that limit, it allows for the best reward at every step. A network's can,
    and it learns best when its usual values fill the range.
    """
    gain = survey.best_reward if hard_limit else survey.good_reward
    bound = max(max(gain, -survey.mean_reward) * survey.horizon(discount), survey.largest_reward) or 1.0
    if not 1e-20 < bound < 1e20:
        raise InputError(f"returns are of the order of {bound:.0e}: scale the rewards to between 1e-20 and 1e20")
    return math.floor(math.log2(INT16_MAX / (MARGIN * bound)))


def vector_coding(reader: VectorReader, survey: Survey) -> Vector:
    return Vector(tuple(map(_channel, survey.low, survey.high, reader.low, reader.high)))


def _channel(low: float, high: float, declared_low: float, declared_high: float) -> Channel:
    """The range seen becomes -1 to 1, unless plausible declared bounds would then saturate."""
    middle, radius = (low + high) / 2, (high - low) / 2
    declared = max(declared_high - middle, middle - declared_low)
    if declared < (PLAUSIBLE * radius or 1e9):
        radius = max(radius, declared * ACTIVATION_ONE / ACTIVATION_LIMIT)
    radius = radius if radius > 1e-30 else 1.0
    return Channel(float(np.float32(middle)), float(f"{ACTIVATION_ONE / radius:.3g}"))


def outgrown(model: Model, survey: Survey, experience: Experience) -> Survey | None:
    """A survey that also covers the latest experience, if the model's formats do not."""
    is_table, bits = isinstance(model.function, Table), model.reward_fraction_bits
    saturated = input_saturation(model, experience)
    if saturated.get("observations", 0) > 0.05:
        return survey.with_observations_of(Survey.of(experience, survey.episode_limit))
    if is_table and _best_values_saturate(model) and model.real_discount < 1:
        return replace(survey, largest_reward=max(survey.largest_reward, 2 * to_real(INT16_MAX, bits)))
    needed = reward_fraction_bits(survey, model.real_discount, hard_limit=is_table)
    return survey if "rewards" in saturated or abs(needed - bits) > 2 else None


def _best_values_saturate(model: Model) -> bool:
    """A poor action's value may saturate harmlessly."""
    return bool((abs(np.reshape(model.weights, (-1, model.actions.count)).max(axis=1)) == INT16_MAX).any())
