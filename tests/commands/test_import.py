"""`import`, from a file to C that plays."""

import gymnasium
import numpy as np
import pytest
import tinyrl_gen
from click.testing import CliRunner
from gymnasium.spaces import Box, Dict, Discrete
from support import frameworks
from support.builds import SAMPLES, build, c_policy, refusal, written
from support.envs import Scripted
from support.networks import random_network, saved_npz, uniform
from tinyrl_gen.cli import main
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.importers import Imported
from tinyrl_gen.model import Window
from tinyrl_gen.model.sweep import Sweep
from tinyrl_gen.options import Options
from tinyrl_gen.porting.matching import matched
from tinyrl_gen.porting.port import port
from tinyrl_gen.real import RealLayer, RealNetwork
from tinyrl_gen.runners.agents import frozen_policy

BALANCER = RealNetwork((
    RealLayer(np.array([[0.05, 0.3, 3, 1], [-0.05, -0.3, -3, -1]]), np.zeros(2), "relu"),
    RealLayer(np.array([[0.0, 1], [1, 0]]), np.full(2, 99.0), "linear"),
))  # fmt: skip


def bit_exact(report):
    return {core["parity"]["status"] for core in report["cores"].values()} == {"bit-exact"}


def test_a_q_network_keeps_its_return_in_8_bits_and_gets_a_learner(tmp_path):
    built = build("import", saved_npz(BALANCER, tmp_path / "My pôle.npz"), "--env", "CartPole-v1", "--episodes", 10)
    report = built.report
    assert (report["name"], report["bits"], bit_exact(report)) == ("my_pole", [8, 8], True)
    assert report["returns"]["agent"]["mean"] == report["returns"]["original"]["mean"] == 500
    assert "my_pole_learner.c" in built.c_files()
    assert "relu" in built.printed
    assert tinyrl_gen.load(built.folder).eval(episodes=3, seed=5).returns.agent.mean == 500


def test_with_no_environment_it_takes_16_bits_and_says_that_the_return_was_not_checked(tmp_path):
    network, seen = random_network(5, 20, 3, activation="tanh"), uniform(300, 5)
    np.save(tmp_path / "seen.npy", seen)
    path = saved_npz(network, tmp_path / "net.npz")
    built = build("import", path, "--calibration", tmp_path / "seen.npy", "--activation", "tanh")
    assert (built.report["bits"], built.report["learner"]) == ([16, 16], None)
    assert "not checked" in built.printed
    assert np.mean(list(map(built.policy(), seen)) == network(seen).argmax(axis=1)) > 0.99
    assert "leave out --learner" in refusal("emit", built.folder, "--learner", out=tmp_path / "again")


@pytest.mark.parametrize(
    ("gamma", "taken", "note"), [(0.99999, 1 - 2**-14, "0.99994"), (1.0, 1, None), (1.5, 0.99, "give --discount")]
)
def test_a_recorded_discount_that_the_learner_cannot_hold_is_noted(gamma, taken, note):
    ported = port(Imported(np.eye(2), discount=gamma), "table", None, None, Options())
    assert ported.model.discount == round(taken * 2**14)
    assert [note in found for found in ported.notes] == [True] * bool(note)


def test_the_parts_of_a_dict_are_matched_by_name():
    parts = [("a", Box(-1, 1, (1,))), ("b", Box(-1, 1, (2,)))]
    network, seen = random_network(3, 4, 2), uniform(8, 3)
    original = matched(Imported(network, Dict(parts)), open_problem(Scripted(None, Dict(parts[::-1]))))
    assert original.outputs(seen[:, [1, 2, 0]]) == pytest.approx(network(seen))


def hair_splitter():
    """Its decision is the small difference of two large sums, which 8 bits cannot tell apart."""
    first = RealLayer(np.array([[1000.0, 1], [1000, -1], [-1000, 1], [-1000, -1]]), np.zeros(4), "relu")
    network = RealNetwork((first, RealLayer(np.array([[0.0, 0, 0, 0], [1, -1, 1, -1]]), np.zeros(2), "linear")))

    def script(env, action):
        return (
            np.float32([env.np_random.uniform(-1, 1), env.np_random.choice([-1, 1])]),
            action == (env.state[1] > 0),
            False,
        )

    return network, Scripted(script, Box(-1, 1, (2,)), np.float32([0, 1]), length=50)


@pytest.mark.field_fault("outputs matched and the closed loop still failed")
def test_a_width_that_loses_the_return_fails_and_auto_takes_a_wider_one(tmp_path):
    network, env = hair_splitter()
    path, options = saved_npz(network, tmp_path / "net.npz"), {"env": env, "learner": False, "out": tmp_path / "out"}
    with pytest.raises(tinyrl_gen.CheckError, match="the return is lost"):
        tinyrl_gen.import_model(path, bits=8, **options)
    assert not (tmp_path / "out").exists()
    report = tinyrl_gen.import_model(path, **options).report
    assert (report.bits[0], report.returns.agent.mean) == (16, pytest.approx(50, abs=1))


