"""How often a model does what its original does, on observations as they were before any coding."""

import numpy as np

from tinyrl_gen.model import Model
from tinyrl_gen.porting.calibration import Observations
from tinyrl_gen.porting.inputs import coded
from tinyrl_gen.porting.original import Original
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.conversions import decode_action

NEAR = 0.1  # of a continuous action's standard deviation
TIED = 1e-6  # of a value: closer than single precision tells apart


def agreement(original: Original, observations: Observations, model: Model) -> float:
    wanted = original.outputs(observations)
    found = policy.evaluate(model, policy.constants(model), coded(model, observations))
    if original.ranges is not None:
        wanted, steps = wanted.clip(*original.ranges), np.array(model.action_coding)[:, 1]
        is_near = abs(decode_action(model, found) - wanted) <= NEAR * wanted.std(axis=0) + 16 * steps
        return float(is_near.all(axis=1).mean())
    best, chosen = wanted.max(axis=1), wanted[np.arange(len(wanted)), found.argmax(axis=1)]
    return float(np.mean(best - chosen <= TIED * abs(best)))
