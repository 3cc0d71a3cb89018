"""Makes a model from an imported one, with a learner where it can have one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.envs.experience import Experience, rollout
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.envs.simulator import Simulator
from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import DISCOUNT_BITS, to_fixed
from tinyrl_gen.importers import Imported
from tinyrl_gen.model import Deployment, Discrete, Frozen, Image, Model, Settings, Table, Vector
from tinyrl_gen.options import Options
from tinyrl_gen.porting import calibration, coding, tables
from tinyrl_gen.porting.calibration import Observations
from tinyrl_gen.porting.original import Original, matched
from tinyrl_gen.quantize.learners import obstacle, with_learner
from tinyrl_gen.quantize.policies import Quantizer
from tinyrl_gen.real import RealNetwork
from tinyrl_gen.reference.conversions import encode
from tinyrl_gen.runners import views
from tinyrl_gen.train.budget import with_spare_ram_used
from tinyrl_gen.train.masks import MaskLog
from tinyrl_gen.train.settings import device_settings
from tinyrl_gen.train.survey import Survey, explore

USUAL_DISCOUNT = 0.99
RECORDED = 1024  # steps
MASKED_STEPS = 50_000  # of the policy, to see the masks of the states that it reaches


@dataclass(frozen=True, eq=False)
class Port:
    model: Model  # at its widest
    quantizer: Quantizer | None  # gives the narrower forms of a network
    original: Original
    experience: Experience
    notes: tuple[str, ...]


def port(imported: Imported, name: str, problem: Problem | None, given: NDArray[Any] | None, options: Options) -> Port:
    """With a simulator, or else with the given observations, or else with the bounds that the model declares."""
    original, simulator = matched(imported, problem), problem.simulator if problem else None
    discount = next(found for found in (options.discount, imported.discount, USUAL_DISCOUNT) if found is not None)
    model = Model(
        name,
        Discrete(1),
        original.actions,
        Table(1, 1),
        reward_fraction_bits=0,
        discount=to_fixed(discount, DISCOUNT_BITS),
        settings=Settings(0, 0, 1),
        weights=(),
        action_names=problem.action_names if problem else (),
        deployment=options.deployment(Deployment()),
        is_actor=imported.is_actor or original.ranges is not None,
    )
    if simulator:
        _make_ready(original, simulator)
    explored = explore(simulator, options.seed) if simulator else None
    model = replace(model, runtime_masks=bool(simulator and simulator.masked and original.ranges is None))
    is_numbered = isinstance(original.observation, Discrete)
    if not isinstance(network := original.function, RealNetwork) or (is_numbered and original.ranges is None):
        found = _table(model, original, simulator, explored, options)
    else:
        observations = _observations(original, simulator, given, imported.planar, options.seed)
        found = _network(model, original, network, observations, simulator, explored, options)
    notes = (*imported.notes, *found.notes)
    if found.model.deployment.learner and options.discount is None and imported.discount is None:
        notes += (f"the learner takes the discount to be {USUAL_DISCOUNT}: give --discount if it was another",)
    return replace(found, notes=notes)


def _make_ready(original: Original, simulator: Simulator) -> None:
    """Until its coding is known, a map is passed by, and read from the environment itself."""
    if original.map_shape:
        simulator.view = lambda _, __: 0


def _table(
    model: Model, original: Original, simulator: Simulator | None, explored: Experience | None, options: Options
) -> Port:
    observation, table, values = tables.tabulated(original)
    weights, bits = tables.rounded(values, abs(explored.rewards).max() if explored else 0)
    model = replace(model, observation=observation, function=table, weights=weights, reward_fraction_bits=bits)
    if simulator and explored:
        steps = MASKED_STEPS if simulator.masked else RECORDED
        experience = rollout(simulator, original.policy(simulator), steps, derive_seed(options.seed, "recording"))
        masks = MaskLog()
        masks.add(explored)
        masks.add(experience)
        model = masks.built_in(model)
    else:
        assert isinstance(observation, Discrete)
        experience = _in_turn(original, observation.first + np.linspace(0, observation.count - 1, RECORDED, dtype=int))
    return _settled(Port(model, None, original, experience, ()), None, simulator, explored, options)


def _network(
    model: Model,
    original: Original,
    network: RealNetwork,
    observations: Observations,
    simulator: Simulator | None,
    explored: Experience | None,
    options: Options,
) -> Port:
    observation = coding.observation_coding(original, network, observations)
    layers = coding.on_codes(network, observation)
    if original.ranges is None:
        layers = coding.giving_values(network, layers)
    else:
        layers, ranges = coding.giving_actions(
            network, layers, original.ranges, original.outputs(observations[:RECORDED])
        )
        model = replace(model, action_ranges=tuple(zip(*ranges.tolist(), strict=True)))
    kind = Frozen(
        "vector" if isinstance(observation, Vector) else "image" if isinstance(observation, Image) else "one_hot", ()
    )
    model = replace(model, observation=observation, function=kind)
    codes = observations if isinstance(observation, Discrete) else encode(observation.channels, observations)
    quantizer = Quantizer(model, layers, codes)
    if not (model.is_actor or (reason := obstacle(model, quantizer.layers))) and options.learner is not False:
        quantizer.model = with_learner(model, quantizer.layers, quantizer.inputs)
    if simulator:
        if image := model.image:
            simulator.reads_image(image.shape, planar=image.planar)
        elif isinstance(observation, Vector):
            simulator.reads_vector(observation.size)
        simulator.view = views.stacked(1, model.image)
        experience = rollout(simulator, original.policy(simulator), RECORDED, derive_seed(options.seed, "recording"))
    else:
        experience = _in_turn(original, observations[:RECORDED])
        if model.image:
            experience = replace(
                experience,
                seen=codes[:RECORDED].astype(np.uint8),
                following=np.roll(codes[:RECORDED], -1, axis=0).astype(np.uint8),
            )
    found = _settled(
        Port(quantizer.model, quantizer, original, experience, ()),
        None if model.is_actor else reason,
        simulator,
        explored,
        options,
    )
    quantizer.model = found.model
    return replace(found, model=quantizer.at([16] * len(quantizer.layers)))


def _settled(
    found: Port, reason: str | None, simulator: Simulator | None, explored: Experience | None, options: Options
) -> Port:
    """Gives the learner its settings, or says why there is none."""
    model = found.model
    if not model.can_learn:
        reason = reason or "it is an actor, whose outputs are not Q-values"
        if options.learner:
            raise InputError(f"the model cannot learn on the device, since {reason}: leave out --learner")
        model = replace(model, deployment=replace(model.deployment, learner=False))
        return replace(found, model=model, notes=(f"there is no learner, since {reason}",) * (options.learner is None))
    survey = Survey.of(explored or found.experience, simulator.episode_limit if simulator else 1000)
    survey = survey if explored else replace(survey, sparse=False, deterministic=False)
    model = replace(model, settings=device_settings(model.learned, survey, model.real_discount))
    return replace(found, model=with_spare_ram_used(model, options))


def _observations(
    original: Original, simulator: Simulator | None, given: NDArray[Any] | None, planar: bool, seed: int
) -> Observations:
    if isinstance(states := original.observation, Discrete):
        return np.arange(states.first, states.last + 1)
    parts = [] if given is None else [calibration.from_array(original, given, likelier_planar=planar)]
    parts += [calibration.from_rollouts(original, simulator, seed)] if simulator else []
    return np.concatenate(parts) if parts else calibration.from_bounds(original, seed)


def _in_turn(original: Original, seen: Observations) -> Experience:
    """With no simulator, these stand in for a recording."""
    no_masks, zeros = np.zeros((len(seen), 0), np.uint8), np.zeros(len(seen), np.int64)
    actions = original.actions.first + original.outputs(seen).argmax(axis=1)
    return Experience(seen, no_masks, actions, zeros.astype(float), np.roll(seen, -1, axis=0), no_masks, zeros)
