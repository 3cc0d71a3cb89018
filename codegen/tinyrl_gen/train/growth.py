"""Notices when the formats that the survey chose no longer suit what training meets."""

from dataclasses import replace

import numpy as np

from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.fixed import INT16_MAX, to_real
from tinyrl_gen.model import Model, Table
from tinyrl_gen.train.saturation import input_saturation
from tinyrl_gen.train.survey import Survey

WORTH_ZOOMING = 16  # times less cost than the formats were chosen for


def widened(model: Model, survey: Survey, experience: Experience) -> Survey:
    """The survey, with room for observations that often saturate and for values that do."""
    if input_saturation(model, experience).get("observations", 0) > 0.05:
        survey = survey.with_observations_of(Survey.of(experience, survey.episode_limit))
    if model.is_plain_table and model.real_discount < 1 and _best_values_saturate(model):
        wider = 2 * to_real(INT16_MAX, model.reward_fraction_bits)
        survey = replace(survey, largest_reward=max(survey.largest_reward, wider))
    return survey


def is_outgrown(model: Model, redesigned: Model, experience: Experience) -> bool:
    """Starting again costs all that was learned, so a format that is merely a little off is kept."""
    finer = redesigned.value_fraction_bits - model.value_fraction_bits
    rewards_are_wider = redesigned.reward_fraction_bits < model.reward_fraction_bits
    overflows = rewards_are_wider and (model.is_plain_table or "rewards" in input_saturation(model, experience))
    if model.image:  # it has too much to lose
        return overflows
    return overflows or abs(finer) > 2 or redesigned.observation != model.observation


def is_too_coarse(model: Model, survey: Survey, latest: Survey) -> bool:
    """A good regulator sees far smaller errors and costs than random play did: too small to tell its actions apart."""
    regulates = survey.low and not (survey.terminates or survey.sparse or latest.terminates) and latest.top_reward <= 0
    return bool(regulates) and 0 < -latest.mean_reward * WORTH_ZOOMING < -survey.mean_reward


def zoomed(model: Model, survey: Survey, latest: Survey) -> Survey:
    """A table keeps its room for far states' values: saturated, they would tie, and it could not find its way back."""
    if isinstance(model.function, Table):
        return replace(survey, low=latest.low, high=latest.high)
    return replace(latest, sparse=False, terminates=False)


def _best_values_saturate(model: Model) -> bool:
    """A poor action's value may saturate harmlessly."""
    return bool((abs(np.reshape(model.weights, (-1, model.actions.count)).max(axis=1)) == INT16_MAX).any())
