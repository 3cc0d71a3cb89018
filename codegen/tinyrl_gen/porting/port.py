"""Makes a model from an imported one, with a learner where it can have one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.envs.experience import Experience, rollout
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import DISCOUNT_BITS, LONGEST_DISCOUNT, to_fixed
from tinyrl_gen.importers import Imported
from tinyrl_gen.model import Deployment, Discrete, Frozen, Image, Model, Settings, Table, Vector
from tinyrl_gen.options import Options
from tinyrl_gen.porting import calibration, inputs, outputs, tables
from tinyrl_gen.porting.agreement import agreement
from tinyrl_gen.porting.calibration import Observations
from tinyrl_gen.porting.matching import matched, with_layout_played
from tinyrl_gen.porting.original import Original
from tinyrl_gen.quantize.learners import obstacle, with_learner
from tinyrl_gen.quantize.policies import Quantizer
from tinyrl_gen.real import RealNetwork
from tinyrl_gen.runners import views
from tinyrl_gen.train.budget import with_spare_ram_used
from tinyrl_gen.train.masks import MaskLog
from tinyrl_gen.train.settings import device_settings
from tinyrl_gen.train.survey import SHORTEST_LIMIT, Survey, explore

USUAL_DISCOUNT = 0.99
RECORDED = 1024  # steps
MASKED_STEPS = 50_000  # of the policy, to see the masks of the states that it reaches
UNCHOSEN = Settings(rate_shift=0, exploration_floor=0, exploration_decay=1)


@dataclass(frozen=True, eq=False)
class Port:
    model: Model  # at its widest
    original: Original
    experience: Experience
    notes: tuple[str, ...]
    quantizer: Quantizer | None = None  # gives the narrower forms of a network
    agreement: Callable[[Model], float] | None = None  # of any of those with the original


def port(
    imported: Imported,
    name: str,
    problem: Problem | None,
    given: NDArray[Any] | None,
    options: Options,
    *,
    plays: bool = True,
) -> Port:
    """It is calibrated on the simulator if it `plays` and on the given observations, or else on its declared bounds."""
    original, simulator = matched(imported, problem), problem.simulator if problem and plays else None
    if simulator and original.map_shape:
        simulator.view = lambda _, __: 0  # until its coding is known, a map is read from the environment itself
    explored = explore(simulator, options.seed) if simulator else None
    original = with_layout_played(original, simulator) if simulator else original
    porter = _Porter(original, simulator, explored, options)
    is_masked = bool(problem and problem.simulator and problem.simulator.masked)
    discount, discount_notes = _discount(imported.discount) if options.discount is None else (options.discount, [])
    blank = Model(
        name,
        Discrete(1),
        original.actions,
        Frozen("vector", ()),
        reward_fraction_bits=0,
        discount=to_fixed(discount, DISCOUNT_BITS),
        settings=UNCHOSEN,
        weights=(),
        runtime_masks=is_masked and original.ranges is None,
        action_names=problem.action_names if problem else (),
        deployment=options.deployment(Deployment()),
        is_actor=imported.is_actor or original.ranges is not None,
    )
    network, is_numbered = original.function, isinstance(original.observation, Discrete)
    if isinstance(network, RealNetwork) and not (is_numbered and original.ranges is None):
        found = porter.network(blank, network, calibration.gathered(original, simulator, given, options.seed))
    elif given is None:
        found = porter.table(blank)
    else:
        raise InputError("the model becomes a table, which needs no observations: leave out --calibration")
    notes = [*imported.notes, *original.notes, *found.notes]
    if found.quantizer and found.model.channels and not simulator and given is None:
        notes += ["It is calibrated on its declared bounds. If readings use little of those, give --calibration."]
    if found.model.deployment.learner:
        notes += discount_notes
    return replace(found, notes=tuple(notes))


def _discount(recorded: float | None) -> tuple[float, list[str]]:
    """The learner's, with a note if it is not the one that the model records."""
    if recorded is None or not 0 <= recorded <= 1:
        return USUAL_DISCOUNT, [
            f"The learner takes the discount to be {USUAL_DISCOUNT}: give --discount if it was another."
        ]
    if LONGEST_DISCOUNT < recorded < 1:
        note = (
            f"The learner takes the discount to be {LONGEST_DISCOUNT:.5f}, the nearest to {recorded} that is below 1."
        )
        return LONGEST_DISCOUNT, [note]
    return recorded, []


