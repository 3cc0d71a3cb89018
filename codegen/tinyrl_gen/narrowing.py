"""Chooses the width of a policy's weights. The test is the return of the generated C."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from tinyrl_gen import checks
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.experience import Experience
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.simulator import Policy, Simulator
from tinyrl_gen.model import Model, Network
from tinyrl_gen.model.frozen import Bits
from tinyrl_gen.model.score import Returns, Score
from tinyrl_gen.options import Options
from tinyrl_gen.quantize.learners import real_layers
from tinyrl_gen.quantize.policies import Quantizer
from tinyrl_gen.reference.conversions import encode_observation
from tinyrl_gen.runners.agents import as_firmware, frozen_policy
from tinyrl_gen.targets import TARGETS

SMALL_LAYER = 0.15  # of the weights: widening it costs little
WORTH_A_COPY = 512  # weights: with fewer, the code of a second network takes more than its narrower weights save
MOST_CODES = 2**24  # of observations to calibrate on
SECOND_LOOK = 3  # times the episodes, where noise leaves a loss in doubt
LONG_LOOK = 100_000  # steps, after which a second would take too long

Scorer = Callable[[int | None], Score]  # over this many episodes, or the usual number


@dataclass(frozen=True)
class Candidate:
    """A model at its widest, with what it takes to narrow it and to judge the result."""

    model: Model
    quantizer: Quantizer | None = None
    original: Scorer | None = None
    agreement: Callable[[Model], float] | None = None  # with an imported network


def scorer(simulator: Simulator, policy: Policy, options: Options) -> Scorer:
    return cache(lambda episodes: checks.score(simulator, policy, options, episodes))


def trained_here(model: Model, experience: Experience, simulator: Simulator | None, options: Options) -> Candidate:
    """Under a budget, a policy does best to share the learner's weights."""
    if not isinstance(network := model.function, Network) or options.bits == 16:
        return Candidate(model)
    is_tight = options.flash or options.ram or TARGETS[model.deployment.target].flash
    shares = model.deployment.learner and (is_tight or network.size < WORTH_A_COPY)
    if options.bits != 8 and (shares or not simulator):
        return Candidate(model)
    observations = encode_observation(model, experience.last(MOST_CODES // network.widths[0]).seen)
    quantizer = Quantizer.of(model, real_layers(model, network, observations), observations)
    if not simulator:
        return Candidate(model, quantizer)
    score = scorer(simulator, frozen_policy(model, c_files(model))[0], options)

    def original(episodes: int | None) -> Score:
        with as_firmware(simulator, model):
            return score(episodes)

    return Candidate(model, quantizer, original)


def narrowest(candidate: Candidate, problem: Problem | None, options: Options) -> tuple[Model, Returns | None]:
    """With no return to test, only --bits narrows it."""
    quantizer, original = candidate.quantizer, candidate.original
    model = quantizer.at([8] * len(quantizer.layers)) if quantizer and options.bits == 8 else candidate.model
    if not (problem and original):
        return model, checks.measure_returns(model, c_files(model), problem, options) if problem else None
    if quantizer and options.bits in (None, "auto"):
        for narrow in map(quantizer.at, _narrow_forms(quantizer)):
            returns, is_kept = _compared(narrow, problem, original, options)
            if is_kept:
                return narrow, returns
    return model, _compared(model, problem, original, options)[0]


def _compared(model: Model, problem: Problem, original: Scorer, options: Options) -> tuple[Returns, bool]:
    """Its return, and whether that is surely kept: it may lose only half of what is tolerated."""
    usual, files, simulator = original(None), c_files(model), problem.simulator
    assert simulator
    for wanted in (None, SECOND_LOOK * usual.episodes):
        score = original(wanted)
        began = simulator.steps
        found = checks.measure_returns(model, files, problem, options.model_copy(update={"episodes": score.episodes}))
        assert found
        returns = replace(found, original=score)
        least = score.mean - usual.tolerance / 2
        is_kept = returns.agent.mean >= max(least, min(score.mean, options.min_return or -math.inf))
        is_final = options.episodes or simulator.steps - began > LONG_LOOK
        if is_kept or is_final or returns.agent.mean < least - 4 * usual.standard_error:
            break
    return returns, is_kept


def _narrow_forms(quantizer: Quantizer) -> Iterator[list[Bits]]:
    sizes = [layer.weights.size for layer in quantizer.layers]
    yield [8] * len(sizes)
    mixed: list[Bits] = [16 if size < SMALL_LAYER * sum(sizes) else 8 for size in sizes]
    if 8 in mixed and 16 in mixed:
        yield mixed
