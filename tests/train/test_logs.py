"""From a CSV log to C that does better than the log's controller, and keeps to the actions that the log shows."""

from itertools import product

import numpy as np
import pytest
from support.builds import SAMPLES, build, c_policy, refusal, written
from support.files import CONTROLLERS, cartpole_log, cartpole_return, csv_text, random_process, value_iteration
from tinyrl_gen.emit import c_files
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.options import Options
from tinyrl_gen.report.plots.policies import policy_map
from tinyrl_gen.train.trainers import trainer_for

HEADER = "state,action,reward,next_state,done"
ROWS = random_process(3000, seed=0, terminal=1, hidden=0.3)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build("build", written(tmp_path_factory.mktemp("logs") / "log.csv", csv_text(HEADER, ROWS)))


@pytest.fixture
def learn(tmp_path):
    """Training alone, which is quicker than a build."""

    def learn(text, problem="", **options):
        path = written(tmp_path / "log.csv", text)
        if problem:
            path = written(tmp_path / "log.toml", f'[environment]\nlog = "log.csv"\n{problem}')
        trainer = trainer_for(open_problem(path), Options(**options))
        trainer.run(lambda *_: None)
        return trainer.model()

    return learn


def policy_of(model):
    return c_policy(model, c_files(model))


def regret(values, policy):
    """The most that the policy's action is worth less than the best, in any state where the log acts."""
    acting = np.flatnonzero(np.isfinite(values).any(axis=1)).tolist()
    return max(values[state].max() - values[state, policy(state)] for state in acting)


def test_the_policy_is_that_of_value_iteration_on_the_counts(built):
    assert regret(value_iteration(ROWS, built.report["discount"]), built.policy()) < 0.001


@pytest.mark.parametrize("discount", [0, 0.5, 0.99, 1])
@pytest.mark.parametrize("mean_reward", [-5, 0, 5])
def test_the_values_are_those_of_value_iteration(learn, discount, mean_reward):
    rows = random_process(2000, seed=3, states=20, terminal=1, hidden=0.3, mean_reward=mean_reward)
    model = learn(csv_text("s,a,r,sp,done", rows), discount=discount)
    exact = value_iteration(rows, model.real_discount)
    shown, values = np.isfinite(exact), np.reshape(model.weights, exact.shape) / 2**model.value_fraction_bits
    tolerance = abs(exact[shown]).max() / 2000
    assert values[shown] == pytest.approx(exact[shown], abs=tolerance)
    assert regret(exact, values.argmax(axis=1).item) < tolerance


def test_the_report_gives_the_coverage_and_claims_no_return(built):
    pairs, states = {row[:2] for row in ROWS}, {row[0] for row in ROWS}
    assert built.report["training"]["log_coverage"] == pytest.approx(
        {
            "transitions": len(ROWS),
            "states_visited": len(states) / 12,
            "actions_shown_there": len(pairs) / len(states) / 3,
            "choices_shown": 1,
        },
        abs=1e-6,
    )
    assert (built.report["returns"], built.report["learner"]["trials"]) == (None, {})
    assert "not measured" in built.printed


@pytest.mark.parametrize("agent", ["table", "dqn"])
@pytest.mark.field_fault("the user had logs and no simulator")
def test_in_numbered_states_no_action_is_taken_that_the_log_does_not_show_there(learn, agent):
    rows = random_process(3000, seed=1, hidden=0.5, mean_reward=-5)  # so an untouched value of 0 would win
    policy = policy_of(learn(csv_text(HEADER, rows), agent=agent, steps=2000))
    assert {(state, policy(state)) for state, *_ in rows} <= {row[:2] for row in rows}


@pytest.mark.parametrize("agent", ["table", "tiles", "dqn"])
def test_the_best_action_is_taken_only_near_the_readings_where_the_log_shows_it(learn, agent):
    draws = np.random.default_rng(0)
    readings = draws.uniform(-1, 1, (10_000, 2)).round(3).tolist()
    actions = [draws.integers(3 if x > 0 else 2) for x, _ in readings]
    rows = [(*seen, action, (-10, -7, -1)[action]) for seen, action in zip(readings, actions, strict=True)]
    bins = "".join(f'[[observations]]\nname = "{name}"\nbins = 8\n' for name in "xy") if agent == "table" else ""
    policy = policy_of(learn(csv_text("x,y,action,reward", rows), bins, agent=agent, steps=10_000))
    points = list(product(np.linspace(0.3, 0.95, 10), np.linspace(-0.95, 0.95, 20)))
    left, right = [policy((-x, y)) for x, y in points], [policy(point) for point in points]
    assert 2 not in left
    assert min(left.count(1), right.count(2)) > 0.95 * len(points)


def test_tiles_keep_to_the_log_when_it_shows_few_of_many_actions(learn):
    draws = np.random.default_rng(0)
    readings = draws.uniform(-1, 1, (600, 3)).round(3).tolist()
    rows = [(*seen, draws.integers(16) if seen[0] > 0 else 7, -1) for seen in readings]
    policy = policy_of(learn(csv_text("x,y,z,action,reward", rows), agent="tiles", steps=2000))
    assert {policy(seen) for seen in readings if seen[0] < -0.3} == {7}


