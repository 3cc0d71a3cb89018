"""Bytes and cycles of one decision, beside CMSIS-NN, emlearn and plain floats: `decisions.py [CHART.png]`."""

import sys
import tempfile
import warnings
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import numpy as np
from tinyrl_gen.emit import c_files
from tinyrl_gen.importers import Imported
from tinyrl_gen.model import Deployment, Window
from tinyrl_gen.model.sweep import Sweep
from tinyrl_gen.options import Options
from tinyrl_gen.porting.port import port
from tinyrl_gen.real import RealLayer, RealNetwork
from tinyrl_gen.reference.conversions import encode
from tinyrl_gen.runners.emulator import Emulator
from tinyrl_gen.targets import CORTEX_M0PLUS, CORTEX_M4
from tinyrl_gen.toolchain.compiler import gcc, write_files
from tinyrl_gen.toolchain.objects import sections

CNN, RUNS = "MinAtar CNN", 32
CORES = {"M0+": CORTEX_M0PLUS, "M4": CORTEX_M4}
WITH_FPU = replace(CORTEX_M4, flags=("-mthumb", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"))

# CMSIS-NN 99f736a6, called directly at its best flags: int8 cycles and flash, then cycles with 16-bit activations.
CMSIS_NN = {
    "4-64-64-2": {"M0+": (47_667, 6316, 334_183), "M4": (12_072, 6852, 22_096)},
    "8-64-64-4": {"M0+": (53_163, 7080, 361_816), "M4": (13_006, 7268, 23_344)},
    "6-32-32-3": {"M0+": (17_449, 3304, 102_211), "M4": (4410, 3340, 8924)},
    "4-16-16-2": {"M0+": (5734, 2792, 27_521), "M4": (1419, 2256, 3749)},
    CNN: {"M0+": (1_472_014, 135_128, None), "M4": (421_728, 136_508, None)},
}
OTHER_SHAPES = ["11-50-27-5", "24-128-128-9", "4-256-256-2"]


@dataclass(frozen=True)
class Figures:
    flash: int
    instructions: int
    cycles: int


@cache
def random_network(shape):
    """He-uniform weights, and inputs for it: uniform in -1 to 1, or for the CNN with a tenth of them set."""
    draws = np.random.default_rng(0)
    if shape == CNN:
        sizes, inputs = [(36, 16), (1024, 128), (128, 6)], draws.random((1000, 400)) < 0.1
    else:
        sizes = list(pairwise(map(int, shape.split("-"))))
        inputs = draws.uniform(-1, 1, (1000, sizes[0][0]))
    layers = [
        RealLayer(
            draws.uniform(-1, 1, (outputs, count)) * np.sqrt(6 / count), draws.uniform(-0.1, 0.1, outputs), "relu"
        )
        for count, outputs in sizes
    ]
    layers[0] = replace(layers[0], sweep=Sweep(Window(10, 10, 4, 3, 3, 1)) if shape == CNN else None)
    return RealNetwork((*layers[:-1], replace(layers[-1], activation="linear"))), inputs.astype(np.float32)


@cache
def imported(shape, bits):
    network, inputs = random_network(shape)
    quantizer = port(Imported(network), "net", None, inputs[RUNS:], Options(learner=False)).quantizer
    return quantizer.at([bits] * len(quantizer.layers))


def measured(target, files, function, inputs, *flags):
    """Linked with whatever it needs of libc and libgcc, and run on each of the inputs."""
    with tempfile.TemporaryDirectory() as folder:
        image, sources = Path(folder, "image"), write_files(Path(folder), files)
        linking = ("-ffunction-sections", "-fdata-sections", "-nostartfiles", f"-Wl,--gc-sections,-e,{function}")
        gcc(target, *flags, *linking, "--specs=nano.specs", "--specs=nosys.specs", *sources, "-lm", "-o", image)
        emulator = Emulator(target, image, 10**8)
        costs = [emulator.cost(emulator.trace(function, emulator.lend(row.tobytes()))) for row in inputs]
        flash = sections(target, image).flash
    return Figures(
        flash, round(fmean(cost.instructions for cost in costs)), round(fmean(cost.cycles for cost in costs))
    )


def ours(shape, core, bits=8, optimize="speed"):
    model = replace(imported(shape, bits), deployment=Deployment(CORES[core].name, optimize, learner=False))
    codes = encode(model.channels, random_network(shape)[1][: 4 if model.frozen.work > 20_000 else RUNS])
    inputs = codes.astype(np.uint8 if model.image else np.int16)
    return measured(CORES[core], c_files(model), "net_policy", inputs, "-O2" if optimize == "speed" else "-Os")


def plain_float(shape, core):
    network, inputs = random_network(shape)
    widths, rows = shape.split("-"), (np.column_stack([layer.biases, layer.weights]) for layer in network.layers)
    constants = (
        f"enum {{ LAYERS = {len(widths) - 1}, WIDEST = {max(map(int, widths))} }};\n"
        f"static const int widths[] = {{{', '.join(widths)}}};\n"
        f"static const float parameters[] = {{{', '.join(f'{x:.9e}f' for part in rows for x in part.flat)}}};\n"
    )
    files = {"constants.h": constants, "plain.c": Path(__file__).with_name("plain_float.c").read_text()}
    return measured(WITH_FPU if core == "M4" else CORES[core], files, "decide", inputs[:2], "-O2")


def with_emlearn(shape, core):
    import emlearn
    from sklearn.neural_network import MLPClassifier

    (network, inputs), widths = random_network(shape), list(map(int, shape.split("-")))
    with warnings.catch_warnings(action="ignore"):
        peer = MLPClassifier(widths[1:-1], max_iter=1).fit(inputs, np.arange(len(inputs)) % widths[-1])
    kept = [len(biases) for biases in peer.intercepts_]  # it has one output for two classes
    peer.coefs_ = [layer.weights[:count].T for layer, count in zip(network.layers, kept, strict=True)]
    peer.intercepts_ = [layer.biases[:count] for layer, count in zip(network.layers, kept, strict=True)]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):  # it builds in the current folder
        source = emlearn.convert(peer, method="loadable").save(name="net")
    source += f"int decide(const float *inputs) {{ return net_predict(inputs, {widths[0]}); }}\n"
    target = WITH_FPU if core == "M4" else CORES[core]
    return measured(target, {"net.c": source}, "decide", inputs[:2], "-O2", f"-I{emlearn.includedir}")


def row(shape, core):
    cycles, flash, wide = CMSIS_NN.get(shape, {}).get(core, (None,) * 3)
    fast, floats = ours(shape, core), [] if shape == CNN else [with_emlearn(shape, core), plain_float(shape, core)]
    cells = [
        f"{one.cycles:,} ({one.flash:,})"
        for one in (fast, ours(shape, core, 16), ours(shape, core, 8, "size"), *floats)
    ]
    cells[1:1] = [f"{cycles:,} ({flash:,})", f"{cycles / fast.cycles:.2f}"] if cycles else ["", ""]
    cells.insert(4, f"{wide:,}" if wide else "")
    return [shape, core, f"{fast.cycles / imported(shape, 8).frozen.work:.2f}", *cells]


def chart(path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3), layout="constrained")
    figure.suptitle("Cycles of one 8-bit decision, as a share of CMSIS-NN's")
    for axes, core in zip(figure.subplots(1, 2, sharey=True), CORES, strict=True):
        shares = [ours(shape, core).cycles / peer[core][0] for shape, peer in CMSIS_NN.items()]
        axes.barh(list(CMSIS_NN), 1, color="#dde2e8", label="CMSIS-NN")
        axes.bar_label(axes.barh(list(CMSIS_NN), shares, color="#1565c0", label="tinyrl-gen"), fmt="{:.0%}", padding=3)
        axes.set(title=f"Cortex-{core}", xticks=[], frame_on=False, ylim=(len(shares) - 0.5, -0.5))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    print("Cycles, with bytes of flash in brackets")
    print("| Network | Core | A multiply | 8 bits | CMSIS-NN int8 | Times |", end=" ")
    print("16 bits | CMSIS-NN int16 | For size | emlearn | Floats |")
    for shape in [*CMSIS_NN, *OTHER_SHAPES]:
        for core in CORES:
            print("|", " | ".join(row(shape, core)), "|", flush=True)
    for path in sys.argv[1:]:
        chart(path)
