"""The tuned kernels give the bits of the portable C and of the reference, at every length and under users' flags."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest
from support import needs, needs_arm
from support.c import STRICT, compiler, on_every_core
from support.models import ASSORTED, FROZEN, alone, frozen, network
from tinyrl_gen.emit import c_files
from tinyrl_gen.model import Deployment
from tinyrl_gen.model.layout import observation_type
from tinyrl_gen.reference import policy
from tinyrl_gen.runners.emulator import Emulator
from tinyrl_gen.targets import CORTEX_M0PLUS, CORTEX_M4
from tinyrl_gen.toolchain.compiler import shared_library, write_files
from tinyrl_gen.verify.cores import Parity

pytestmark = needs_arm
each_core = pytest.mark.parametrize("target", [CORTEX_M0PLUS, CORTEX_M4], ids=lambda target: target.name)
heavy = pytest.mark.heavy


def tuned(model, target, name="agent"):
    return replace(model, name=name, deployment=Deployment(target.name, "speed", model.deployment.learner))


def of_length(length):
    """Each kind of kernel meets this many inputs, and this many outputs. Odd lengths have extreme weights."""
    other = 71 - length if length <= 70 else 9
    layers = [(length, 8, "relu"), (other, 8, "relu"), (length, 16, "relu"), (other, 16, "tanh")]
    layers += [(length, 8, "relu"), (length if length <= 70 else 3, 8, "linear")]
    layers[0] = (length if length <= 300 else 5, 8, "relu")
    return frozen(alone(network((length, 1, 1))), *layers, seed=length, extreme=length % 2)


def observations(model):
    kind, (size,) = observation_type(model)
    draws, limits = np.random.default_rng(0), np.iinfo(kind)
    usual = draws.integers(max(limits.min, -2000), min(limits.max, 2000), (4, size)) * (draws.random((4, size)) < 0.7)
    return np.array([*usual, *draws.choice([limits.min, limits.max], (3, size)), np.zeros(size)], kind)


def written(models, folder):
    return write_files(
        folder, {name: text for model in models for name, text in c_files(model).items() if "policy" in name}
    )


def assert_emulated_as_the_reference(models, target, objects, folder, *flags):
    roots = [f"-Wl,-u,{model.name}_policy_values" for model in models]
    linked = compiler(
        "arm-none-eabi-gcc",
        *target.flags,
        *flags,
        "-nostdlib",
        "-Wl,-e,0",
        *roots,
        *objects,
        "-lc",
        "-lgcc",
        cwd=folder,
    )
    assert linked.returncode == 0, linked.stderr
    emulator = Emulator(target, folder / "a.out", 10**8)
    for model in models:
        values = emulator.place(bytes(4 * model.actions.count))
        for obs in observations(model):
            odd_address = emulator.place(bytes(obs.itemsize) + obs.tobytes()) + obs.itemsize
            emulator.call(f"{model.name}_policy_values", odd_address, values)
            found = np.frombuffer(emulator.read(values, 4 * model.actions.count), "<i4")
            assert found.tolist() == policy.values(model, policy.constants(model), obs).tolist(), model.name


@each_core
@pytest.mark.parametrize(
    "lengths",
    [(1, 8, 23), pytest.param(range(1, 71), marks=heavy), pytest.param((128, 129, 300, 1025, 4096), marks=heavy)],
    ids=["a few", "1 to 70", "large"],
)
def test_every_length(target, lengths, tmp_path):
    models = [tuned(of_length(length), target, f"length{length}") for length in lengths]
    sources = written(models, tmp_path)
    assert_emulated_as_the_reference(models, target, sources, tmp_path, "-O1")
    portable = ctypes.CDLL(shared_library(tmp_path / "portable.so", sources))
    for model in models:
        found = np.zeros((8, model.actions.count), np.int32)
        for obs, values in zip(observations(model), found, strict=True):
            portable[f"{model.name}_policy_values"](obs.ctypes, values.ctypes)
        assert found.tolist() == policy.evaluate(model, model.frozen, observations(model).astype(int)).tolist()
    layers = [layer for model in models for layer in model.frozen.layers if layer.bits == 8]
    assert {layer.short_sums for layer in layers} == {False, True}


def user_models(target):
    chosen = [FROZEN[name] for name in ("layers in blocks", "padded and pooled", "convolved readings")]
    chosen += [of_length(12), alone(network((7, 18, 9, 3)))]
    return [tuned(model, target, f"model{at}") for at, model in enumerate(chosen)]


@heavy
@each_core
@pytest.mark.parametrize("flags", ["-O0", "-Os -fno-omit-frame-pointer", "-O2 -flto", "-O3 -mno-unaligned-access"])
def test_under_other_flags(target, flags, tmp_path):
    models = user_models(target)
    assert_emulated_as_the_reference(models, target, written(models, tmp_path), tmp_path, *flags.split(), *STRICT)


@heavy
def test_with_hard_float(tmp_path):
    target = replace(CORTEX_M4, flags=("-mthumb", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"))
    models = user_models(target)
    assert_emulated_as_the_reference(models, target, written(models, tmp_path), tmp_path, "-O2", *STRICT)


@heavy
@needs("clang")
@each_core
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_under_clang(target, level, tmp_path):
    models, flags = user_models(target), ("--target=arm-none-eabi", "-ffreestanding", "-fshort-enums", "-std=c99")
    assert (
        compiler("clang", *flags, *target.flags, level, *STRICT, "-c", *written(models, tmp_path), cwd=tmp_path).stderr
        == ""
    )
    assert_emulated_as_the_reference(models, target, tmp_path.glob("*.o"), tmp_path)


@each_core
@pytest.mark.parametrize(
    "kind",
    [
        pytest.param(kind, marks=[] if kind in ("padded and pooled", "deep network that looks ahead") else [heavy])
        for kind, model in (FROZEN | ASSORTED).items()
        if model.frozen or (model.function.kind == "dqn" and len(model.function.layers) > 2)
    ],
)
def test_every_kind_of_network(kind, target):
    cores = on_every_core(tuned((FROZEN | ASSORTED)[kind], target))
    assert {core.parity for core in cores.values()} == {Parity("bit-exact")}


@each_core
def test_the_worst_case_is_that_of_no_neuron_resting(target):
    model = tuned(frozen(alone(network((4, 1, 1))), (40, 8, "relu"), (40, 8, "relu"), (3, 8, "linear")), target)
    layers = [replace(layer, weights=tuple(map(abs, layer.weights)), short_sums=False) for layer in model.frozen.layers]
    busy = replace(model, function=replace(model.frozen, layers=tuple(layers)))
    usual, slowest = (on_every_core(one)[target.name].cycles["policy"] for one in (model, busy))
    assert 1.2 * usual.mean < usual.worst == pytest.approx(slowest.worst, rel=0.2)
