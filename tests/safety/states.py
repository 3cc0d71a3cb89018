"""The states that a learner can reach, as C: the invariant of the proofs, and the fuzzer's bounds."""

from pathlib import Path

from tinyrl_gen.emit.rendering import _environment, context
from tinyrl_gen.fixed import INT16_MAX
from tinyrl_gen.model import Discrete, Network
from tinyrl_gen.model.settings import SLOWEST_RATE_SHIFT


def rendered(template, model):
    """A harness from this folder, which sees what the product's templates see."""
    text = Path(__file__).with_name(f"{template}.j2").read_text(encoding="utf-8")
    return _environment().from_string(text).render(context(model), within_reach=within_reach(model))


def within_reach(model):
    """A statement WITHIN(member, least, most) for each member of `learner` that cannot hold just any value."""
    settings, lines = model.settings, []

    def each(member, least, most, start=0, count=1):
        lines.append(f"for (int i = {start}; i < {start + count}; i++) WITHIN(learner.{member}, {least}, {most});")

    for weights in ["weights[i]", "target_weights[i]"][: 1 + bool(settings.sync_every)]:
        for bounds in _weights(model):
            each(weights, *bounds)
    each("rate_shift", 0, SLOWEST_RATE_SHIFT)
    if settings.halvings:
        lines.append("//@ split learner.rate_shift;")
        each("annealing", 0, f"({SLOWEST_RATE_SHIFT} - learner.rate_shift) * {settings.halve_every}L")
    if settings.longest_hold > 1:
        each("held_action", 0, model.actions.count - 1)
    if settings.memory:
        each("stored", 0, settings.memory)
        each("newest", 0, settings.memory - 1)
        for member, space in {"action": model.actions, "obs": model.observation, "next": model.observation}.items():
            if isinstance(space, Discrete):
                each(f"memory[i].{member}", space.first, space.last, count=settings.memory)
    return "\n".join(lines)


def _weights(model):
    if isinstance(model.function, Network):
        start = 0
        for layer in model.function.layers:
            yield -layer.limit, layer.limit, start, layer.size
            start += layer.size
    else:
        marked = "agent_weights[i] == INT16_MIN ? INT16_MIN : "  # as forbidden, which it stays
        yield f"({marked}{-INT16_MAX})", f"({marked}{INT16_MAX})", 0, model.function.size
