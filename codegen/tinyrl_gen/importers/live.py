"""Models that are objects in this process. Each is checked against its own outputs."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from importlib import import_module
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
from gymnasium import spaces

from tinyrl_gen.errors import InputError
from tinyrl_gen.importers.files import one_line
from tinyrl_gen.importers.imported import Imported
from tinyrl_gen.importers.onnx_file import onnx_package
from tinyrl_gen.importers.onnx_graph import read_onnx
from tinyrl_gen.importers.pickles import unpickle
from tinyrl_gen.importers.sb3 import read_policy
from tinyrl_gen.importers.sizes import MOST_STORED, check_size
from tinyrl_gen.importers.statistics import Statistics, statistics_of
from tinyrl_gen.real import Floats, RealNetwork

SAMPLES = 32
POLICY_OPTIONS = ("activation_fn", "features_extractor_class", "normalize_images", "squash_output", "clip_mean")
STATISTICS = ("observation_space", "obs_rms", "norm_obs", "norm_reward", "clip_obs", "epsilon")


def is_a(thing: object, kind: str) -> bool:
    """By the name of a class, so that its framework need not be imported."""
    return any(base.__name__ == kind for base in type(thing).__mro__)


def live_statistics(env: object) -> Statistics:
    """Of a VecNormalize, which may lie within other wrappers."""
    while not is_a(env, "VecNormalize"):
        if (env := getattr(env, "venv", None)) is None:
            raise InputError("normalize takes a VecNormalize, the path of its file, or 'none'")
    return statistics_of(_recorded({key: vars(env).get(key) for key in STATISTICS}), "its VecNormalize")


def live_tensors(state_dict: dict[Any, Any]) -> bytes:
    """As a file would hold them."""
    if torch := sys.modules.get("torch"):
        torch.save(state_dict, saved := io.BytesIO(), pickle_protocol=4)
        return saved.getvalue()
    return bytes(cloudpickle.dumps(state_dict))


def read_live_policy(policy: Any, discount: float | None) -> Imported:
    options = policy._get_constructor_parameters()
    settings = {
        "policy_class": type(policy),
        "policy_kwargs": {key: options[key] for key in POLICY_OPTIONS if key in options},
        "observation_space": policy.observation_space,
        "action_space": policy.action_space,
        "use_sde": options.get("use_sde"),
        "gamma": discount,
    }
    tensors = {name: tensor.detach().cpu().double().numpy() for name, tensor in policy.state_dict().items()}
    model, space = read_policy(_recorded(settings), tensors), deepcopy(policy.observation_space)
    space.seed(0)
    with _evaluating(policy):
        for _ in range(SAMPLES):
            seen = _modest(space)
            flat = np.asarray(spaces.flatten(space, seen)).reshape(space.shape if model.planar else -1)
            _check(model, flat, [policy.predict(seen, deterministic=True)[0]])
    return model


def read_live_module(module: Any, shape: tuple[int, ...] | None) -> Imported:
    torch = import_module("torch")  # loaded already, and no dependency of ours
    onnx_package()
    if (weights := next(module.parameters(), None)) is None:
        raise InputError("it has no weights: give the network that chooses the action")
    check_size(sum(tensor.numel() for tensor in module.parameters()), MOST_STORED)

    def batch(seen: Floats) -> Any:
        return torch.tensor(seen[None], dtype=weights.dtype, device=weights.device)

    with _evaluating(module), torch.no_grad():
        shape = _accepted_shape(module, shape, batch)
        try:
            torch.onnx.export(module, (batch(np.zeros(shape)),), saved := io.BytesIO(), dynamo=False)
        except Exception as error:
            remedy = "wrap it in a module whose forward() takes the observation and returns one tensor"
            raise InputError(f"PyTorch cannot trace it ({one_line(error)}): {remedy}") from error
        model, draws = read_onnx(saved.getvalue(), None, shape), np.random.default_rng(0)
        for sample in range(SAMPLES):
            seen = draws.normal(0, 10.0 ** (sample % 3 - 1), shape)
            outputs = module(batch(seen))
            outputs = outputs.values() if isinstance(outputs, dict) else outputs
            tensors: Any = [outputs] if torch.is_tensor(outputs) else filter(torch.is_tensor, outputs)
            tolerance = max(1e-3, 20 * torch.finfo(weights.dtype).eps)
            _check(model, seen, [tensor.cpu().double().numpy() for tensor in tensors], tolerance)
    return model


def _recorded(value: Any) -> Any:
    """As it would be read from a file."""
    return unpickle(io.BytesIO(cloudpickle.dumps(value)))


@contextmanager
def _evaluating(module: Any) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    try:
        module.eval()
        yield
    finally:
        for part, was_training in modes:
            part.training = was_training


def _modest(space: Any) -> Any:
    """A sample that does not overflow, though a bound may be the largest float."""
    if isinstance(space, spaces.Dict):
        return {key: _modest(inner) for key, inner in space.items()}
    seen = space.sample()
    return np.where(np.abs(seen) > 1e6, np.sign(seen), seen) if isinstance(space, spaces.Box) else seen


def _accepted_shape(module: Any, shape: tuple[int, ...] | None, batch: Any) -> tuple[int, ...]:
    """The observation's own, or else planar, as one plane, or flat: a training loop often does that much itself."""
    if shape is not None:
        shapes = [shape, (*shape[-1:], *shape[:-1]), (1, *shape), (int(np.prod(shape)),)]
    elif any(tensor.ndim > 2 for tensor in module.parameters()):
        raise InputError("a convolution does not record the shape of its input: give an environment or observations")
    else:
        shapes = list(dict.fromkeys((tensor.shape[1],) for tensor in module.parameters() if tensor.ndim == 2))
    causes = []
    for tried in shapes:
        try:
            module(batch(np.zeros(tried)))
        except Exception as error:
            causes.append(f"{tried}: {one_line(error)}")
        else:
            return tried
    raise InputError(f"its forward() fails on one observation ({''.join(causes[:1])}): check that it takes just that")


def _check(model: Imported, seen: Floats, outputs: list[Any], tolerance: float = 1e-3) -> None:
    """One of the model's own outputs must be the network's."""
    network = model.function
    assert isinstance(network, RealNetwork)
    if model.planar:
        seen = seen.reshape(sweep.reads[2] if (sweep := network.layers[0].sweep) else len(seen), -1).T
    found = network(seen.reshape(1, -1).astype(np.float64))[0]
    margin = tolerance * (1 + np.abs(found).max())
    if isinstance(model.actions, spaces.Box):
        found = found.clip(model.actions.low.ravel(), model.actions.high.ravel())
    for output in map(np.ravel, outputs):
        with suppress(ValueError, IndexError):
            if isinstance(model.actions, spaces.Discrete):
                if found[output.argmax() if len(output) > 1 else int(output[0])] >= found.max() - margin:
                    return
            elif np.abs(found - output.reshape(found.shape)).max() <= margin:
                return
    raise InputError("its outputs differ from those of its layers: remove randomness, state and `if` from forward()")
