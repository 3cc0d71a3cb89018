"""ONNX graphs built by hand, against the format's reference evaluator."""

import sys

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from support.frameworks import import_refusal, imported_outputs, write_onnx
from tinyrl_gen.importers import read_model

DRAWS = np.random.default_rng(0)


def normal(*shape):
    return DRAWS.normal(0, 1, shape)


def dense(source, inputs, outputs):
    return "Gemm", source, normal(inputs, outputs) / inputs**0.5, normal(outputs)


def norm(size):
    return "BatchNormalization", -1, np.resize([1.5, -0.7], size), normal(size), normal(size), np.full(size, 2.0)


def conv(source, *kernel, **attributes):
    return "Conv", source, normal(*kernel) / 3, normal(kernel[0]), attributes


def head(inputs):
    return ("Flatten", -1), dense(-1, inputs, 3)


def clip(source, low, high):
    return "Clip", source, low, high


RELU, TANH, FIRST = ("Relu", -1), ("Tanh", -1), dense("x", 4, 5)
POOL = ("MaxPool", -1, {"kernel_shape": [2, 2], "strides": [2, 2]})
MAP = (2, 7, 6)

GRAPHS = {
    "two linear layers": ((4,), 1, [FIRST, ("Gemm", -1, normal(3, 5), {"transB": 1, "alpha": 0.5})]),
    "scaled input": ((4,), 1, [("Sub", normal(4), "x"), ("Div", -1, normal(4)), clip(-1, -1.0, 2.0), dense(-1, 4, 3)]),
    "picked inputs": ((4,), 1, [("Gather", "x", [3, 0, 0], {"axis": 1}), dense(-1, 3, 3)]),
    "a constant as flags": (
        (4,),
        1,
        [FIRST, ("Cast", np.arange(5) / 2, {"to": 9}), ("Cast", -1, {"to": 1}), ("Mul", 0, -1)],
    ),
    "tanh of the input": ((4,), 2, [("Tanh", "x"), dense(-1, 4, 3)]),
    "relu then a cap": ((4,), 2, [FIRST, RELU, ("Min", -1, 0.5), dense(-1, 5, 3)]),
    "a cap alone": ((4,), 2, [FIRST, ("Min", -1, 0.5), dense(-1, 5, 3)]),
    "bounds for each action": ((4,), 1, [FIRST, ("Max", -1, -np.arange(5.0)), ("Min", -1, np.arange(1.0, 6))]),
    "clip then tanh": ((4,), 1, [FIRST, clip(-1, -1.0, 1.0), TANH, ("Mul", -1, 2.0), clip(-1, -2.0, 2.0)]),
    "clipped tanh": ((4,), 2, [FIRST, TANH, clip(-1, -0.5, 0.2)]),
    "half of a head": ((4,), 1, [FIRST, ("Slice", -1, [0], [2], [1]), TANH]),
    "dueling": (
        (4,),
        2,
        [FIRST, RELU, dense(1, 5, 1), dense(1, 5, 3), ("ReduceMean", 3, {"axes": [1]}), ("Sub", 3, 4), ("Add", 2, 5)],
    ),
    "keras": (
        (7, 6, 2),
        2,
        [
            *(("Cast", "x", {"to": 1}), ("Mul", -1, normal(2)), ("Transpose", -1, {"perm": [0, 3, 1, 2]})),
            *(conv(-1, 3, 2, 3, 2, auto_pad="SAME_UPPER"), RELU, POOL, ("Transpose", -1, {"perm": [0, 2, 3, 1]})),
            *(("Shape", -1), ("Gather", -1, [0]), ("Concat", -1, [27], {"axis": 0}), ("Reshape", 6, -1)),
            *(("Dropout", -1), ("MatMul", -1, normal(27, 3)), ("Add", normal(3), -1), ("Identity", -1)),
        ],
    ),
    "same, lower": (MAP, 2, [conv("x", 3, 2, 2, 3, auto_pad="SAME_LOWER", strides=[2, 2]), RELU, *head(36)]),
    "pad": (MAP, 2, [("Pad", "x", [0, 0, 1, 0, 0, 0, 0, 2]), conv(-1, 3, 2, 3, 3), TANH, *head(108)]),
    "shift before padding": (MAP, 3, [("Add", "x", 1.0), conv(-1, 3, 2, 3, 3, pads=[1] * 4), RELU, *head(126)]),
    "linear convolution": (MAP, 1, [conv("x", 3, 2, 3, 3, pads=[1, 0, 0, 1]), *head(90)]),
    "negative gain before a pool": (MAP, 3, [conv("x", 3, 2, 2, 2), RELU, norm(3), POOL, *head(18)]),
    "negative gain after a pool": (MAP, 3, [conv("x", 3, 2, 2, 2), POOL, norm(3), RELU, *head(18)]),
    "two linear convolutions": (
        MAP,
        2,
        [conv("x", 3, 2, 2, 3, pads=[1, 2, 3, 4], strides=[2, 2]), conv(-1, 4, 3, 3, 2), RELU, *head(48)],
    ),
    "keras, causal": (
        (6, 2),
        2,
        [
            *(("Pad", "x", [0, 2, 0, 0, 0, 0]), ("Unsqueeze", -1, [1]), ("Transpose", -1, {"perm": [0, 3, 1, 2]})),
            *(conv(-1, 3, 2, 1, 3, strides=[1, 2]), ("Squeeze", -1, [2]), RELU, *head(9)),
        ],
    ),
    "ends in a convolution": (MAP, 2, [conv("x", 3, 2, 6, 6), RELU, ("Flatten", -1)]),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_folds_into_few_layers_with_the_same_outputs(name, tmp_path):
    shape, layers, steps = GRAPHS[name]
    path = write_onnx(tmp_path / "model", ("batch", *shape), steps)
    found, seen = read_model(path), 2 * normal(8, *shape).astype(np.float32)
    expected = ReferenceEvaluator(str(path)).run(None, {"x": seen})[0]
    assert imported_outputs(found, seen) == pytest.approx(expected, abs=1e-4)
    assert len(found.function.layers) == layers
    assert found.planar == (shape == MAP)


@pytest.mark.parametrize(("last", "is_actor"), [("Softmax", True), ("LogSoftmax", True), ("ArgMax", False)])
def test_a_last_step_that_keeps_the_best_action_is_dropped(last, is_actor, tmp_path):
    found = read_model(write_onnx(tmp_path / "model.onnx", (1, 4), [FIRST, (last, -1, {"axis": 1})]))
    assert pytest.approx(FIRST[2]) == found.function.layers[0].weights.T
    assert (found.is_actor, found.actions.n) == (is_actor, 5)


@pytest.mark.parametrize("attributes", [{}, {"axis": 0}])
def test_a_softmax_is_over_the_axes_that_its_opset_gives_it(attributes, tmp_path):
    steps = [FIRST, ("Reshape", -1, [1, 5, 1]), ("Softmax", -1, attributes)]
    assert read_model(write_onnx(tmp_path / "old.onnx", (1, 4), steps, opset=12)).actions.n == 5
    assert "all the outputs" in import_refusal(write_onnx(tmp_path / "new.onnx", (1, 4), steps, opset=13))


def test_log_probabilities_may_be_over_several_axes_but_not_over_none(tmp_path):
    def graph(*axes, **attributes):
        steps = [FIRST, ("ReduceLogSumExp", -1, *axes, attributes), ("Sub", 0, 1)]
        return write_onnx(tmp_path / "model.onnx", (1, 4), steps, opset=18)

    assert read_model(graph([0, 1])).is_actor
    assert "all the outputs" in import_refusal(graph(noop_with_empty_axes=1))


def test_an_optional_output_with_no_name_is_left_out(tmp_path):
    model = onnx.load(path := write_onnx(tmp_path / "model.onnx", (1, 4), [FIRST, norm(5)]))
    model.graph.node[-1].output.extend(["", ""])
    onnx.save(model, path)
    assert read_model(path).function.outputs == 5


def test_only_the_action_is_followed(tmp_path):
    steps = [FIRST, RELU, ("Elu", 1), dense(2, 5, 1), dense(1, 5, 3), dense(1, 5, 3)]
    found = read_model(write_onnx(tmp_path / "a.onnx", (1, 4), steps, {"one": 3, "two": 4}))
    assert (found.function.outputs, found.is_actor) == (3, True)
    assert "name one" in import_refusal(write_onnx(tmp_path / "b.onnx", (1, 4), steps, {"one": 4, "two": 5}))
    read_model(write_onnx(tmp_path / "c.onnx", (1, 4), steps, {"one": 4, "action": 5}))


@pytest.mark.parametrize(
    ("shape", "steps", "cause"),
    [
        ((4,), [FIRST, ("Sigmoid", -1), dense(-1, 5, 3)], "operator Sigmoid"),
        ((4,), [FIRST, ("LayerNormalization", -1, normal(5))], "operator LayerNormalization"),
        ((4,), [FIRST, ("Softmax", -1), dense(-1, 5, 3)], "after a Softmax"),
        ((4,), [FIRST, ("Softmax", -1, {"axis": 0})], "all the outputs"),
        ((4,), [FIRST, ("Cast", -1, {"to": 7})], "to an integer"),
        ((4,), [FIRST, ("ArgMax", -1, {"axis": 1, "select_last_index": 1})], "select_last_index"),
        ((4,), [("Div", "x", [2]), ("Cast", -1, {"to": 1}), dense(-1, 4, 3)], "on integers"),
        (MAP, [("Pad", "x", [0, 0, -1, 0, 0, 0, 0, 0]), conv(-1, 3, 2, 3, 3, pads=[1] * 4)], "only as zeros around"),
        ((4,), [FIRST, ("Mul", -1, -1)], "operator Mul"),
        ((4,), [dense("x", 4, 4), RELU, ("Add", -1, "x")], "skip connections"),
        ((4,), [FIRST, ("Dropout", -1, 0.5, np.array(True))], "training mode"),
        ((4,), [("MatMul", "x", np.full((4, 2), np.nan))], "NaN"),
        ((4,), [("ConstantOfShape", [10**6, 10**6]), ("MatMul", "x", -1)], "the limit is"),
        ((4,), [("Identity", "x")], "no layer"),
        (("width",), [FIRST], "shape of its input"),
        ((10**5, 10**5), [FIRST], "the limit is"),
        (MAP, [conv("x", 3, 2, 2, 2, strides=[1, 2])], "strides"),
        (MAP, [conv("x", 3, 2, 2, 2, pads=[10**5] * 4)], "the limit is"),
        (MAP, [conv("x", 3, 2, 2, 2), ("MaxPool", -1, {"kernel_shape": [3, 3], "strides": [2, 2]})], "overlap"),
        (MAP, [("Mul", "x", normal(*MAP)), conv(-1, 3, 2, 2, 2)], "from pixel to pixel"),
    ],
)
def test_what_is_not_supported_is_named(shape, steps, cause, tmp_path):
    assert cause in import_refusal(write_onnx(tmp_path / "model.onnx", (1, *shape), steps))


def test_weights_are_read_from_the_models_folder_alone(tmp_path):
    (folder := tmp_path / "inner").mkdir()
    path = write_onnx(folder / "model.onnx", (1, 4), [FIRST])
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="in.weights", size_threshold=0)
    assert read_model(path).function.layers[0].biases == pytest.approx(FIRST[3])
    (folder / "in.weights").rename(tmp_path / "weights")
    assert "in.weights, which is missing" in import_refusal(path)
    path.write_bytes(path.read_bytes().replace(b"in.weights", b"../weights"))
    assert "outside its folder" in import_refusal(path)


def test_the_missing_package_is_named(tmp_path, monkeypatch):
    path = write_onnx(tmp_path / "model.onnx", (1, 4), [FIRST])
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "pip install 'tinyrl-gen[onnx]'" in import_refusal(path)
