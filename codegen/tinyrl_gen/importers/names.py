"""What the names of layers and outputs say of their part in a model."""

import re
from collections.abc import Iterable

COPIES = {"target", "targ", "tgt", "old", "ema"}
ACTORS = {"actor", "pi", "policy", "action", "actions", "mu", "mean", "logits", "advantage", "adv"}
CRITICS = {"critic", "value", "values", "val", "vf", "v", "qf", "q"}
SCALING = {"mean", "std", "var", "rms", "norm", "normalize", "normalizer", "scaler"}
SPREADS = {"std", "logstd", "sigma"}


def words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def role(name: str) -> str:
    """Actor, critic or neither. In "actor_critic.actor" and "policy.value_net", the last telling part decides."""
    for part in map(words, reversed(re.split(r"[:./]", name))):
        if bool(part & ACTORS) != bool(part & CRITICS):
            return "actor" if part & ACTORS else "critic"
        if part & ACTORS:
            break
    return ""


def listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return ", ".join(name[:60] for name in distinct[:4]) + (", ..." if len(distinct) > 4 else "")
