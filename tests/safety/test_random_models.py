"""Random models give the reference's bits, under UBSan and ASan."""

import math
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import models
from support.c import SANITIZED, STRICT, compiler
from tinyrl_gen.emit import c_files
from tinyrl_gen.errors import CheckError
from tinyrl_gen.model import Axis, Deployment, Discrete, Settings, Window
from tinyrl_gen.model.sweep import Sweep
from tinyrl_gen.model.validity import check_model
from tinyrl_gen.toolchain.compiler import run_built, write_files
from tinyrl_gen.verify.parity import expected_outputs, first_mismatch, harness
from tinyrl_gen.verify.script import extremes, full_script


def table(draws, actions):
    return _filled(draws, models.table(draws.randint(1, 40), actions, first_state=draws.choice([0, -3, 250])))


def bins(draws, actions):
    kind = draws.choice(["table", "tiles"])

    def axis():
        count = draws.randint(2, 4)
        edges = tuple(sorted(draws.sample(range(-9000, 9000), count - 1)))
        return draws.choice([Axis(count, tiled=kind == "tiles"), Axis(count, edges)])

    return _filled(draws, models.binned(*(axis() for _ in range(draws.randint(1, 3))), actions=actions, kind=kind))


def dense(draws, actions):
    coding = draws.choice(["vector", "one_hot", "scalar"])
    frames = draws.randint(1, 3) if coding == "vector" else 1
    inputs = 1 if coding == "scalar" else draws.randint(1, 14) * frames
    widths = (inputs, *(draws.randint(1, 20) for _ in range(draws.randint(1, 3))), actions)
    return models.network(widths, coding, offset=draws.randint(-4, 4) << 16, frames=frames, **_spread(draws))


def convolutional(draws, actions):
    shape, top = (draws.randint(7, 9), draws.randint(7, 9), draws.randint(1, 3)), draws.choice([1, 7, 255])
    image = models.picture(shape, top=top, planar=draws.random() < 0.5)
    kernels = [[draws.randint(1, most) for most in (4, 3, 3, 2)] for _ in range(draws.randint(1, 2))]
    widths = (draws.randint(1, 6), actions)[draws.randint(0, 1) :]
    return models.convolutional(image, kernels, widths, frames=draws.randint(1, 2), **_spread(draws))


def frozen(draws, actions):
    model, relative = draws.choice([dense, convolutional])(draws, actions), actions > 1 and draws.random() < 0.5

    def hidden():
        return draws.randint(1, 20), draws.choice([8, 16]), draws.choice(["relu", "tanh", "linear"])

    layers = [*(hidden() for _ in range(draws.randint(0, 2))), (actions - relative, draws.choice([8, 16]), "linear")]
    if model.image:
        (rows, columns, depth), pad = model.function.shapes[0], draws.randint(0, 1)
        window = Window(rows + 2 * pad, columns + 2 * pad, depth, *(draws.randint(1, most) for most in (3, 3, 2)))
        layers.insert(0, (*hidden(), Sweep(window, (pad,) * 4, pool=draws.randint(1, 2))))
    model = draws.choice([model, models.alone(model)])
    return models.frozen(model, *layers, relative=relative, seed=draws.randrange(99), extreme=draws.random() < 0.5)


def _filled(draws, model):
    return replace(model, weights=tuple(draws.choice([-32767, 32767, draws.randint(-999, 999)]) for _ in model.weights))


def _spread(draws):
    return {"spread": draws.choice([0.5, 4, math.inf]), "seed": draws.randrange(99)}


def _settings(draws, model):
    lookahead, replays = 1 if model.image else draws.randint(1, 2 if model.is_plain_table else 4), draws.randint(0, 2)
    return Settings(
        rate_shift=draws.randint(0, 12),
        exploration_floor=draws.randint(0, 30_000),
        exploration_decay=draws.randint(1, 30_000),
        trained_slowdown=draws.randint(0, 3),
        lookahead=lookahead,
        longest_hold=draws.choice([1, 2, 256]),
        capacity=replays and draws.choice([4, 9, 255, 256]),
        replays=replays,
        sync_every=replays and draws.choice([0, 1, 5]),
        halvings=draws.randint(0, 3),
        halve_every=draws.choice([1, 4]),
    )


def random_model(kind, draws):
    actions = draws.randint(1, 10)
    model, masks = kind(draws, actions), draws.choice(["none", "built in", "at run time"])
    states = model.observation.count if isinstance(model.observation, Discrete) else 1
    target, optimize = draws.choice(["cortex-m0plus", "cortex-m4"]), draws.choice(["size", "speed"])
    model = replace(
        model,
        actions=Discrete(actions, draws.choice([0, -2, 1000])),
        reward_fraction_bits=draws.randint(-4, 14),
        discount=draws.choice([0, 2**14, draws.randint(1, 2**14)]),
        settings=_settings(draws, model),
        state_masks=tuple(draws.randrange(1, 2**actions) for _ in range(states * (masks == "built in"))),
        runtime_masks=masks == "at run time",
        deployment=Deployment(target, optimize, model.deployment.learner),
    )
    return replace(model, weights=model.with_masks_marked(model.weights))


def mismatch(model):
    script = full_script(model, extremes(model, 8))
    with tempfile.TemporaryDirectory() as folder:
        sources = write_files(Path(folder), c_files(model) | {"harness.c": harness(model, hosted=True)})
        built = compiler("gcc", "-std=c99", *STRICT, *SANITIZED, *sources, cwd=folder)
        assert built.stderr == ""
        return first_mismatch(expected_outputs(model, script), run_built(Path(folder, "a.out"), script.tobytes(), 60))


@pytest.mark.parametrize("examples", [2, pytest.param(6, marks=pytest.mark.heavy)])
@pytest.mark.parametrize("kind", [table, bins, dense, convolutional, frozen])
def test_the_c_equals_the_reference_with_no_undefined_behaviour(kind, examples):
    @settings(max_examples=examples)
    @given(st.randoms(use_true_random=True))
    def check(draws):
        model = random_model(kind, draws)
        check_model(model)
        assert mismatch(model) is None

    check()


def test_the_sanitizers_stop_a_weight_past_its_limit():
    model = models.network((40, 1, 1))
    model = replace(model, weights=(32767,) * len(model.weights))
    with pytest.raises(CheckError, match="signed integer overflow"):
        mismatch(model)


def test_both_kinds_of_mask_are_refused_since_together_they_could_leave_no_action():
    with pytest.raises(ValueError, match="never both"):
        check_model(models.network(state_masks=(1,), runtime_masks=True))
