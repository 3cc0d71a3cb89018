"""Named tensors with no graph: what is worked out, and what is too doubtful."""

import pickle

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.frameworks import import_refusal
from tinyrl_gen.importers import read_model

DRAWS = np.random.default_rng(0)
SIZES = [(4, 6), (6, 6), (6, 6), (6, 3)]
LAYERS = [(DRAWS.normal(0, 1, (outputs, inputs)), DRAWS.normal(0, 1, outputs)) for inputs, outputs in SIZES]


def named(*names, layers=LAYERS, weight="{}.weight", bias="{}.bias", turn=np.asarray):
    found = {}
    for name, (weights, biases) in zip(names, layers, strict=True):
        found |= {weight.format(name): turn(weights), bias.format(name): biases}
    return found


def blank(**shapes):
    return {f"{name}.weight": np.ones(shape) for name, shape in shapes.items()}


def written(tensors, kind, folder):
    with (path := folder / "model").open("wb") as file:
        if kind == "npz":
            np.savez_compressed(file, **tensors)
        elif kind == "safetensors":
            save_file(tensors, path)
        else:
            pickle.dump(tensors, file, kind)
    return path


PLAIN = named("fc1", "fc2", "fc3", "out")


@pytest.mark.parametrize(
    ("tensors", "kind", "is_actor"),
    [
        *((PLAIN, kind, False) for kind in ("npz", "safetensors", 2, 4, 5)),
        (named("net.2", "net.8", "net.10", "head"), "safetensors", False),
        (dict(reversed(PLAIN.items())), "npz", False),
        (named("input", "second", "another", "q_value"), "npz", False),
        (named("policy.0", "policy.2", "policy.4", "q_value"), "npz", False),
        (named(1, 2, 3, 4, weight="W{}", bias="b{}", turn=np.transpose), "npz", False),
        (named("d", "d_1", "d_2", "d_3", weight="{}/kernel:0", bias="{}/bias:0", turn=np.transpose), "npz", False),
        ({f"arr_{at}": part.T for at, part in enumerate(PLAIN.values())}, "npz", False),
        ({"weights": [weights for weights, _ in LAYERS], "biases": [biases for _, biases in LAYERS]}, 4, False),
        ([part.T for part in PLAIN.values()], 4, False),
        ({"target": {name: -part for name, part in PLAIN.items()}, "online": PLAIN, "losses": np.ones(9)}, 4, False),
        ({"critic": blank(a=(6, 7), b=(1, 6)), "actor": PLAIN, "actor_target": PLAIN}, 4, True),
        ({"actor": PLAIN, "q1": blank(a=(6, 7), b=(1, 6)), "q2": blank(a=(6, 7), b=(1, 6))}, 4, True),
        (named("body.0", "body.2", "body.4", "pi") | blank(v=(1, 6)) | {"log_std": np.ones(3)}, "npz", True),
    ],
)
def test_the_policy_is_found_and_put_in_order(tensors, kind, is_actor, tmp_path):
    found = read_model(written(tensors, kind, tmp_path), activation="tanh")
    seen = expected = DRAWS.normal(0, 1, (5, 4))
    for at, (weights, biases) in enumerate(LAYERS):
        expected = (np.tanh(expected) if at else expected) @ weights.T + biases
    assert found.function(seen) == pytest.approx(expected)
    assert found.is_actor == is_actor


@pytest.mark.parametrize(
    ("tensors", "kind", "cause"),
    [
        (named("input", "second", "another", "out"), "safetensors", "several orders"),
        (blank(a=(6, 4), b=(4, 6)), "safetensors", "several orders"),
        ({"w1": np.ones((4, 4)), "b1": np.ones(4)}, "npz", "a row or a column"),
        ({"red": blank(a=(6, 4), b=(4, 6)), "blue": blank(a=(5, 4), b=(4, 5))}, 4, "several networks (red, blue)"),
        (blank(**{"a.0": (6, 4), "a.2": (4, 6), "b.0": (6, 4), "b.2": (4, 6)}), "npz", "several networks (a, b)"),
        (blank(fc1=(6, 4), fc2=(3, 5)), "npz", "one chain"),
        (blank(conv=(4, 1, 3, 3), fc=(2, 16)), "npz", "stride"),
        (PLAIN | blank(norm=6), "npz", "norm.weight"),
        (PLAIN | {"obs_mean": np.ones(4)}, "npz", "obs_mean"),
        ({"model": PLAIN, "obs_rms": {"mean": np.ones(4)}}, 4, "may scale its observations"),
        (PLAIN | {"fc2.bias": np.full(6, np.nan)}, "npz", "NaN"),
        (PLAIN | {"fc2.weight": np.full((6, 6), np.inf)}, "safetensors", "infinite"),
        ({"fc.weight": np.zeros((2001, 2000), np.int8)}, "npz", "the limit is 4,000,000"),
        ({"episodes": 7}, 4, "no weights"),
    ],
)
def test_what_is_doubtful_is_refused(tensors, kind, cause, tmp_path):
    assert cause in import_refusal(written(tensors, kind, tmp_path))


def test_the_assumed_activation_is_told():
    found = read_model(PLAIN)
    assert [layer.activation for layer in found.function.layers] == ["relu", "relu", "relu", "linear"]
    assert "fc1, fc2, fc3, out, with relu (assumed" in found.notes[0]
