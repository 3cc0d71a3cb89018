"""The numpy reference and the C give the same bits on every core."""

import math
from dataclasses import replace

import numpy as np
import pytest
from support import needs_arm
from support.c import on_every_core, run_main
from support.models import ASSORTED, FROZEN, network
from tinyrl_gen.emit import render
from tinyrl_gen.fixed import ACTIVATION_LIMIT
from tinyrl_gen.model import Deployment
from tinyrl_gen.model.ranges import headroom
from tinyrl_gen.model.validity import check_model
from tinyrl_gen.runners.emulator import Emulator
from tinyrl_gen.targets import CORTEX_M4
from tinyrl_gen.toolchain.objects import compile_object, link
from tinyrl_gen.verify.cores import Parity

TUNED = Deployment("cortex-m4", "speed")


def assert_bit_exact(model):
    assert {name: core.parity for name, core in on_every_core(model).items()} == dict.fromkeys(
        ["host", "cortex-m0plus", "cortex-m4"], Parity("bit-exact")
    )


@needs_arm
@pytest.mark.parametrize("model", (ASSORTED | FROZEN).values(), ids=ASSORTED | FROZEN)
def test_every_kind_of_model(model):
    check_model(model)
    assert_bit_exact(model)


@needs_arm
@pytest.mark.parametrize("widths", [pytest.param((4096, 2, 2), marks=pytest.mark.heavy), (2, 4096, 2)])
@pytest.mark.field_fault("an accumulator overflowed with many inputs")
def test_extreme_weights_at_a_fan_in_of_4096(widths):
    assert_bit_exact(network(widths, spread=math.inf, deployment=TUNED))


@pytest.mark.parametrize("widths", [(4096, 1, 1), (1, 4096, 1)])
def test_the_worst_case_of_the_range_analysis_is_reached_and_does_not_overflow(widths):
    model = network(widths, spread=math.inf)
    model = replace(model, weights=tuple(map(abs, model.weights)))
    (value,) = run_main(
        model,
        """
        static agent_obs_t obs[AGENT_OBS_SIZE];
        agent_value_t values[1];
        for (int i = 0; i < AGENT_OBS_SIZE; i++) obs[i] = INT16_MAX;
        agent_policy_values(obs, values);
        show(values[0]);
        """,
    )
    last = model.function.layers[-1]
    assert value == (last.inputs * ACTIVATION_LIMIT + 1024) * last.limit >> model.function.output_shift
    assert 0 <= min(headroom(model).values()) < 0.1


@needs_arm
def test_the_smlad_kernel_equals_a_plain_sum_at_every_length_and_alignment(tmp_path):
    source = tmp_path / "kernel.c"
    source.write_text(
        "#include <stddef.h>\n#include <stdint.h>\n" + render("kernels/dot_smlad.c", network()) + "#endif\n"
        "void sweep(const int16_t *w, const int16_t *x, int32_t *sums)"
        "{ for (size_t n = 0; n <= 70; n++) sums[n] = dot(w + n % 2, x + n / 2 % 2, n, 7); }"
    )
    image = link(CORTEX_M4, [compile_object(CORTEX_M4, source, tmp_path, "-O2")], ["sweep"], tmp_path / "image")
    weights, inputs = np.random.default_rng(0).integers(-4000, 4000, (2, 72))
    emulator = Emulator(CORTEX_M4, image, 100_000)
    sums = emulator.place(bytes(4 * 71))
    emulator.call("sweep", *(emulator.place(part.astype("<i2").tobytes()) for part in (weights, inputs)), sums)
    expected = [7 + weights[n % 2 :][:n] @ inputs[n // 2 % 2 :][:n] for n in range(71)]
    assert np.frombuffer(emulator.read(sums, 4 * 71), "<i4").tolist() == expected


@needs_arm
def test_the_tuned_path_takes_fewer_instructions_on_the_m4_alone():
    model = network((8, 32, 32, 2), deployment=Deployment("cortex-m0plus", "speed"))
    portable, tuned = on_every_core(model), on_every_core(replace(model, deployment=TUNED))
    assert tuned["cortex-m4"].parity == Parity("bit-exact")
    assert tuned["cortex-m4"].cycles["policy"].instructions < 0.8 * portable["cortex-m4"].cycles["policy"].instructions
    assert tuned["cortex-m0plus"].cycles["policy"].mean == portable["cortex-m0plus"].cycles["policy"].mean
