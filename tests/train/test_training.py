"""Training with no options, on problems with known answers."""

import math
from dataclasses import replace

import numpy as np
import pytest
import tinyrl_gen
from gymnasium.spaces import Box, Discrete
from support.c import run_main
from support.envs import Scripted, match_the_sign, vector_env
from tinyrl_gen import CheckError, InputError
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.fixed import to_real
from tinyrl_gen.options import Options
from tinyrl_gen.reference import policy
from tinyrl_gen.report.report import Report
from tinyrl_gen.train.trainers import trainer_for
from tinyrl_gen.train.trial import try_learner


def untrained(env, **options):
    problem = open_problem(env)
    return trainer_for(problem, Options.parse(options).over(problem.options))


def train(env, **options):
    trainer = untrained(env, **options)
    trainer.run(lambda *_: None)
    return trainer


def real_values(model, state):
    return to_real(policy.values(model, np.array(model.weights), state), model.value_fraction_bits)


@pytest.mark.parametrize("agent", ["table", "dqn"])
@pytest.mark.field_fault("a time limit was treated as the end")
def test_a_time_limit_is_not_the_end(agent):
    model = train(Scripted(lambda *_: (0, 1.0, False), length=5), agent=agent, discount=0.9, steps=20_000).model()
    assert real_values(model, 0) == pytest.approx([10, 10], abs=0.1)


def test_a_table_averages_noise_away():
    env = Scripted(lambda env, action: (0, float(env.np_random.random() < 0.3 + 0.05 * action), True))
    assert real_values(train(env, steps=60_000).model(), 0) == pytest.approx([0.3, 0.35], abs=0.015)


@pytest.mark.parametrize("prize", [1e-4, 1e4])
def test_a_reward_that_random_play_never_met_gets_a_format_that_holds_it(prize):
    def late_prize(env, action):
        return 0, prize * action * (env.steps > 20_000), True

    assert real_values(train(Scripted(late_prize), steps=30_000).model(), 0) == pytest.approx([0, prize], rel=0.02)


@pytest.mark.field_fault("values wrapped on overflow")
def test_saturated_values_are_reported():
    env = Scripted(lambda env, _: (0, 1e6 if env.steps > 16_000 else 1.0, False), length=5)
    assert train(env, steps=4000).history().training.saturated.keys() == {"rewards", "values"}


def test_values_converge_at_the_default_discount():
    model = train(Scripted(lambda *_: (0, 1.0, False), length=5), steps=20_000).model()
    assert real_values(model, 0) == pytest.approx([200, 200], rel=0.01)


@pytest.mark.parametrize(("scale", "shift", "gain"), [(1000, 0, 0.01), (0.001, 0, 100), (1, 300, 1)])
@pytest.mark.heavy
def test_the_units_of_observations_and_rewards_do_not_matter(scale, shift, gain, tmp_path):
    def rescaled(env, action):
        env.state = (env.state - shift) / scale
        observation, reward, _ = match_the_sign(env, action)
        return observation * scale + shift, reward * gain, False

    env = vector_env(rescaled)
    env.start = env.start + shift
    assert tinyrl_gen.build(env, out=tmp_path, hidden=16, steps=20_000).report.returns.agent.mean > 18 * gain


@pytest.mark.field_fault("a table trained with masks was run without them")
def test_masks_that_depend_on_the_state_alone_are_built_in_and_others_are_demanded():
    env = Scripted(lambda env, action: (1 - env.state, float(action), False), Discrete(2), actions=3, length=9)
    env.action_masks = lambda: [True, True, env.state == 1]
    model = train(env, steps=3000).model()
    assert (model.state_masks, model.runtime_masks) == ((0b011, 0b111), False)
    env.action_masks = lambda: [True, True, env.time > 3]
    model = train(env, steps=3000).model()
    assert (model.state_masks, model.runtime_masks) == ((), True)


@pytest.mark.parametrize("steps", [0, 5003])
def test_it_takes_exactly_the_steps_asked_for(steps):
    trainer = train("maze", steps=steps)
    assert trainer.history().training.steps == steps
    assert (max(trainer.model().weights) > 0) == (steps > 0)


def test_it_stops_once_the_return_asked_for_is_reached():
    training = train(vector_env(match_the_sign), hidden=16, min_return=15).history().training
    assert (training.stopped, training.steps < 20_000) == ("reached the return asked for", True)


