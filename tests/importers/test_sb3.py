"""Stable-Baselines3 models, as files and alive, against their own `predict`."""

import base64
import json
import pickle
import shutil
import subprocess
import sys
import zipfile

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from support.builds import SAMPLES
from support.frameworks import (
    Spaces,
    export_onnx,
    import_refusal,
    imported_outputs,
    sb3_model,
    vec_normalize,
    write_onnx,
)
from tinyrl_gen.importers import read_model

pytestmark = pytest.mark.heavy

MODELS = SAMPLES / "models"
VECTOR, THREE = spaces.Box(-3, 3, (5,)), spaces.Discrete(3)
LOPSIDED = spaces.Box(np.float32([-1, 0.1]), np.float32([0.5, 7]))
IMAGE = spaces.Box(0, 255, (40, 44, 3), np.uint8)
UNSORTED = spaces.Dict([("z", spaces.Box(-1, 1, (2, 2))), ("a", spaces.Box(0, 9, (3,)))])


def assert_predicts(found, model, normalize=lambda seen: seen):
    space = model.observation_space
    space.seed(1)
    seen = [space.sample() for _ in range(60)]
    expected = np.array([model.predict(normalize(one), deterministic=True)[0] for one in seen])
    outputs = imported_outputs(found, seen if found.planar else [spaces.flatten(space, one) for one in seen])
    if isinstance(model.action_space, spaces.Discrete):
        assert len(set(expected)) > 1
        assert (outputs.argmax(axis=1) == expected).all()
    else:
        assert outputs.clip(model.action_space.low, model.action_space.high) == pytest.approx(expected, abs=1e-4)


def saved(model, folder):
    model.save(folder / "model.zip")
    return folder / "model.zip"


