"""Chooses the width of a policy's weights. The test is the return of the generated C."""

import math
from collections.abc import Iterator
from dataclasses import replace

from tinyrl_gen import checks
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.model import Model, Network
from tinyrl_gen.model.frozen import Bits
from tinyrl_gen.model.score import Returns, Score
from tinyrl_gen.options import Options
from tinyrl_gen.quantize.learners import real_layers
from tinyrl_gen.quantize.policies import Quantizer
from tinyrl_gen.reference.conversions import encode_observation
from tinyrl_gen.targets import TARGETS

SMALL_LAYER = 0.15  # of the weights: widening it costs little
WORTH_A_COPY = 512  # weights: with fewer, the code of a second network takes more than its narrower weights save


def own_quantizer(model: Model, experience: Experience, options: Options) -> Quantizer | None:
    """For a network that was trained here, unless its policy does best to share the learner's weights."""
    if not isinstance(network := model.function, Network) or options.bits == 16:
        return None
    is_tight = options.flash or options.ram or TARGETS[model.deployment.target].flash
    if options.bits != 8 and model.deployment.learner and (is_tight or network.size < WORTH_A_COPY):
        return None
    observations = encode_observation(model, experience.last(2**24 // network.widths[0]).seen)
    return Quantizer(model, real_layers(model, network, observations), observations)


def narrowest(
    widest: Model, quantizer: Quantizer | None, problem: Problem | None, original: Score | None, options: Options
) -> tuple[Model, Returns | None]:
    """The narrowest form that keeps the original's return. With no return to test, only --bits narrows it."""

    def measured(model: Model) -> tuple[Model, Returns | None]:
        same_episodes = options.model_copy(update={"episodes": original.episodes}) if original else options
        returns = checks.measure_returns(model, c_files(model), problem, same_episodes) if problem else None
        return model, returns and replace(returns, original=original)

    if quantizer and options.bits == 8:
        return measured(quantizer.at([8] * len(quantizer.layers)))
    for widths in _narrow_forms(quantizer) if quantizer and original and options.bits != 16 else ():
        assert quantizer and original
        model, returns = measured(quantizer.at(widths))
        assert returns
        least = max(original.mean - original.tolerance / 2, min(original.mean, options.min_return or -math.inf))
        if returns.agent.mean >= least:
            return model, returns
    return measured(widest)


def _narrow_forms(quantizer: Quantizer) -> Iterator[list[Bits]]:
    sizes = [layer.weights.size for layer in quantizer.layers]
    yield [8] * len(sizes)
    mixed: list[Bits] = [16 if size < SMALL_LAYER * sum(sizes) else 8 for size in sizes]
    if 8 in mixed and 16 in mixed:
        yield mixed
