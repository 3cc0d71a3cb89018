"""The faults that hand-written Q-learners are known for, ruled out in the generated C."""

import pytest
from support.c import run_main
from support.models import learning, network, table

ONE = 1024  # a table's value of 1.0


@pytest.mark.parametrize(
    "model", [table(1, 1), learning(network((1, 8, 1), "one_hot"), lookahead=4)], ids=["table", "dqn"]
)
@pytest.mark.parametrize(("outcome", "value"), [("TRUNCATED", 10), ("TERMINATED", None)])
@pytest.mark.field_fault("a time limit was treated as the end")
def test_a_time_limit_is_not_the_end(model, outcome, value):
    (learned,) = run_main(
        model,
        f"""
        agent_value_t values[1];
        agent_init_blank(&learner, 1);
        for (int step = 1; step <= 20000; step++)
            agent_learn(&learner, 0, 0, AGENT_REWARD(1), 0, step % 5 ? AGENT_RUNNING : AGENT_{outcome});
        agent_values(&learner, 0, values);
        show(values[0] / (double)(1 << AGENT_VALUE_FRACTION_BITS));
        """,
    )
    assert learned == pytest.approx(value, abs=0.1) if value else learned < 5


@pytest.mark.field_fault("the argmax started from 0")
def test_with_all_values_negative_the_largest_allowed_one_wins():
    model = table(1, 4, weights=[-9, -1, -5, -3], state_masks=(0b1101,))
    body = "agent_init_trained(&learner, 1); show(agent_policy(0)); show(agent_greedy(&learner, 0));"
    assert run_main(model, body) == [3, 3]


@pytest.mark.field_fault("ties always went to the first action")
def test_ties_go_to_the_lowest_action_when_greedy_and_to_every_allowed_one_when_acting():
    model = learning(table(1, 5, state_masks=(0b10110,)), exploration_floor=0)
    policy, greedy, *acts = run_main(
        model,
        """
        agent_init_trained(&learner, 1);
        show(agent_policy(0));
        show(agent_greedy(&learner, 0));
        for (int i = 0; i < 60; i++) show(agent_act(&learner, 0));
        """,
    )
    assert (policy, greedy, set(acts)) == (1, 1, {1, 2, 4})


@pytest.mark.field_fault("the target used the exploring action, or a forbidden one")
def test_the_target_is_the_best_allowed_action_of_the_next_state():
    model = table(2, 3, weights=[0, 0, 0, 4 * ONE, 20 * ONE, 8 * ONE], discount=0.5, runtime_masks=True)
    learned = run_main(
        model,
        """
        const uint8_t masks[] = {0x5, 0x1, 0x0, 0xF8};
        for (int i = 0; i < 4; i++) {
            agent_init_trained(&learner, 1);
            agent_learn_masked(&learner, 0, 0, 0, 1, AGENT_RUNNING, &masks[i]);
            show(learner.weights[0]);
        }
        """,
    )
    assert learned == [best * ONE * 0.5 / 4 for best in (8, 4, 20, 20)]  # an empty mask allows all


@pytest.mark.field_fault("every output was pulled toward the target")
def test_only_the_action_taken_has_an_error():
    body = """
        agent_init_trained(&learner, 1);
        agent_learn(&learner, 1, 2, AGENT_REWARD(20), 0, AGENT_TERMINATED);
        for (int i = 0; i < AGENT_WEIGHTS; i++) if (learner.weights[i] != agent_weights[i]) show(i);
    """
    assert run_main(table(), body) == [1 * 3 + 2]
    moved = set(run_main(network((2, 4, 3), "one_hot"), body))
    state_column, hidden_biases, action_row, action_bias = {1, 3, 5, 7}, {8, 9, 10, 11}, {20, 21, 22, 23}, {26}
    assert action_bias < moved <= state_column | hidden_biases | action_row | action_bias


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.field_fault("values wrapped on overflow")
def test_values_saturate(sign):
    learned = run_main(
        table(1, 1),
        f"""
        agent_init_blank(&learner, 1);
        for (int i = 0; i < 100; i++) {{
            agent_learn(&learner, 0, 0, {sign} * INT16_MAX, 0, AGENT_RUNNING);
            show({sign} * learner.weights[0]);
        }}
        """,
    )
    assert learned == sorted(learned)
    assert learned[-1] == 32767


def test_steps_below_the_last_place_add_up():
    model = learning(table(1, 1), rate_shift=8)
    body = """
        agent_init_blank(&learner, 1);
        for (int i = 0; i < 5000; i++) agent_learn(&learner, 0, 0, 20, 0, AGENT_TERMINATED);
        show(learner.weights[0]);
    """
    assert run_main(model, body) == [20]


def test_states_and_actions_out_of_range_do_nothing():
    results = run_main(
        table(weights=range(12)),
        """
        agent_init_trained(&learner, 1);
        const agent_learner_t before = learner;
        show(agent_policy(4)); show(agent_greedy(&learner, 255)); show(agent_act(&learner, 4));
        agent_learn(&learner, 4, 0, 99, 0, AGENT_RUNNING);
        agent_learn(&learner, 0, 3, 99, 0, AGENT_RUNNING);
        agent_learn(&learner, 0, 0, 99, 4, AGENT_RUNNING);
        show(memcmp(&before, &learner, sizeof learner));
        """,
    )
    assert results == [0, 0, 0, 0]


def test_the_three_ways_to_make_a_reward_agree_and_saturate():
    results = run_main(
        table(),
        """
        show(AGENT_REWARD(-1.25)); show(agent_reward_from_milli(-1250)); show(agent_reward_from_float(-1.25f));
        show(agent_reward_from_milli(INT32_MIN)); show(agent_reward_from_float(1e30f));
        """,
    )
    assert results == [-1280, -1280, -1280, -32767, 32767]
