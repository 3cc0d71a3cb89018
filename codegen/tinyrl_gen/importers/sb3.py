"""The deterministic policy in a Stable-Baselines3 .zip, as `predict` runs it."""

import base64
import io
import json
import math
import re
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers import signals
from tinyrl_gen.importers.arrays import Tensors
from tinyrl_gen.importers.files import unpack
from tinyrl_gen.importers.imported import Imported
from tinyrl_gen.importers.pickles import as_array, as_dtype, name_of, unpickle
from tinyrl_gen.importers.signals import Signal
from tinyrl_gen.importers.sizes import MOST_LAYERS, MOST_VALUES, check_size
from tinyrl_gen.importers.torch_file import read_torch

MOST_DATA_BYTES = 50_000_000
NATURE_STRIDES = {"cnn.0": 4, "cnn.2": 2, "cnn.4": 1}
ACTIVATIONS = {"ReLU": "relu", "Tanh": "tanh"}
NEEDED = ("policy_class", "policy_kwargs", "observation_space", "action_space", "gamma")
UNNORMALIZED = "It was trained with VecNormalize, and no statistics were found: give them with --normalize."


@dataclass(frozen=True)
class Family:
    """Where a kind of policy keeps the layers that decide. Every name is a prefix in its state dict."""

    extractor: str
    hidden: tuple[str, ...]
    head: str  # "" if it is the last of the hidden layers
    activation: str
    unused: str  # a pattern for the tensors that take no part


Q_NETWORK = Family("q_net.features_extractor", ("q_net.q_net",), "", "relu", r"q_net_target\.")
ACTOR_CRITIC = Family(
    "features_extractor",
    ("mlp_extractor.shared_net", "mlp_extractor.policy_net"),
    "action_net",
    "tanh",
    r"log_std$|(mlp_extractor\.)?value_net\.|(vf|sde)_features_extractor\.",
)
SAC = Family("actor.features_extractor", ("actor.latent_pi",), "actor.mu", "relu", r"critic|actor\.(log_std|sde_)")
TD3 = Family("actor.features_extractor", ("actor.mu",), "", "relu", r"critic|actor_target\.")
FAMILIES = {
    "stable_baselines3.dqn.policies": Q_NETWORK,
    "stable_baselines3.common.policies": ACTOR_CRITIC,
    "stable_baselines3.ppo.policies": ACTOR_CRITIC,
    "stable_baselines3.sac.policies": SAC,
    "stable_baselines3.td3.policies": TD3,
    "sb3_contrib.tqc.policies": SAC,
}


def is_sb3(archive: zipfile.ZipFile) -> bool:
    return "data" in archive.namelist()


def read_sb3(archive: zipfile.ZipFile) -> Imported:
    if "parameter_list" in archive.namelist():
        raise InputError("this is from the TensorFlow Stable-Baselines: export it to ONNX, or train it in version 3")
    check_size(archive.getinfo("data").file_size, MOST_DATA_BYTES, "bytes of settings")
    settings = {key: _decoded(key, value) for key, value in json.loads(unpack(archive, "data")).items()}
    return read_policy(settings, read_torch(unpack(archive, "policy.pth")))


def _decoded(key: str, value: Any) -> Any:
    """Fields that are not needed are read too, so that a hostile one is reported."""
    if not (isinstance(value, dict) and ":serialized:" in value):
        return value
    try:
        return unpickle(io.BytesIO(base64.b64decode(value[":serialized:"])))
    except (ValueError, TypeError, AttributeError, LookupError):
        if key in NEEDED:
            raise
        return None


def read_policy(settings: dict[str, Any], tensors: Tensors) -> Imported:
    """`settings` holds the algorithm's attributes, with records in place of objects."""
    family, options = _family(settings["policy_class"]), settings.get("policy_kwargs") or {}
    observation, actions = _space(settings["observation_space"]), _space(settings["action_space"])
    if isinstance(actions, spaces.Dict):
        raise InputError("Dict actions are not supported: use Discrete or Box")
    activation = _activation(options, family)
    left = _deciding(tensors, family)
    signal = _features(observation, options, left, family.extractor)
    hidden = [name for prefix in family.hidden for name in _numbered(left, prefix)]
    head = hidden.pop() if not family.head else (_numbered(left, family.head) or [family.head])[0]
    for name in hidden:
        signal = signals.activated(signals.dense(signal, *_take(left, name)), activation)
    signal = signals.dense(signal, *_take(left, head))
    if left:
        raise InputError(f"its policy has a layer that is not supported, {next(iter(left))}: export it to ONNX")
    if signal.width != spaces.flatdim(actions):
        raise ValueError("the policy does not fit its action space")
    if family is SAC and head != family.head:  # with gSDE, the head is a Linear and a Hardtanh
        signal = signals.clipped(signal, -(limit := float(as_array(options.get("clip_mean", 2.0)))), limit)
    if isinstance(actions, spaces.Box) and (family in (SAC, TD3) or options.get("squash_output")):
        if family is not ACTOR_CRITIC or settings.get("use_sde"):
            signal = signals.activated(signal, "tanh")
        low, high = signals.floats(actions.low).ravel(), signals.floats(actions.high).ravel()
        signal = signals.scaled(signal, (high - low) / 2, (high + low) / 2)
    discount = float(as_array(settings["gamma"])) if settings.get("gamma") is not None else None
    # Only VecNormalize makes an on-policy algorithm keep this.
    notes = (UNNORMALIZED,) if family is ACTOR_CRITIC and settings.get("_last_original_obs") else ()
    network = signals.network(signal)
    return Imported(network, observation, actions, signal.planar, family is not Q_NETWORK, discount, notes)