@pytest.mark.field_fault("a table trained with masks was run without them")
def test_a_table_is_played_with_the_masks_of_its_environment(tmp_path):
    values = np.zeros((500, 6))
    values[:, 4] = 1  # picking up, which is seldom allowed
    output = tinyrl_gen.import_model(values, env="Taxi-v4", episodes=5, out=tmp_path / "taxi")
    assert output.report.returns.agent.mean == output.report.returns.original.mean == -200


@pytest.mark.heavy
def test_a_table_over_a_tuple_of_numbers(tmp_path):
    values = np.zeros((32, 11, 2, 2))
    values[:17, ..., 1] = 1
    returns = tinyrl_gen.import_model(values, env="Blackjack-v1", episodes=300, out=tmp_path / "cards").report.returns
    assert returns.agent.mean == returns.original.mean > -0.2


@pytest.mark.heavy
def test_a_table_over_the_bins_of_a_problem_file(tmp_path):
    bins = "".join(f"[[observations]]\n{how}\n" for how in ["range = [-5, 5]\nbins = 1"] * 3 + ["edges = [0]"])
    problem = written(tmp_path / "pole.toml", f'[environment]\ngymnasium = "CartPole-v1"\n{bins}')
    returns = tinyrl_gen.import_model(np.eye(2), env=problem, episodes=20, out=tmp_path / "out").report.returns
    assert returns.agent.mean == pytest.approx(returns.original.mean, rel=0.02)
    assert returns.agent.mean > 100


@pytest.mark.parametrize("axis", [0, 2])
def test_the_planes_of_a_cube_are_on_the_axis_with_which_the_model_plays_well(axis):
    def script(env, action):
        plane = env.np_random.integers(2)
        cube = np.moveaxis(np.eye(5, dtype=np.float32)[plane][:, None, None] * np.ones((5, 5), np.float32), 0, axis)
        return cube, action == env.state.take(1, axis).all(), False

    whole = RealLayer(np.tile(np.eye(5)[:2], 25), np.zeros(2), "relu", sweep=Sweep(Window(5, 5, 5, 5, 5, 1)))
    imported = Imported(RealNetwork((whole, RealLayer(np.eye(2), np.zeros(2), "linear"))), planar=True)
    env = Scripted(script, Box(0, 1, (5, 5, 5)), np.zeros((5, 5, 5), np.float32), length=10)
    assert port(imported, "cube", open_problem(env), None, Options(learner=False)).model.image.planar == (axis == 0)


def test_with_no_return_to_judge_by_a_policy_that_acts_otherwise_fails(tmp_path):
    network, _ = hair_splitter()
    path, seen = saved_npz(network, tmp_path / "net.npz"), uniform(500, 2)
    with pytest.raises(tinyrl_gen.CheckError, match="acts as the model does on only"):
        tinyrl_gen.import_model(path, calibration=seen, bits=8, learner=False, out=tmp_path / "out")


def test_linear_outputs_are_continuous_actions_when_it_is_told_so(tmp_path):
    path = saved_npz(random_network(2, 8, 2), tmp_path / "net.npz")
    output = tinyrl_gen.import_model(path, calibration=uniform(99, 2), continuous=True, out=tmp_path / "out")
    assert "NET_ACTION_SIZE 2" in (output.folder / "net_policy.h").read_text()