@dataclass(frozen=True)
class _Porter:
    original: Original
    simulator: Simulator | None
    explored: Experience | None  # at random
    options: Options

    def table(self, model: Model) -> Port:
        observation, table, values = tables.tabulated(self.original)
        weights, bits = tables.rounded(values, abs(self.explored.rewards).max() if self.explored else 0)
        model = replace(model, observation=observation, function=table, weights=weights, reward_fraction_bits=bits)
        first = observation.first if isinstance(observation, Discrete) else 0
        experience = self._experience(model, first + np.linspace(0, table.rows - 1, RECORDED, dtype=int))
        masks = MaskLog()
        masks.add(self.explored or experience)
        masks.add(experience)
        model, notes = self._settled(masks.built_in(model), experience, None)
        return Port(model, self.original, experience, notes)

    def network(self, model: Model, network: RealNetwork, observations: Observations) -> Port:
        original, checked = self.original, observations[:: max(1, len(observations) // RECORDED)]
        observation = inputs.observation_coding(original, network, observations)
        model = replace(model, observation=observation, function=Frozen(inputs.input_coding(observation), ()))
        layers, notes = inputs.on_codes(network, observation), tuple[str, ...]()
        if original.ranges is None:
            layers = outputs.giving_values(network, layers, original.outputs(checked))
        else:
            layers, ranges = outputs.giving_actions(network, layers, original.ranges, original.outputs(checked))
            model = replace(model, action_ranges=tuple(zip(*ranges.tolist(), strict=True)))
            notes = outputs.unused_range(ranges, original.ranges)
        quantizer = Quantizer.of(model, layers, inputs.coded(model, observations))
        reason = None if model.is_actor else obstacle(model, quantizer.layers)
        if model.deployment.learner and not (model.is_actor or reason):
            model = with_learner(model, quantizer.layers, quantizer.inputs)
        experience = self._experience(model, observations[:RECORDED])
        model, why_not = self._settled(model, experience, reason)
        quantizer = replace(quantizer, model=model)
        widest = quantizer.at([16] * len(quantizer.layers))
        return Port(widest, original, experience, notes + why_not, quantizer, partial(agreement, original, checked))

    def _experience(self, model: Model, seen: Observations) -> Experience:
        """The original's own steps. With no simulator, these observations stand in for them."""
        observation = model.observation
        if simulator := self.simulator:
            if isinstance(observation, Image):
                simulator.reads_image(observation.shape, planar=observation.planar)
            elif isinstance(observation, Vector) and not isinstance(model.function, Table):
                simulator.reads_vector(observation.size)
            simulator.view = views.stacked(1, model.image)
            steps = MASKED_STEPS if simulator.masked and isinstance(observation, Discrete) else RECORDED
            return rollout(simulator, self.original.policy(simulator), steps, derive_seed(self.options.seed, "steps"))
        actions = model.actions.first + self.original.outputs(seen).argmax(axis=1)
        seen = inputs.coded(model, seen).astype(np.uint8) if model.image else seen
        no_masks, zeros = np.zeros((len(seen), 0), np.uint8), np.zeros(len(seen), np.int64)
        return Experience(seen, no_masks, actions, zeros.astype(float), np.roll(seen, -1, axis=0), no_masks, zeros)

    def _settled(self, model: Model, experience: Experience, obstacle: str | None) -> tuple[Model, tuple[str, ...]]:
        """With the learner's settings, or with a note on why there is none."""
        if not model.can_learn:
            reason = obstacle or "its outputs are not Q-values"
            if self.options.learner:
                raise InputError(f"the model cannot learn on the device, since {reason}: leave out --learner")
            notes = (f"There is no learner, since {reason}.",) if model.deployment.learner else ()
            return replace(model, deployment=replace(model.deployment, learner=False)), notes
        if self.simulator and self.explored:
            survey = Survey.of(self.explored, self.simulator.episode_limit)
        else:
            survey = replace(Survey.of(experience, SHORTEST_LIMIT), sparse=False, deterministic=False)
        model = replace(model, settings=device_settings(model.learned, survey, model.real_discount))
        return with_spare_ram_used(model, self.options), ()
