"""Frama-C's Eva confirms the range analysis from the C alone. docs/reference/safety.md says what is assumed."""

import re
from dataclasses import replace

import pytest
from safety.states import rendered
from support import needs
from support.c import compiler
from support.models import (
    ANNEALING,
    FROZEN,
    REPLAY,
    alone,
    convolutional,
    frozen,
    learning,
    network,
    picture,
    table,
    tiles,
)
from tinyrl_gen.emit import c_files
from tinyrl_gen.errors import InputError
from tinyrl_gen.fixed import INT32_MAX, TANH_LIMIT
from tinyrl_gen.model import Axis, Deployment, Network
from tinyrl_gen.model.ranges import headroom
from tinyrl_gen.model.validity import check_model
from tinyrl_gen.toolchain.compiler import write_files

pytestmark = [pytest.mark.heavy, needs("frama-c")]

EVA = [
    *("-no-autoload-plugins", "-load-module", "eva,inout,scope", "-eva", "-eva-no-print"),
    *("-warn-signed-downcast", "-warn-invalid-pointer", "-eva-min-loop-unroll", 400),
    "-cpp-extra-args=-Dvolatile=",  # which the C uses only to steer the compiler
]
# This keeps the halvings to come tied to the step size.
APART = ["-eva-slevel", 200, "-eva-split-return-function", "anneal:full,agent_learn:full"]

# Cases for Eva to take one by one, each put before a line of the C. It proves them too, so they assume nothing.
HINTS = {
    "const size_t last = chain_end(": "/*@ split first; */",
    "const int32_t rounded = ": "/*@ slevel 3; */",
    "return (int16_t)((rounded >> ": "/*@ assert rounded < 0 || 0 <= rounded < 8192 || rounded >= 8192; */",
}

TABLE = learning(table(), **REPLAY, sync_every=3, lookahead=2, longest_hold=4)
DENSE = network((9, 9, 9, 2))
CONVOLUTIONAL = convolutional(picture((4, 4, 1)), [(3, 3, 3, 1), (2, 2, 2, 1)], (2,))
TANH = frozen(alone(network((5, 2, 2))), (6, 8, "tanh"), (4, 8, "tanh"), (3, 8, "linear"))


def alarms(model, folder, int_bits=32):
    files = c_files(model) | {"proof.c": rendered("proof.c", model)}
    for line, hint in HINTS.items():
        files = {name: text.replace(line, hint + line) for name, text in files.items()}
    options = ["-machdep", f"gcc_x86_{int_bits}", *EVA, *APART * bool(model.settings.halvings)]
    done = compiler("frama-c", *options, *write_files(folder, files), cwd=folder)
    assert "Frama_C_show_each_end" in done.stdout, done.stdout
    return " ".join(re.findall(r"\[eva:alarm\].*\n(?: .*\n)*", done.stdout))


def with_layer(model, index, **changes):
    layers = list(model.function.layers)
    layers[index] = replace(layers[index], **changes)
    return replace(model, function=replace(model.function, layers=tuple(layers)))


def with_sum(largest):
    """The first neuron of TANH has only negative weights, and the bias with which its sum can reach `largest`."""
    layer = TANH.function.layers[0]
    bias = largest - layer.inputs * 127 * 2**15
    return with_layer(
        TANH, 0, weights=(-127,) * layer.inputs + layer.weights[layer.inputs :], biases=(bias, *layer.biases[1:])
    )


PROVED = {
    "table": TABLE,
    "annealing": learning(table(), **ANNEALING),
    "tiles": learning(tiles(Axis(2, tiled=True), Axis(2, (10,)), actions=2), lookahead=4),
    "dense": DENSE,
    "convolutional": CONVOLUTIONAL,
    "frozen": with_sum(INT32_MAX),
    "padded and pooled": FROZEN["padded and pooled"],
    "frozen for speed": replace(FROZEN["linear"], deployment=Deployment("cortex-m4", "speed", learner=False)),
}
TOO_LARGE = {
    "table": learning(TABLE, lookahead=3),
    "dense": with_layer(DENSE, 1, limit=DENSE.function.layers[1].limit + 1),
    "convolutional": with_layer(CONVOLUTIONAL, 1, limit=CONVOLUTIONAL.function.layers[1].limit + 1),
    "frozen": with_sum(INT32_MAX + 1),
}


@pytest.mark.parametrize("int_bits", [32, 16])
@pytest.mark.parametrize("model", PROVED.values(), ids=PROVED)
def test_no_call_from_a_reachable_state_overflows_or_leaves_those_states(model, int_bits, tmp_path):
    check_model(model)
    assert alarms(model, tmp_path, int_bits) == ""


@pytest.mark.parametrize("model", TOO_LARGE.values(), ids=TOO_LARGE)
def test_the_range_analysis_and_eva_both_refuse_a_limit_that_is_larger_by_one(model, tmp_path):
    with pytest.raises(InputError, match="could overflow"):
        headroom(model)
    assert "signed overflow" in alarms(model, tmp_path)


def test_eva_refuses_errors_that_saturate_one_higher(tmp_path, monkeypatch):
    delta_limit = Network.delta_limit
    monkeypatch.setattr(Network, "delta_limit", lambda *arguments: delta_limit(*arguments) + 1)
    assert "signed overflow" in alarms(replace(DENSE, discount=1), tmp_path)  # another model, since plans are cached


def test_eva_refuses_a_sum_past_the_table_of_tanh(tmp_path):
    assert "out of bounds" in alarms(with_layer(TANH, 0, limit=TANH_LIMIT + 1), tmp_path)
