"""The last stages, which every way of making a model shares."""

from dataclasses import replace
from pathlib import Path

from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.model.history import Trial
from tinyrl_gen.narrowing import Candidate, narrowest
from tinyrl_gen.options import Options
from tinyrl_gen.output import Output
from tinyrl_gen.publishing import publish
from tinyrl_gen.saved import Saved
from tinyrl_gen.train.trial import try_learner

LEAST_AGREEMENT = 0.85  # where there is no return to judge by


def ship(
    destination: Path, saved: Saved, candidate: Candidate, problem: Problem | None, options: Options, *failures: str
) -> Output:
    """Narrows the policy, runs it and the learner in the simulator if there is one, and publishes them."""
    model, returns = narrowest(candidate, problem, options)
    trials: dict[str, Trial] = {}
    agreement = candidate.agreement(model) if candidate.agreement else None
    way_out = "use more --bits" if options.bits == 8 else "check that any calibration is typical, and free of glitches"
    if not returns and agreement is not None and agreement < LEAST_AGREEMENT:
        failures += (f"the C acts as the model does on only {agreement:.0%} of the observations: {way_out}",)
    if returns and (original := returns.original) and returns.agent.mean < original.mean - original.tolerance:
        failures += (f"the return is lost: the C scores {returns.agent} and the original {original}: {way_out}",)
    elif returns and problem and problem.simulator and model.deployment.learner:
        model, trials = try_learner(model, problem.simulator, returns, options)
    assert saved.history
    training = replace(saved.history.training, agreement=agreement)
    history = replace(saved.history, training=training, returns=returns, trials=trials)
    saved = replace(saved, model=model, history=history)
    return Output(destination, saved, publish(destination, saved, options, failures))