def _family(policy: Any) -> Family:
    whole = policy.name if name_of(policy) else ""
    if family := FAMILIES.get(whole.rpartition(".")[0]):
        return family
    raise InputError(
        f"its policy, {whole if name_of(policy).endswith('Policy') else 'a custom class'}, is not supported: "
        "use a standard policy of DQN, PPO, A2C, SAC, TQC, TD3 or DDPG, or export the network to ONNX"
    )


def _class_name(value: Any) -> str:
    """A class from the user's own script is pickled whole, with its name among the arguments."""
    if isinstance(value, type):
        return name_of(value)
    inner = getattr(value, "arguments", ())
    return next((part for part in inner if isinstance(part, str)), "a custom class")


def _activation(options: dict[str, Any], family: Family) -> str:
    if "activation_fn" not in options:
        return family.activation
    chosen = options["activation_fn"]
    if name_of(chosen) not in ACTIVATIONS or not chosen.name.startswith("torch."):
        raise InputError(f"its activation, {_class_name(chosen)}, is not supported: train with ReLU or Tanh")
    return ACTIVATIONS[name_of(chosen)]


def _deciding(tensors: Tensors, family: Family) -> Tensors:
    """Newer actor-critics list the actor's extractor twice, and older policies of other kinds the whole policy's."""
    twin = "pi_features_extractor." if family is ACTOR_CRITIC else "features_extractor."
    return {name: tensor for name, tensor in tensors.items() if not re.match(f"{family.unused}|{twin}", name)}


def _features(observation: Space[Any], options: dict[str, Any], left: Tensors, prefix: str) -> Signal:
    extractor = options.get("features_extractor_class")
    if extractor and not extractor.name.startswith("stable_baselines3."):
        raise InputError(f"its feature extractor, {_class_name(extractor)}, is custom code: export the policy to ONNX")
    is_nature = f"{prefix}.cnn.0.weight" in left
    if not (is_nature or _is_image(observation)):
        return signals.observed((1, spaces.flatdim(observation)))
    signal = signals.as_planes(signals.observed((1, *(observation.shape or ()))))
    if _is_image(observation) and options.get("normalize_images", True):
        signal = signals.scaled(signal, 1 / 255)
    if not is_nature:
        return signals.flattened(signal)
    for name, stride in NATURE_STRIDES.items():
        signal = signals.activated(signals.convolved(signal, *_take(left, f"{prefix}.{name}"), stride), "relu")
    return signals.activated(signals.dense(signals.flattened(signal), *_take(left, f"{prefix}.linear.0")), "relu")


def _numbered(tensors: Tensors, prefix: str) -> list[str]:
    """The dense layers of a Sequential, in which an activation comes between each two."""
    names = (f"{prefix}.{2 * index}" for index in range(MOST_LAYERS))
    return [name for name in names if f"{name}.weight" in tensors and tensors[f"{name}.weight"].ndim == 2]


def _take(tensors: Tensors, name: str) -> tuple[Any, Any]:
    return tensors.pop(f"{name}.weight"), tensors.pop(f"{name}.bias")


def _is_image(space: Space[Any]) -> bool:
    if not isinstance(space, spaces.Box) or len(space.shape) != 3 or space.dtype != np.uint8:
        return False
    return bool((space.low == 0).all() and (space.high == 255).all())


def _space(record: Any, is_inner: bool = False) -> Space[Any]:
    """From Gym's or Gymnasium's."""
    kind, state = name_of(record), record.state
    if kind == "Box":
        low, high = as_array(state["low"]), as_array(state["high"])
        check_size(math.prod(low.shape), MOST_VALUES, "inputs")
        box = spaces.Box(low.copy(), high.copy(), dtype=as_dtype(state["dtype"]).type)
        if not (is_inner and _is_image(box)):
            return box
    if kind == "Discrete" and not is_inner:
        if as_array(state.get("start", 0)):
            raise InputError("Stable-Baselines3 ignores the start of a Discrete space: train with one that starts at 0")
        return spaces.Discrete(check_size(int(as_array(state["n"])), MOST_VALUES, "states or actions"))
    if kind == "Dict" and not is_inner:
        return spaces.Dict([(key, _space(inner, is_inner=True)) for key, inner in state["spaces"].items()])
    found = f"{'an image' if kind == 'Box' else kind} within a Dict" if is_inner else f"a {kind} space"
    raise InputError(f"{found} is not supported: use Discrete, Box, or a Dict of Boxes that are not images")
