"""Exploration, the learning rate and freezing, as firmware sets them at run time."""

import pytest
from support.c import run_main
from support.models import REPLAY, learning, network, table


def test_exploration_is_as_set_and_stays_so():
    shares = run_main(
        table(1, 2, weights=[9, 0]),
        """
        const uint16_t settings[] = {0, 250, 1000, 65535};
        for (int i = 0; i < 4; i++) {
            int worse = 0;
            agent_init_trained(&learner, 1);
            agent_set_exploration(&learner, settings[i]);
            for (int step = 0; step < 200000; step++) worse += agent_act(&learner, 0);
            show(worse / 100000.0); /* half of the random actions are the worse one */
        }
        """,
    )
    assert shares == pytest.approx([0, 0.25, 1, 1], rel=0.02)


def test_the_learning_rate_is_as_set_and_saturates():
    moves = run_main(
        table(1, 1),
        """
        const uint8_t shifts[] = {0, 1, 5, 15, 255};
        for (int i = 0; i < 5; i++) {
            int moved = 0;
            for (uint32_t seed = 0; seed < 1000; seed++) {
                agent_init_blank(&learner, seed);
                agent_set_learning_rate(&learner, shifts[i]);
                agent_learn(&learner, 0, 0, 16384, 0, AGENT_TERMINATED);
                moved += learner.weights[0];
            }
            show(moved / 1000.0);
        }
        """,
    )
    assert moves == pytest.approx([16384, 8192, 512, 0.5, 0.5], abs=0.05)


@pytest.mark.parametrize(
    "model", [table(), learning(network((4, 5, 3), "one_hot"), **REPLAY, sync_every=3)], ids=["table", "dqn"]
)
def test_a_frozen_learner_stays_frozen_through_a_save_and_learns_again_when_thawed(model):
    changed = run_main(
        model,
        """
        uint8_t saved[AGENT_SAVE_SIZE];
        agent_init_trained(&learner, 1);
        for (int round = 0; round < 3; round++) {
            agent_freeze(&learner, round == 1);
            agent_save(&learner, saved);
            agent_init_blank(&learner, 2);
            agent_load(&learner, saved, sizeof saved);
            const agent_learner_t before = learner;
            for (int i = 0; i < 9; i++) agent_learn(&learner, 0, 1, AGENT_REWARD(3), 2, AGENT_RUNNING);
            show(memcmp(before.weights, learner.weights, sizeof learner.weights) != 0);
            show(memcmp(&before, &learner, sizeof learner) != 0);
        }
        """,
    )
    assert changed == [1, 1, 0, 0, 1, 1]


def test_rewards_after_a_thaw_do_not_count_towards_steps_before_the_freeze():
    before_freeze, after_thaw = run_main(
        learning(table(3, 1), lookahead=3),
        """
        agent_init_blank(&learner, 1);
        agent_learn(&learner, 0, 0, 0, 1, AGENT_RUNNING);
        agent_freeze(&learner, true);
        agent_freeze(&learner, false);
        for (int i = 0; i < 9; i++) agent_learn(&learner, 2, 0, AGENT_REWARD(1), 2, AGENT_RUNNING);
        show(learner.weights[0]);
        show(learner.weights[2]);
        """,
    )
    assert before_freeze == 0 < after_thaw


def test_schedules_and_counters_go_round_for_ever():
    """No counter only grows: apart from weights, memory and random bits, the state returns to where it was."""
    model = learning(table(1, 2), capacity=255, replays=1, lookahead=2, sync_every=257)
    exploration, differs, value = run_main(
        model,
        """
        agent_learner_t before;
        agent_init_blank(&learner, 1);
        for (int round = 0; round < 5; round++) {
            before = learner;
            for (long i = 0; i < 255 * 257; i++)
                agent_learn(&learner, 0, agent_act(&learner, 0), AGENT_REWARD(1), 0, AGENT_RUNNING);
        }
        #define FORGET(member) memcpy(&before.member, &learner.member, sizeof learner.member)
        FORGET(weights); FORGET(target_weights); FORGET(memory); FORGET(random);
        show(learner.exploration / 65536.0);
        show(memcmp(&before, &learner, sizeof learner));
        show(learner.weights[0] / 1024.0);
        """,
    )
    assert (exploration, differs, value) == (pytest.approx(0.1, abs=0.001), 0, pytest.approx(10, abs=0.05))


@pytest.mark.parametrize(
    ("control", "rate_shift", "exploration"),
    [
        ("", 5, 6554 // 8),
        ("agent_set_learning_rate(&learner, 2);", 2, 6554),
        ("agent_set_exploration(&learner, 0);", 5, 0),
    ],
)
def test_halving_stops_in_time_and_leaves_alone_what_firmware_has_set(control, rate_shift, exploration):
    body = f"""
        agent_init_trained(&learner, 1);
        {control}
        for (int step = 0; step < 100; step++) agent_learn(&learner, 0, 0, 0, 0, AGENT_RUNNING);
        show(learner.rate_shift);
        show(learner.exploration);
    """
    assert run_main(learning(table(), halvings=3, halve_every=8), body) == [rate_shift, exploration]
