"""PyTorch's modules, state dicts and ONNX exports, against its own outputs."""

import warnings

import numpy as np
import pytest
from support.builds import SAMPLES
from support.frameworks import (
    export_onnx,
    import_refusal,
    imported_outputs,
    onnx_outputs,
    stirred,
    torch_mlp,
    torch_module,
    torch_outputs,
)
from tinyrl_gen.importers import read_model

pytestmark = pytest.mark.heavy


def observations(shape):
    return np.random.default_rng(0).normal(0, 2, (20, *shape))


def assert_same(found, module, shape, tolerance=1e-4):
    seen = observations(shape)
    assert imported_outputs(found, seen) == pytest.approx(torch_outputs(module.eval(), seen), abs=tolerance)


def network(name):
    """A module, and the shape of its observation."""
    import torch
    from torch import nn

    def dueling(net, seen):
        shared = net.trunk(seen).relu()
        advantages = net.advantage(shared)
        return net.value(shared) + advantages - advantages.mean(dim=1, keepdim=True)

    def actor(net, seen):
        hidden = nn.functional.relu(net.first(((seen - torch.arange(4.0)) / 3).clamp(-1.0, 0.5)))
        return torch.tanh(net.second(hidden)) * torch.tensor([2.0, -3.0]) + 1

    def pixels(net, seen):
        maps = nn.functional.max_pool2d(net.conv(seen.permute(0, 3, 1, 2) / 255), 2).relu()
        return net.head(maps.reshape(maps.size(0), -1))

    def chain(*layers):
        return stirred(nn.Sequential(*layers))

    conv, flat = nn.Conv2d, nn.Flatten()
    return {
        "dense": lambda: (torch_mlp(4, 8, 8, 3, activation="Tanh"), (4,)),
        "dueling": lambda: (
            torch_module(dueling, trunk=nn.Linear(4, 8), value=torch_mlp(8, 5, 1), advantage=torch_mlp(8, 6, 3)),
            (4,),
        ),
        "actor": lambda: (torch_module(actor, first=nn.Linear(4, 8), second=nn.Linear(8, 2)), (4,)),
        "norms": lambda: (
            chain(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.ReLU6(), nn.Dropout(), nn.BatchNorm1d(8), nn.Linear(8, 3)),
            (4,),
        ),
        "pixels": lambda: (torch_module(pixels, conv=conv(3, 4, 3), head=nn.Linear(24, 3)), (7, 8, 3)),
        "planes": lambda: (
            chain(
                *(conv(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.BatchNorm2d(4)),
                *(conv(4, 6, (2, 3), 2, 2, dilation=2, groups=2), nn.Tanh(), nn.AvgPool2d(2), flat, nn.Linear(6, 3)),
            ),
            (2, 9, 11),
        ),
        "global": lambda: (chain(conv(2, 4, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), flat, nn.Linear(4, 3)), (2, 6, 5)),
        "row": lambda: (chain(nn.Conv1d(2, 4, 3, 2, 1), nn.Hardtanh(-1, 2), flat, nn.Linear(20, 3)), (2, 9)),
    }[name]()


@pytest.mark.parametrize("name", ["dense", "dueling", "actor", "norms", "pixels", "planes", "global", "row"])
def test_a_module_and_its_exports_give_its_outputs(name, tmp_path):
    module, shape = network(name)
    weights = {key: tensor.clone() for key, tensor in module.state_dict().items()}
    found = read_model(module, shape=shape if len(shape) > 1 else None)
    assert all(part.training for part in module.modules())
    assert all(weights[key].equal(tensor) for key, tensor in module.state_dict().items())
    assert_same(found, module, shape)
    assert found.planar == (name in ("planes", "global", "row"))
    for options in ({"batch": 5}, {"opset_version": 11, "input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}):
        assert_same(read_model(export_onnx(module, shape, tmp_path / "legacy.onnx", **options)), module, shape)


@pytest.mark.parametrize("name", ["dueling", "actor", "planes"])
def test_the_dynamo_exporter_with_its_file_of_weights(name, tmp_path):
    module, shape = network(name)
    path, seen = export_onnx(module, shape, tmp_path / "model.onnx", dynamo=True), observations(shape)
    assert imported_outputs(read_model(path), seen) == pytest.approx(onnx_outputs(path, seen), abs=1e-4)


def test_a_dueling_head_keeps_each_neuron_once():
    assert [len(layer.biases) for layer in read_model(network("dueling")[0]).function.layers] == [8, 11, 3]


def test_a_live_convolution_needs_a_shape_in_either_order():
    module, _ = network("planes")
    assert "shape of its input" in import_refusal(module)
    assert read_model(module, shape=(9, 11, 2)).function.layers[0].sweep.reads == (9, 11, 2)


def test_a_live_module_that_is_not_its_layers_is_refused():
    branching = torch_module(lambda net, seen: net.body(seen if seen.sum() > 0 else -seen), body=torch_mlp(4, 3))
    assert "outputs differ" in import_refusal(branching)
    assert "LeakyRelu" in import_refusal(torch_mlp(4, 8, 3, activation="LeakyReLU"))
    assert "fails on one observation" in import_refusal(torch_mlp(4, 8, 3), shape=(5,))


def test_a_live_actor_critic_gives_its_actor():
    def both(net, seen):
        return net.b(seen), net.a(seen).softmax(-1)

    module = torch_module(both, a=torch_mlp(4, 8, 3), b=torch_mlp(4, 8, 1))
    found = read_model(module)
    assert_same(found, module.a, (4,))
    assert found.is_actor


@pytest.mark.parametrize("is_zip", [True, False])
@pytest.mark.parametrize("kind", ["float32", "float64", "float16", "bfloat16"])
def test_a_state_dict_of_any_float(kind, is_zip, tmp_path):
    import torch
    from safetensors.torch import save_file

    module = torch_mlp(4, 8, 8, 8, 8, 8, 8, 3, activation="Tanh").to(getattr(torch, kind))
    save_file(module.state_dict(), tmp_path / "model.safetensors")
    module[0].weight.data = module[0].weight.data.T.contiguous().T  # a view with strides of its own
    torch.save(module.state_dict(keep_vars=is_zip), tmp_path / "model.pt", _use_new_zipfile_serialization=is_zip)
    for source in (tmp_path / "model.pt", tmp_path / "model.safetensors", module.state_dict()):
        assert_same(read_model(source, activation="tanh"), module.float(), (4,))


def test_a_checkpoint_gives_its_online_network(tmp_path):
    import torch

    online, target = torch_mlp(4, 8, 4), torch_mlp(4, 8, 4, seed=1)
    optimizer = torch.optim.Adam(online.parameters())
    online(torch.ones(4)).sum().backward()
    optimizer.step()
    checkpoint = {"target_net": target.state_dict(), "policy_net": online.state_dict(), "opt": optimizer.state_dict()}
    torch.save(checkpoint | {"scores": np.arange(5.0), "rng": torch.get_rng_state(), "step": 7}, tmp_path / "all.tar")
    found = read_model(tmp_path / "all.tar")
    assert_same(found, online, (4,))
    assert not found.is_actor
    assert "online" in found.notes[0]


def test_code_is_refused_with_the_remedy(tmp_path):
    import torch

    module = torch_mlp(4, 8, 3)
    for is_zip in (True, False):
        torch.save(module, tmp_path / "whole.pt", _use_new_zipfile_serialization=is_zip)
        assert "whole pickled Sequential" in import_refusal(tmp_path / "whole.pt")
    assert "whole pickled" in import_refusal({"actor": module, "critic": module.state_dict()})
    with warnings.catch_warnings(action="ignore"):
        torch.jit.trace(module, torch.ones(4)).save(tmp_path / "script.pt")
    assert "TorchScript" in import_refusal(tmp_path / "script.pt")


def test_the_sample_state_dict():
    import torch

    path, module = SAMPLES / "models" / "lunarlander_state_dict.pth", torch_mlp(8, 64, 64, 4)
    module.load_state_dict(dict(zip(module.state_dict(), torch.load(path, "cpu").values(), strict=True)))
    assert_same(found := read_model(path), module, (8,), 1e-3)
    assert "relu (assumed" in found.notes[0]