@pytest.mark.heavy
def test_our_own_network_is_narrowed_by_the_same_code(tmp_path):
    output = tinyrl_gen.maze(agent="dqn", bits=8, out=tmp_path / "maze")
    assert (output.report.bits, output.report.returns.agent.mean) == ([8, 8], output.report.returns.original.mean)
    assert "const int8_t" in (tmp_path / "maze" / "maze_dqn_policy.c").read_text()
    tinyrl_gen.load(tmp_path / "maze").verify()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "give --env ID or --calibration"),
        (("--env", "Acrobot-v1"), "the environment takes Discrete(3)"),
        (("--env", "Blackjack-v1"), "the model has 4 inputs"),
        (("--env", "FrozenLake-v1"), "the environment takes Discrete(4)"),
        (("--calibration", "seen.npy"), "shape (3,), and the model has 4 inputs"),
        (("--min-return", 5), "name one with --env"),
        (("--bits", 4), "bits cannot be"),
        (("--activation", "gelu"), "expected 'relu' or 'tanh'"),
    ],
)
def test_a_model_that_does_not_match_gives_one_line(options, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("seen.npy", uniform(9, 3))
    assert cause in refusal("import", saved_npz(BALANCER, tmp_path / "pole.npz"), *options)


@pytest.mark.field_fault("old files failed to load, or ran code")
def test_damaged_and_hostile_files_give_one_line(tmp_path):
    whole, marker = saved_npz(BALANCER, tmp_path / "whole.npz").read_bytes(), tmp_path / "ran"
    nan = RealNetwork((RealLayer(np.full((2, 4), np.nan), np.zeros(2), "linear"),))
    contents = {
        "cut.npz": whole[:-40],
        "picture.zip": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
        "nan.npz": saved_npz(nan, tmp_path / "nan.npz").read_bytes(),
        "hostile.pth": b"\x80\x02cos\nsystem\nVtouch " + bytes(marker) + b"\n\x85R.",
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        assert name in refusal("import", tmp_path / name, "--env", "CartPole-v1")
    assert not marker.exists()


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("file", "identifier", "published", "floats"),
    [
        ("dqn_cartpole.zip", "CartPole-v1", 500, 67_586),
        ("dqn_mountaincar.zip", "MountainCar-v0", -100.0, 67_331),
        ("ppo_cartpole.zip", "CartPole-v1", 500, 4610),
        ("ppo_acrobot.zip", "Acrobot-v1", -72.9, 4803),
        ("sac_pendulum.zip", "Pendulum-v1", -145.1, 4481),
        ("lunarlander_state_dict.pth", "LunarLander-v3", 228.6, 4996),
    ],
)
@pytest.mark.field_fault("the critic, target network and optimiser were shipped too")
def test_the_sample_models_keep_their_returns_and_ship_only_what_decides(file, identifier, published, floats, tmp_path):
    built = build("import", SAMPLES / "models" / file, "--env", identifier, out=tmp_path / "out")
    decide, env = (
        frozen_policy(tinyrl_gen.load(built.folder).saved.model, built.c_files())[0],
        gymnasium.make(identifier),
    )
    returns = np.zeros(100)
    for seed in range(100):
        (seen, _), ended = env.reset(seed=seed), False
        while not ended:
            seen, reward, *ends, _ = env.step(decide(seen.tobytes(), b""))
            returns[seed], ended = returns[seed] + reward, any(ends)
    assert returns.mean() >= published - max(0.02 * abs(published), 2 * returns.std() / 10)
    assert bit_exact(built.report)
    assert built.report["cores"]["cortex-m0plus"]["linked"]["policy"]["flash"] <= 0.3 * 4 * floats + 1024


def decisions(output, observations):
    files = {path.name: path.read_text() for path in output.folder.glob("*.[ch]")}
    model = output.saved.model
    if not model.image:
        return np.array(list(map(c_policy(model, files), observations)))
    decide = frozen_policy(model, files)[0]
    return np.array(
        [decide(np.uint8(np.round(seen * model.image.pixel.scale)).tobytes(), b"") for seen in observations]
    )


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("algorithm", "observation", "actions", "details"),
    [
        ("DQN", Discrete(9, start=0), Discrete(3), {}),
        ("PPO", Box(-3, 3, (5,)), Box(-1, 2, (2,)), {}),
        ("SAC", Box(-3, 3, (5,)), Box(0, 10, (3,)), {"use_sde": True, "net_arch": [32]}),
        ("A2C", Dict({"b": Box(0, 1, (2,)), "a": Box(-5, 5, (3,))}), Discrete(4), {"policy": "MultiInputPolicy"}),
        ("TD3", Discrete(5), Box(-2, 2, (1,)), {"net_arch": [16]}),
        ("PPO", Box(0, 255, (2, 6, 7), np.uint8), Discrete(4), {}),
        (
            "DQN",
            Box(0, 255, (2, 36, 40), np.uint8),
            Discrete(5),
            {"policy": "CnnPolicy", "features_extractor_kwargs": {"features_dim": 16}},
        ),
    ],
)
@pytest.mark.field_fault("only the network was exported")
def test_the_c_does_all_that_predict_does(algorithm, observation, actions, details, tmp_path):
    model = frameworks.sb3_model(algorithm, frameworks.Spaces(observation, actions), **details)
    model.save(tmp_path / "model.zip")
    output = tinyrl_gen.import_model(tmp_path / "model.zip", out=tmp_path / "out", learner=False)
    seen = [observation.sample() for _ in range(200)]
    wanted = np.array([model.predict(one, deterministic=True)[0] for one in seen])
    found = decisions(
        output,
        seen if isinstance(observation, Discrete) else [gymnasium.spaces.flatten(observation, one) for one in seen],
    )
    assert np.mean(abs(found - wanted) < 0.02) > 0.98


@pytest.mark.heavy
@pytest.mark.parametrize("as_file", [True, False], ids=["ONNX", "live"])
def test_a_convolutional_q_network_from_torch(as_file, tmp_path):
    from torch import nn

    layers = nn.Conv2d(4, 6, 3), nn.ReLU(), nn.Flatten(), nn.Linear(6 * 4 * 5, 16), nn.ReLU(), nn.Linear(16, 3)
    module, seen = frameworks.stirred(nn.Sequential(*layers)), np.float32(uniform(400, 4, 6, 7) > 0.6)
    source = frameworks.export_onnx(module, (4, 6, 7), tmp_path / "net.onnx") if as_file else module
    output = tinyrl_gen.import_model(source, calibration=seen, bits=8, optimize="speed", out=tmp_path / "out")
    assert output.report.learner
    assert np.mean(decisions(output, seen) == frameworks.torch_outputs(module, seen).argmax(axis=1)) > 0.96
    assert CliRunner().invoke(main, ["verify", str(output.folder)]).exit_code == 0
