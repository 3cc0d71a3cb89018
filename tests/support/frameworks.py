"""Models written by the frameworks themselves. Each helper imports its own, so that tests collect without them."""

import warnings
from itertools import pairwise

import gymnasium
import numpy as np


class Spaces(gymnasium.Env):
    """Nothing but a pair of spaces, with random observations."""

    def __init__(self, observation, actions):
        self.observation_space, self.action_space = observation, actions
        observation.seed(0)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 1.0, False, False, {}


def sb3_model(algorithm, env, policy="MlpPolicy", use_sde=False, **policy_kwargs):
    """Untrained, with weights stirred so that its actions vary. `env` is an id, an environment or a VecEnv."""
    import stable_baselines3

    options = {} if algorithm in ("PPO", "A2C") else {"buffer_size": 10}
    options |= {"use_sde": True} if use_sde else {}
    kind = getattr(stable_baselines3, algorithm)
    model = kind(policy, env, policy_kwargs=policy_kwargs, seed=0, device="cpu", **options)
    stirred(model.policy)
    return model


def vec_normalize(env, steps=50, **options):
    """With the statistics of some random play. `env` is an id or an environment."""
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    wrapped = VecNormalize(DummyVecEnv([lambda: gymnasium.make(env) if isinstance(env, str) else env]), **options)
    wrapped.seed(0)
    wrapped.action_space.seed(0)
    wrapped.reset()
    for _ in range(steps):
        wrapped.step(np.array([wrapped.action_space.sample()]))
    return wrapped


def stirred(module, seed=0):
    """Gives every weight, bias and running statistic a random value of a useful size."""
    import torch

    draws = torch.Generator().manual_seed(seed)
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            spread = 1.5 / tensor[0].numel() ** 0.5 if tensor.ndim > 1 else 0.5
            noise = spread * torch.randn(tensor.shape, generator=draws)
            tensor.copy_(noise.abs() + 0.5 if name.endswith("running_var") else noise)
    return module


def torch_mlp(*sizes, activation="ReLU", seed=0):
    from torch import nn

    layers = []
    for inputs, outputs in pairwise(sizes):
        layers += [nn.Linear(inputs, outputs), getattr(nn, activation)()]
    return stirred(nn.Sequential(*layers[:-1]), seed)


def torch_module(forward, **layers):
    """A module with these layers, whose forward is `forward(module, observation)`."""
    from torch import nn

    module = type("Net", (nn.Module,), {"forward": forward})()
    for name, layer in layers.items():
        module.add_module(name, layer)
    return stirred(module)


def torch_outputs(module, observations):
    import torch

    with torch.no_grad():
        return module(torch.tensor(observations, dtype=torch.float32)).numpy()


def export_onnx(module, shape, path, dynamo=False, batch=1, **options):
    """`shape` is that of one observation."""
    import torch

    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module.eval(), (torch.zeros(batch, *shape),), path, dynamo=dynamo, verbose=False, **options)
    return path


def onnx_outputs(path, observations):
    """The first output, from onnxruntime, for one observation at a time."""
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    name = session.get_inputs()[0].name
    return np.array([session.run(None, {name: seen[None].astype(np.float32)})[0].ravel() for seen in observations])


def write_onnx(path, shape, steps, outputs=None, opset=17):
    """A graph built by hand, with no framework. `shape` includes the batch.

    A step is an operator, its inputs and maybe a dict of attributes. An input is an array, "x" for the observation, or
    the number of an earlier step, counted from the end if negative. `outputs` maps names to steps' numbers.
    """
    from onnx import TensorProto, helper, numpy_helper

    outputs = outputs or {"y": len(steps) - 1}
    names = {step: name for name, step in outputs.items()}
    nodes, constants = [], []

    def named(value):
        if isinstance(value, str):
            return value
        if isinstance(value, int):
            return nodes[value].output[0]
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        constants.append(numpy_helper.from_array(array, f"c{len(constants)}"))
        return constants[-1].name

    for at, (operator, *inputs) in enumerate(steps):
        attributes = inputs.pop() if isinstance(inputs[-1], dict) else {}
        nodes.append(helper.make_node(operator, [*map(named, inputs)], [names.get(at, f"t{at}")], **attributes))
    source = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    graph = helper.make_graph(
        nodes, "policy", [source], [*map(helper.make_empty_tensor_value_info, outputs)], constants
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    path.write_bytes(model.SerializeToString())
    return path


def imported_outputs(model, observations):
    """What an `Imported` network gives for observations that are shaped as the framework takes them."""
    observations = np.asarray(observations, np.float64)
    pixels = np.moveaxis(observations, 1, -1) if model.planar else observations
    return model.function(pixels.reshape(len(observations), -1))


def import_refusal(source, **options):
    """The one line with which `read_model` refuses it."""
    import pytest
    from tinyrl_gen.errors import InputError
    from tinyrl_gen.importers import read_model

    with pytest.raises(InputError) as caught:
        read_model(source, **options)
    assert len(str(caught.value).splitlines()) == 1
    return str(caught.value)