def edited(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        change(members)
        for name, content in members.items():
            new.writestr(name, content)
    return target


def with_setting(key, pickled):
    field = {key: {":serialized:": base64.b64encode(pickled).decode()}}
    return lambda members: members.update(data=json.dumps(json.loads(members["data"]) | field))


@pytest.mark.parametrize(
    ("algorithm", "observation", "actions", "options"),
    [
        ("DQN", VECTOR, THREE, {}),
        ("DQN", VECTOR, THREE, {"net_arch": []}),
        ("DQN", spaces.Discrete(12), THREE, {"net_arch": []}),
        ("DQN", VECTOR, THREE, {"activation_fn": "Tanh"}),
        ("PPO", VECTOR, THREE, {}),
        ("PPO", VECTOR, LOPSIDED, {"net_arch": {"pi": [8], "vf": [4, 4]}, "activation_fn": "ReLU"}),
        ("PPO", VECTOR, LOPSIDED, {"use_sde": True, "squash_output": True}),
        ("PPO", UNSORTED, THREE, {"policy": "MultiInputPolicy"}),
        ("PPO", IMAGE, LOPSIDED, {"policy": "CnnPolicy", "share_features_extractor": False}),
        ("PPO", spaces.Box(0, 255, (5, 6, 3), np.uint8), LOPSIDED, {}),
        ("A2C", VECTOR, LOPSIDED, {"net_arch": [], "use_sde": True}),
        ("SAC", VECTOR, LOPSIDED, {}),
        ("SAC", VECTOR, LOPSIDED, {"use_sde": True}),
        ("SAC", VECTOR, LOPSIDED, {"use_sde": True, "clip_mean": 0.5}),
        ("SAC", VECTOR, LOPSIDED, {"use_sde": True, "clip_mean": 0.0}),
        ("SAC", IMAGE, LOPSIDED, {"policy": "CnnPolicy", "net_arch": [8]}),
        ("TD3", VECTOR, LOPSIDED, {}),
        ("DDPG", VECTOR, LOPSIDED, {"net_arch": []}),
    ],
)
def test_it_does_all_that_predict_does(algorithm, observation, actions, options, tmp_path):
    from torch import nn

    options = {key: getattr(nn, value) if key == "activation_fn" else value for key, value in options.items()}
    model = sb3_model(algorithm, Spaces(observation, actions), **options)
    for source in (saved(model, tmp_path), model, model.policy):
        found = read_model(source)
        assert_predicts(found, model)
        assert (found.observation, found.actions) == (model.observation_space, actions)
        assert found.is_actor == (algorithm != "DQN")
        assert found.discount == (None if source is model.policy else 0.99)


def test_the_shared_layers_of_an_old_file_come_first(tmp_path):
    import torch

    model = sb3_model("PPO", Spaces(VECTOR, THREE), net_arch=[8, 8])
    old = {
        name.replace("policy_net.0", "shared_net.0").replace("policy_net.2", "policy_net.0"): tensor
        for name, tensor in reversed(model.policy.state_dict().items())
    }
    torch.save(old, tmp_path / "old", _use_new_zipfile_serialization=False)
    weights = {"policy.pth": (tmp_path / "old").read_bytes()}
    assert_predicts(
        read_model(edited(saved(model, tmp_path), tmp_path / "old.zip", lambda m: m.update(weights))), model
    )


@pytest.mark.parametrize(
    ("observation", "options"),
    [(VECTOR, {"clip_obs": 1.0}), (VECTOR, {"norm_obs": False}), (UNSORTED, {"norm_obs_keys": ["a"], "clip_obs": 1})],
)
def test_statistics_are_folded_in(observation, options, tmp_path):
    env = vec_normalize(Spaces(observation, LOPSIDED), **options)
    model = sb3_model("PPO", env, "MultiInputPolicy" if observation is UNSORTED else "MlpPolicy")
    path = saved(model, tmp_path)
    assert_predicts(read_model(path, normalize=env), model, env.normalize_obs)
    env.save(tmp_path / "vec_normalize.pkl")
    for source in (path, model):
        assert_predicts(read_model(source), model, env.normalize_obs)
        assert_predicts(read_model(source, normalize="none"), model)


def test_a_normalised_image_keeps_its_own_bounds():
    image = spaces.Box(0, 255, (5, 6, 3), np.uint8)
    assert read_model(sb3_model("PPO", vec_normalize(Spaces(image, THREE)))).observation == image


def test_statistics_within_a_checkpoint_are_not_passed_over():
    checkpoint = {"model": {"fc.weight": np.ones((2, 4))}, "seen": vec_normalize("CartPole-v1").obs_rms}
    assert "may scale its observations" in import_refusal(checkpoint)


def test_an_onnx_graph_may_hold_the_statistics_beside_it_already(tmp_path):
    shutil.copy(MODELS / "ppo_acrobot_vecnormalize.pkl", tmp_path / "model_vecnormalize.pkl")
    path = write_onnx(tmp_path / "model.onnx", (1, 6), [("MatMul", "x", np.ones((6, 3)))])
    assert "--normalize none" in import_refusal(path)


def test_values_of_normalised_rewards_are_not_q_values():
    for norm_reward in (False, True):
        found = read_model(sb3_model("DQN", vec_normalize("CartPole-v1", norm_reward=norm_reward)))
        assert found.is_actor == any("Rewards" in note for note in found.notes) == norm_reward


@pytest.mark.parametrize(
    ("model", "others", "outcome"),
    [
        ("a.zip", ["a_vecnormalize.pkl", "b.zip", "b_vecnormalize.pkl"], "a_vecnormalize.pkl"),
        ("a.zip", ["a.pkl", "b.zip"], "a.pkl"),
        ("a.zip", ["vecnormalize.pkl"], "vecnormalize.pkl"),
        ("rl_model_100_steps.zip", ["rl_model_vecnormalize_100_steps.pkl", "z.zip"], "vecnormalize_100_steps.pkl"),
        ("Acrobot-v1.zip", ["Acrobot-v1/vecnormalize.pkl", "best_model.zip"], "Acrobot-v1/vecnormalize.pkl"),
        ("a.zip", ["b.zip", "b_vecnormalize.pkl"], "no statistics were found"),
        ("a.zip", ["b.zip", "vecnormalize.pkl"], None),
        ("a.zip", ["old_vecnormalize.pkl"], None),
        ("a.zip", ["vecnormalize.pkl", "vec_normalize.pkl"], None),
        ("best_model.zip", ["Acrobot-v1.zip", "Acrobot-v1/vecnormalize.pkl"], None),
    ],
)
def test_statistics_beside_a_model_are_used_or_asked_about(model, others, outcome, tmp_path):
    for name in (model, *others):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(MODELS / ("ppo_acrobot.zip" if "zip" in name else "ppo_acrobot_vecnormalize.pkl"), tmp_path / name)
    if outcome:
        (note,) = read_model(tmp_path / model).notes
        assert outcome in note
    else:
        assert "--normalize none" in import_refusal(tmp_path / model)
    assert not read_model(tmp_path / model, normalize="none").notes


def test_statistics_of_another_size_are_not_this_models(tmp_path):
    shutil.copy(MODELS / "ppo_cartpole.zip", tmp_path)
    statistics = shutil.copy(MODELS / "ppo_acrobot_vecnormalize.pkl", tmp_path / "vecnormalize.pkl")
    assert not read_model(tmp_path / "ppo_cartpole.zip").notes
    assert "takes 4 inputs" in import_refusal(tmp_path / "ppo_cartpole.zip", normalize=statistics)
    assert "with --normalize" in import_refusal(statistics)


@pytest.mark.parametrize(
    ("name", "env", "expected"),
    [
        ("dqn_cartpole.zip", "CartPole-v1", 500),
        ("dqn_mountaincar.zip", "MountainCar-v0", -100.0),
        ("ppo_cartpole.zip", "CartPole-v1", 500),
        ("ppo_acrobot.zip", "Acrobot-v1", -72.9),
        ("sac_pendulum.zip", "Pendulum-v1", -145.1),
    ],
)
@pytest.mark.field_fault("old files failed to load, or ran code")
def test_a_sample_earns_its_published_return(name, env, expected):
    found, env, returns = read_model(MODELS / name), gymnasium.make(env), []
    for seed in range(3 if expected == 500 else 100):
        seen, ended = env.reset(seed=seed)[0], ()
        returns.append(0)
        while not any(ended):
            outputs = imported_outputs(found, [seen])[0]
            seen, reward, *ended, _ = env.step(outputs if len(outputs) == 1 else outputs.argmax())
            returns[-1] += reward
    assert np.mean(returns) == pytest.approx(expected, abs=0.5)
    assert found.actions == env.action_space


def test_reading_files_imports_no_framework():
    script = (
        "import sys; from tinyrl_gen.importers import read_model; [read_model(path) for path in sys.argv[1:]];"
        "assert not {'torch', 'stable_baselines3', 'onnx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *MODELS.glob("*.zip"), *MODELS.glob("*.pth")], check=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (with_setting("lr_schedule", b"cos\ngetcwd\n(tR."), "would call os.getcwd"),
        (with_setting("policy_class", b"csb3_contrib.qrdqn.policies\nQRDQNPolicy\n."), "QRDQNPolicy"),
        (with_setting("policy_class", b"csb3_contrib.common.recurrent.policies\nRecurrentPolicy\n."), "Recurrent"),
        (with_setting("action_space", pickle.dumps(spaces.MultiDiscrete([1, 1]))), "MultiDiscrete"),
        (with_setting("observation_space", pickle.dumps(spaces.MultiBinary(4))), "MultiBinary"),
        (with_setting("policy_kwargs", b"(dVactivation_fn\nctorch.nn.modules.activation\nELU\ns."), "ELU"),
        (lambda members: members.update(parameter_list="[]"), "TensorFlow"),
        (lambda members: members.pop("policy.pth"), "damaged"),
    ],
)
def test_what_is_not_supported_is_named(change, cause, tmp_path):
    assert cause in import_refusal(edited(MODELS / "ppo_cartpole.zip", tmp_path / "model.zip", change))


def test_a_custom_extractor_without_weights_is_not_skipped(tmp_path):
    from stable_baselines3.common.torch_layers import FlattenExtractor

    class Doubling(FlattenExtractor):
        def forward(self, seen):
            return 2 * seen

    model = sb3_model("PPO", "CartPole-v1", features_extractor_class=Doubling)
    assert "Doubling" in import_refusal(saved(model, tmp_path))
    assert "Doubling" in import_refusal(model)


def test_a_live_policy_that_was_altered_fails_its_check():
    from torch import nn

    model = sb3_model("PPO", "Pendulum-v1")
    model.policy.mlp_extractor.policy_net[1] = nn.ELU()
    assert "outputs differ" in import_refusal(model)


def test_an_activation_that_the_file_contradicts_is_an_error():
    assert "records the activation tanh" in import_refusal(MODELS / "ppo_cartpole.zip", activation="relu")
    read_model(MODELS / "ppo_cartpole.zip", activation="tanh")


@pytest.mark.parametrize(
    ("algorithm", "actions", "dynamo"),
    [
        ("PPO", THREE, False),
        ("PPO", THREE, True),
        ("PPO", spaces.Box(-9, 9, (1,)), False),
        ("PPO", spaces.Box(-9, 9, (1,)), True),
        ("SAC", spaces.Box(-1, 1, (2,)), False),
        ("DQN", THREE, False),
    ],
)
def test_onnx_as_its_guide_exports_it(algorithm, actions, dynamo, tmp_path, monkeypatch):
    from torch import distributions, nn

    monkeypatch.setattr(distributions.Distribution, "_validate_args", False)  # dynamo cannot trace the checks
    model = sb3_model(algorithm, Spaces(VECTOR, actions))
    wrapper = type("Wrapper", (nn.Module,), {"forward": lambda self, seen: self.policy(seen, deterministic=True)})()
    wrapper.policy = model.policy
    found = read_model(export_onnx(wrapper, (5,), tmp_path / "model.onnx", dynamo))
    assert_predicts(found, model)
    assert found.is_actor == (algorithm != "DQN")