@pytest.mark.parametrize("agent", ["table", "tiles", "dqn"])
def test_action_numbers_that_the_log_skips_are_never_taken(learn, agent):
    draws = np.random.default_rng(0)
    rows = [(round(draws.random(), 3), draws.choice([10, 20, 40]), -1) for _ in range(500)]
    policy = policy_of(learn(csv_text("lux,action,reward", rows), agent=agent, steps=100))
    assert {policy([lux]) for lux in np.linspace(-3, 3, 200)} <= {10, 20, 40}


def test_states_and_actions_may_count_from_one_with_the_next_state_in_the_next_row(learn):
    rows = random_process(2000, seed=2)
    policy = policy_of(learn(csv_text("s,a,r", [(s + 1, a + 1, r) for s, a, r, *_ in rows]), discount=0.9))
    assert regret(value_iteration(rows[:-1], 0.9), lambda state: policy(state + 1) - 1) < 0.001


def test_a_problem_file_maps_columns_and_orders_named_actions(learn):
    rows = [(room, fan, int((fan == "on") == (room == 1))) for room in (0, 1) for fan in ("on", "off")] * 5
    problem = (
        'columns = { observations = ["room"], action = "fan", reward = "comfort" }\n[actions]\nnames = ["on", "off"]'
    )
    policy = policy_of(learn(csv_text("room,fan,comfort", rows), problem, discount=0))
    assert (policy(0), policy(1)) == (1, 0)


@pytest.mark.heavy
def test_the_picture_shows_the_readings_that_matter_and_the_actions_that_the_log_has(learn):
    draws = np.random.default_rng(0)
    readings, actions = draws.uniform(-1, 1, (2000, 4)).round(3).tolist(), draws.choice([0, 100], 2000).tolist()
    rows = [(*seen, action, action * (seen[1] + seen[3])) for seen, action in zip(readings, actions, strict=True)]
    figure = policy_map(learn(csv_text("w,x,y,z,action,reward", rows), agent="tiles", discount=0, steps=500))
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("x", "z")
    assert [text.get_text() for text in figure.legends[0].texts] == ["0", "100"]


@pytest.mark.heavy
def test_the_c_scores_above_the_controller_in_a_cartpole_log(tmp_path):
    text, controller = cartpole_log("good, 60% random", 50_000, seed=0, next_columns=False)
    built = build("build", written(tmp_path / "cartpole.csv", text), "--no-learner")
    assert cartpole_return(built.policy()) > 2 * controller
    assert built.report["returns"] is None


@pytest.mark.heavy
@pytest.mark.parametrize(("seed", "name"), list(enumerate(CONTROLLERS, 1)))
def test_it_does_so_for_noisy_biased_and_deterministic_controllers(learn, seed, name):
    text, controller = cartpole_log(name, 50_000, seed, next_columns=seed % 2)
    assert cartpole_return(policy_of(learn(text, seed=seed)), 100) > controller


@pytest.mark.heavy
def test_tiles_do_so_too(learn):
    text, controller = cartpole_log("good, 60% random", 50_000, seed=0)
    assert cartpole_return(policy_of(learn(text, agent="tiles"))) > 2 * controller


def test_a_spreadsheets_copy_of_a_log_gives_the_same_model(built, tmp_path):
    text = csv_text(HEADER.upper(), ROWS).replace(",", ";").replace(".", ",").replace("\n", "\r\n;;;;\r\n\r\n")
    again = build("build", written(tmp_path / "log.csv", f"\ufeffRun 3 of the rig;;;;\r\n{text}"))
    assert again.c_files() == built.c_files()
    assert (again.folder / "model.json").read_bytes() == (built.folder / "model.json").read_bytes()


def test_so_it_does_for_a_network(learn):
    text, _ = cartpole_log("random", 500, seed=0)
    assert learn(text.upper().replace(",", ";").replace(".", ","), steps=200) == learn(text, steps=200)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("s,a,r,sp\n0,0,1,1\n1,0,oops,0", [], "line 3, column 3 (r)"),
        ("s,a,r,sp\n0,0,1,1\n1,0,1,0", ["--min-return", 1], "a return needs a simulator"),
        ("s,a,r,sp\n0,0,1,1\n1,0,1,0", ["--discount", 1], "lower --discount"),
    ],
)
def test_what_cannot_be_learned_is_refused(tmp_path, text, options, cause):
    assert cause in refusal("build", written(tmp_path / "bad.csv", text), *options)


@pytest.mark.heavy
def test_the_lamp_log_is_refused_with_its_columns(tmp_path):
    line = refusal("build", SAMPLES / "logs" / "lamp_without_actions.csv", out=tmp_path / "out")
    assert "found no action column" in line
    assert "EPISODE, LUX, STATE_IDX, PWM, REWARD, EPSILON, ALPHA_LAST, Q_S2_LIGHT_UP, Q_S2_LIGHT_DOWN" in line
