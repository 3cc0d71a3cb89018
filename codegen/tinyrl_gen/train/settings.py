"""The learner's settings, for the host and for the device. docs/performance.md has the measurements behind them."""

import math
from dataclasses import replace

from tinyrl_gen.fixed import PROBABILITY_BITS, to_fixed
from tinyrl_gen.model import Image, Model, Network, Settings, Table
from tinyrl_gen.model.settings import SLOWEST_RATE_SHIFT
from tinyrl_gen.options import Options
from tinyrl_gen.train.survey import Survey

REPLAY_ELEMENTS = 2**24  # of observations, so that wide ones get a shorter memory
REPLAY_BYTES = 2**30  # of frames
MOST_IMAGE_WORK = 16 * 10**11  # products in a decision, times steps


def host_settings(model: Model, survey: Survey, options: Options) -> Settings:
    own = _for_images(model, model.image, survey) if model.image else _for_readings(model, survey)
    return replace(own, replays=options.batch or own.replays, update_every=options.update_every or own.update_every)


def _for_images(model: Model, image: Image, survey: Survey) -> Settings:
    return Settings(
        10,
        *_exploration(0.02 if survey.sparse else 0.05, min(model.function.size, 60_000)),
        lookahead=3 if survey.horizon(model.real_discount) > 50 else 1,
        longest_hold=32 if survey.sparse else 1,
        capacity=min(2**19, REPLAY_BYTES // image.size),
        replays=32,
        update_every=4,
        sync_every=256,
        wide=True,
    )


def _for_readings(model: Model, survey: Survey) -> Settings:
    horizon, elements = survey.horizon(model.real_discount), len(survey.low)
    # One numbered state says nothing about another, so each action must be tried often, and judged on its own.
    exploration = _exploration(0.04 if elements else 0.2, 10_000)
    common = Settings(0, *exploration, longest_hold=32 if survey.sparse else 1, wide=True)
    if model.is_plain_table:
        # Values converge as fast as their noise allows once a step replays about a horizon of transitions.
        floor, decay = _exploration(0.2, 30_000)
        own = replace(common, rate_shift=21, exploration_floor=floor, exploration_decay=decay, capacity=2**21)
        own = replace(own, replays=max(32, min(round(1.25 * horizon), 512)))
    else:
        capacity = min(2**17, REPLAY_ELEMENTS >> elements.bit_length())
        own = replace(common, capacity=capacity, lookahead=3 if elements and horizon > 50 else 1)
        if isinstance(model.function, Table):
            own = replace(own, rate_shift=5, replays=8)
        else:
            own = replace(own, rate_shift=9, replays=64, update_every=2, sync_every=128)
    return own


def device_settings(function: Table | Network, survey: Survey, discount: float) -> Settings:
    """The smallest learner that works: no replay, no target network, and updates in place."""
    if function.kind == "table":
        return Settings(1 if survey.deterministic else 3, *_exploration(0.1, 80 * function.size))
    farsighted = survey.horizon(discount) > 50
    if isinstance(function, Table):
        lookahead, halvings = (4, 4) if farsighted else (1, 2)
        return Settings(3, *_exploration(0.05, 4000), trained_slowdown=2, lookahead=lookahead, halvings=halvings)
    rate_shift = max(6, min(2 + math.ceil(math.log2(sum(function.widths[1:-1]))), 11))
    if function.coding == "image":
        return Settings(rate_shift, *_exploration(0.1, 8000), trained_slowdown=4, halvings=2)
    if function.coding != "vector":
        return Settings(rate_shift, *_exploration(0.1, 8000), trained_slowdown=2, lookahead=8 if farsighted else 1)
    if not farsighted:
        floor, lookahead, halvings = 0.1, 1, 2
    elif survey.sparse:
        # Where every step costs, values start too high, and that explores better than chance does.
        rate_shift, floor, lookahead, halvings = max(rate_shift, 7), 0.02 if survey.mean_reward < 0 else 0.15, 6, 4
    else:
        rate_shift, floor, lookahead, halvings = max(rate_shift, 8), 0.15, 3, 3
    # Over a long horizon, one rare failure can wreck a deep network that has no replay to steady it.
    slowdown = min(halvings + 2 * (farsighted and len(function.layers) > 2), SLOWEST_RATE_SHIFT - rate_shift)
    return Settings(rate_shift, *_exploration(floor, 8000), slowdown, lookahead, halvings=halvings)


def patience(model: Model, survey: Survey) -> int:
    """The steps to wait for an improvement. Averaging noise out of a table takes many."""
    if model.image:  # they learn slowly, with long plateaus
        return max(20_000, min(20 * model.function.size, 600_000))
    per_weight, most = (20 if survey.deterministic else 1500, 400_000) if model.is_plain_table else (400, 100_000)
    return max(20_000, min(per_weight * model.function.size, most))


def most_steps(model: Model, survey: Survey) -> int:
    """However it improves. Each step of a large network for images costs much, so it gets fewer."""
    return min(10 * patience(model, survey), MOST_IMAGE_WORK // model.function.work if model.image else 2**63)


def _exploration(floor: float, steps: int) -> tuple[int, int]:
    """The floor, and the decay that reaches it from certainty in about this many steps."""
    code = to_fixed(floor, PROBABILITY_BITS)
    return code, max(1, round((2**PROBABILITY_BITS - code) / steps))