def test_it_ships_the_best_checkpoint_and_not_the_last():
    env = Scripted(lambda env, action: (0, float(action == env.paying), False), length=10)
    env.paying = 1
    trainer = untrained(env, steps=40_000, discount=0.5)

    def spoil(point, _):
        env.script = lambda env, action: (0, 0.5 * (action == 0), False)

    trainer.run(spoil)
    assert trainer.history().training.shipped_at == trainer.history().curve[0].steps
    assert real_values(trainer.model(), 0).argmax() == 1


def test_an_agent_no_better_than_random_fails_with_the_likely_cause(tmp_path):
    with pytest.raises(CheckError, match=r"no better than a random policy.*no step earned a reward"):
        tinyrl_gen.build(Scripted(lambda *_: (0, 0.0, False), length=50), out=tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out.partial"]


def test_an_environment_that_never_ends_an_episode_trains_and_is_evaluated(tmp_path):
    report = tinyrl_gen.build(Scripted(lambda _, action: (0, action, False)), out=tmp_path, episodes=3).report
    assert (report.returns.episode_limit, report.returns.agent.mean) == (1000, 1000)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: (np.array([0, math.nan]), 0.0, False), "element 1 of its observation is nan"),
        (lambda: (np.zeros(2), math.inf, False), "its reward is inf"),
        (lambda: (np.zeros(1), 0.0, False), r"its observation has shape \(1,\), but its space has \(2,\)"),
        (lambda: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_environment_is_named_with_the_step(fault, cause):
    with pytest.raises(InputError, match=f"failed at step 77: {cause}"):
        train(vector_env(lambda env, action: fault() if env.steps == 77 else match_the_sign(env, action)))


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_what_was_learned_is_kept_after_an_interruption_or_a_fault(error, tmp_path):
    def fails_late(env, action):
        if env.steps == 40_000:
            raise error
        return 0, action + env.np_random.normal(), False

    with pytest.raises((KeyboardInterrupt, InputError)) as raised:
        tinyrl_gen.build(Scripted(fails_late, length=10), out=tmp_path / "out", steps=10**6)
    assert "out.partial" in raised.value.__notes__[0]
    assert not (tmp_path / "out").exists()
    assert (tmp_path / "out.partial" / "curve.png").exists()
    assert real_values(tinyrl_gen.load(tmp_path / "out.partial").saved.model, 0).argmax() == 1


def test_small_rewards_count_beside_a_huge_final_one():
    def script(env, action):
        return env.state + action, -1000.0 if env.state + action == 3 else 0.01 * action, env.state + action == 3

    model = train(Scripted(script, Discrete(4), length=5), steps=8000, discount=0.9).model()
    assert [policy.greedy(model, np.array(model.weights), state) for state in range(3)] == [1, 1, 0]


def test_episodes_longer_than_the_survey_keep_their_length():
    env = Scripted(lambda env, action: (int(env.time > 11_000), float(action == env.state), False), Discrete(2))
    env.length = 12_000
    assert real_values(train(env, steps=12_000, discount=0).model(), 1) == pytest.approx([0, 1], abs=0.01)


def test_a_table_regulates_though_far_states_cost_far_more(tmp_path):
    def motor(env, on):
        speed = env.state + 0.02 * (6000 * on - env.state) + env.np_random.normal(0, 10)
        return speed.astype(np.float32), -(float(speed[0] - 3000) ** 2), False

    env = Scripted(motor, Box(0, 6000, (1,)), np.array([2400], np.float32), length=200)
    report = tinyrl_gen.build(env, agent="table", learner=False, steps=60_000, out=tmp_path).report
    assert report.returns.agent.mean > -2.5e6


@pytest.mark.parametrize("falls_short", [False, True])
def test_a_learner_that_spoils_its_values_at_any_rate_starts_frozen(falls_short, tmp_path):
    env = Scripted(lambda env, action: (0, action * env.sign, False), Discrete(2), length=10)
    env.sign = 1.0
    output = tinyrl_gen.build(env, steps=2000, out=tmp_path)
    env.sign = 0.5 if falls_short else 1.0
    model, _ = try_learner(output.saved.model, open_problem(env).simulator, output.report.returns, Options())
    assert model.settings.starts_frozen == falls_short == bool(Report.of(model).warnings)
    body = "agent_init_trained(&learner, 0); show(learner.flags);"
    assert run_main(replace(model, name="agent"), body) == [falls_short]
