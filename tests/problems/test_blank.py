"""With no environment, the learner meets its task for the first time in C."""

from statistics import median

import pytest
import tinyrl_gen
from support.c import run_main

NOISE = """
    static uint32_t noise = 1;
    static int32_t below(int32_t limit) { return (int32_t)((noise = noise * 1664525u + 1013904223u) >> 8) % limit; }
"""

TANK = """
    [[observations]]
    name = "level"
    unit = "m"
    range = [0, 2]
    [actions]
    names = ["drain", "hold", "fill"]
    [reward]
    range = [-2, 0]
"""

# The reward is for where the level was, so an action pays only through the values of what follows it.
HOLD_THE_LEVEL = """
    static int32_t mean_error(int steps, int32_t target, bool learning)
    {
        int32_t level = 0, total = 0;

        for (int step = 0; step < steps; step++) {
            level = step % 50 ? level : below(2000);

            const task_obs_t obs[] = {task_obs_level(level)};
            const task_action_t action = learning ? task_act(&learner, obs) : task_greedy(&learner, obs);
            const int32_t error = level > target ? level - target : target - level;

            level += (action == TASK_ACTION_FILL ? 100 : action == TASK_ACTION_DRAIN ? -100 : 0) + below(41) - 30;
            level = level < 0 ? 0 : level > 2000 ? 2000 : level;
            if (learning) {
                const task_obs_t next[] = {task_obs_level(level)};

                task_learn(&learner, obs, action, task_reward_from_milli(-error), next,
                           step % 50 == 49 ? TASK_TRUNCATED : TASK_RUNNING);
            }
            total += step % 50 >= 25 ? error : 0;
        }
        return total / (steps / 2);
    }
"""


@pytest.mark.parametrize("agent", [None, "table", "dqn"])
def test_one_learner_finds_whichever_level_is_rewarded(agent, problem_file, trained):
    body = """
        for (int32_t target = 600; target <= 1400; target += 800) {
            for (uint32_t seed = 0; seed < 5; seed++) {
                task_init_blank(&learner, seed);
                mean_error(30000, target, true);
                show(mean_error(2000, target, false));
            }
        }
    """
    errors = run_main(trained(problem_file(TANK), agent=agent), body, before=NOISE + HOLD_THE_LEVEL)
    assert max(median(errors[:5]), median(errors[5:])) < 120  # mm; one policy for both would be 400 out


def test_numbered_states_learn_a_way_to_a_distant_reward(problem_file, trained):
    text = '[[observations]]\nstates = 6\n[actions]\nnames = ["a", "b"]\n[reward]\nrange = [0, 1]'
    body = """
        static const task_action_t code[] = {1, 0, 0, 1, 1};  /* a wrong digit goes back to the start */
        task_state_t state = 0;

        task_init_blank(&learner, 1);
        for (int step = 0; step < 5000; step++) {
            const task_action_t action = task_act(&learner, state);
            const task_state_t next = action == code[state] ? state + 1 : 0;

            task_learn(&learner, state, action, next == 5 ? TASK_REWARD(1) : 0, next,
                       next == 5 ? TASK_TERMINATED : TASK_RUNNING);
            state = next % 5;
        }
        for (state = 0; state < 5; state++) show(task_greedy(&learner, state));
    """
    assert run_main(trained(problem_file(text)), body) == [1, 0, 0, 1, 1]


def test_a_bandit_follows_drift_however_long_it_has_run(problem_file, trained):
    model = trained(problem_file('[actions]\nnames = ["a", "b", "c", "d"]\n[reward]\nrange = [0, 1]'))
    body = """
        task_init_blank(&learner, 1);
        for (int spell = 0; spell < 40; spell++) {
            int right = 0;

            for (int step = 0; step < 2000; step++) {
                const task_action_t action = task_act(&learner, 0);
                const bool best = action == spell % 4;

                task_learn(&learner, 0, action, below(100) < (best ? 90 : 30) ? TASK_REWARD(1) : 0, 0, TASK_RUNNING);
                right += best && step >= 1000;
            }
            show(right);
        }
    """
    assert model.real_discount == 0
    assert min(run_main(model, body, before=NOISE)) > 700  # of the last 1,000 in each spell


def test_declared_masks_bind_the_learner(problem_file, trained):
    model = trained(problem_file(TANK.replace("[reward]", "masked = true\n[reward]")))
    body = """
        const task_obs_t obs[] = {task_obs_level(1000)};
        const uint8_t allowed[] = {1 << TASK_ACTION_HOLD | 1 << TASK_ACTION_FILL};

        task_init_blank(&learner, 1);
        for (int step = 0; step < 100; step++) show(task_act_masked(&learner, obs, allowed));
    """
    assert set(run_main(model, body)) == {1, 2}


def test_the_build_says_that_nothing_was_learned(problem_file, tmp_path):
    output = tinyrl_gen.build(problem_file(TANK), out=tmp_path / "out")
    assert (output.report.returns, output.report.cores["host"].parity.status) == (None, "bit-exact")
    assert "task_init_blank(&learner" in (output.folder / "README.md").read_text()


@pytest.mark.parametrize(("option", "cause"), [({"learner": False}, "needs its learner"), ({"min_return": 0}, "none")])
def test_options_that_need_an_environment_are_refused(option, cause, problem_file, tmp_path):
    with pytest.raises(tinyrl_gen.InputError, match=cause):
        tinyrl_gen.build(problem_file(TANK), out=tmp_path / "out", **option)
