"""From what a sensor gives to an observation, and from there to a bin, in the generated C."""

import pytest
from support.c import run_main

REST = '[actions]\nnames = ["a", "b"]\n[reward]\nrange = [-10, 2]\n'


def probe(keys):
    return f'{REST}[[observations]]\nname = "probe"\n{keys}\n'


def rows(model, readings):
    return run_main(model, "".join(f"show(task_row((task_obs_t[]){{task_obs_probe({raw})}}));" for raw in readings))


@pytest.mark.parametrize("agent", ["table", "dqn"])
@pytest.mark.parametrize(
    ("raw", "scale", "offset"),
    [
        ("", 0.001, 0),
        ("raw = { scale = 0.0625 }", 0.0625, 0),
        ("raw = { scale = 0.0806, offset = -50 }", 0.0806, -50),
        ("raw = { scale = -0.02, offset = 60 }", -0.02, 60),
        ("raw = { scale = 1e-7 }", 1e-7, 0),
    ],
)
def test_counts_give_what_real_units_give_and_saturate(agent, raw, scale, offset, problem_file, trained):
    model = trained(problem_file(probe(f"range = [5, 35]\n{raw}")), agent=agent)
    counts = sorted(
        [round((degrees - offset) / scale) for degrees in (4, 7, 20, 21.3, 34, 36)] + [1 - 2**31, 2**31 - 1]
    )
    body = "task_obs_t obs[1];" + "".join(
        f"task_obs_from_float((float[]){{{count * scale + offset}}}, obs); show(obs[0]); show(task_obs_probe({count}));"
        for count in counts
    )
    shown = run_main(model, body)
    shares = [max(-1, min((count * scale + offset - 20) / 15, 1)) for count in counts]
    expected = pytest.approx([share * max(shown) for share in shares], abs=1.5)
    assert max(shown) >= 1000
    assert shown[::2] == expected
    assert shown[1::2] == expected


def test_even_bins_hold_their_lower_edge_and_the_outer_ones_all_beyond(problem_file, trained):
    model = trained(problem_file(probe("range = [0, 24]\nraw = { scale = 1 }\nbins = 6")))
    assert rows(model, range(-2, 27)) == [max(0, min(hour // 4, 5)) for hour in range(-2, 27)]


@pytest.mark.parametrize("key", ["edges", "bins"])
def test_given_edges_belong_to_the_bin_above(key, problem_file, trained):
    model = trained(problem_file(probe(f"range = [0, 100]\n{key} = [3, 7.5, 80]")))
    assert rows(model, [-(10**9), 2990, 3000, 7490, 7500, 79_990, 80_000, 10**9]) == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("states", [2, 7, 128, 129, 256])
def test_each_whole_number_has_a_bin_of_its_own(states, problem_file, trained):
    model = trained(problem_file(probe(f"states = {states}\n[[observations]]\nstates = 1")))
    body = f"for (int i = -1; i <= {states}; i++) show(task_row((task_obs_t[]){{task_obs_probe(i), 0}}));"
    assert run_main(model, body) == [0, *range(states), states - 1]


def test_every_way_to_a_reward_agrees_over_the_declared_range_and_saturates_beyond(problem_file, trained):
    ways = ["TASK_REWARD(-10)", "task_reward_from_milli(-10000)", "task_reward_from_float(-10.0f)"]
    ways += ["task_reward_from_milli(1500)", "task_reward_from_milli(INT32_MIN)", "task_reward_from_float(1e30f)"]
    shown = run_main(trained(problem_file(REST)), "show(TASK_REWARD_SCALE);" + "".join(f"show({w});" for w in ways))
    one = shown[0]
    assert shown[1:] == [-10 * one] * 3 + [1.5 * one, -32767, 32767]
