"""What the C makes of raw frames, and what stacking them lets an agent learn."""

import gymnasium
import numpy as np
import pytest
import tinyrl_gen
from gymnasium.spaces import Box, MultiBinary
from support.c import run_main
from support.envs import Scripted
from support.models import convolutional, picture
from tinyrl_gen import InputError
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.model import Channel, Image
from tinyrl_gen.options import Options
from tinyrl_gen.runners import views
from tinyrl_gen.train import convolutions
from tinyrl_gen.train.framing import framed


def stacked_by_the_c(image, raw_frames):
    model = convolutional(image, [(1, 1, 1, 1)], frames=3)
    calls = "".join(f"agent_frames_{'push' if at else 'start'}(&frames, raw[{at}]);" for at in range(len(raw_frames)))
    rows = ", ".join("{" + ", ".join(map(str, frame.ravel())) + "}" for frame in raw_frames)
    body = f"""
        static const agent_obs_t raw[][AGENT_FRAME_SIZE] = {{{rows}}};
        agent_frames_t frames;
        {calls}
        for (int i = 0; i < AGENT_OBS_SIZE; i++) show(agent_frames_obs(&frames)[i]);
    """
    return np.reshape(run_main(model, body), (*image.processed_shape[:2], 3, -1))


@pytest.mark.parametrize(("planar", "shown"), [(False, [0, 0, 1]), (True, [2, 3, 4])])
def test_frames_are_cropped_made_grey_downscaled_and_stacked_oldest_first(planar, shown):
    raw = np.random.default_rng(0).integers(256, size=(shown[-1] + 1, 11, 9, 3))
    image = picture((11, 9, 3), planar=planar, crop=(1, 2, 10, 7), grey=True, downscale=3)
    found = stacked_by_the_c(image, raw.transpose(0, 3, 1, 2) if planar else raw)
    expected = (raw[shown, 1:10, 2:8] @ [0.299, 0.587, 0.114]).reshape(3, 3, 3, 2, 3).mean(axis=(2, 4))
    np.testing.assert_allclose(found[..., 0], expected.transpose(1, 2, 0), atol=1)


def test_downscaling_binary_planes_loses_no_object():
    raw = np.zeros((1, 8, 8, 2), int)
    raw[0, 5, 1, 1] = 1
    assert np.argwhere(stacked_by_the_c(picture((8, 8, 2), top=1, downscale=4), raw)[:, :, 2]).tolist() == [[1, 0, 1]]


def test_training_saturates_a_pixel_before_it_is_averaged_as_firmware_does():
    image = Image((2, 2, 1), False, Channel(0, 1, 50, signed=False), (0, 0, 2, 2), downscale=2)
    assert list(views.stacked(1, image)(np.array([200, 0, 0, 2], np.uint8), True)) == [13]


class Drift(gymnasium.Env):
    """A dot moves round a ring, and the agent earns 1 for naming its direction. No single frame shows that."""

    def __init__(self, space, draw):
        self.observation_space, self.action_space, self._draw = space, gymnasium.spaces.Discrete(2), draw

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.way, self.time = self.np_random.integers(6), self.np_random.integers(2), 0
        return self._draw(self.place), {}

    def step(self, action):
        reward = float(action == self.way)
        self.way = self.np_random.integers(2) if self.time == 10 else self.way
        self.place, self.time = (self.place + 2 * self.way - 1) % 6, self.time + 1
        return self._draw(self.place), reward, False, self.time == 20, {}


def camera():
    return Drift(Box(0, 255, (6, 6), np.uint8), lambda place: np.tile(np.eye(6, dtype=np.uint8)[place] * 200, (6, 1)))


def thermal_camera():
    return Drift(Box(-np.inf, np.inf, (6, 6)), lambda place: np.tile(20 + 15 * np.eye(6, dtype="f4")[place], (6, 1)))


def encoder():
    return Drift(Box(0, 1, (6,)), lambda place: np.eye(6, dtype=np.float32)[place])


@pytest.mark.parametrize(
    ("make", "frames", "solved"),
    [(camera, None, True), (camera, 1, False), (thermal_camera, 2, True), (encoder, 2, True)],
)
@pytest.mark.heavy
def test_stacked_frames_solve_what_one_cannot(make, frames, solved, tmp_path):
    given = {"frames": frames, "steps": 12_000, "discount": 0, "hidden": 16, "learner": False, "episodes": 100}
    output = tinyrl_gen.build(make(), out=tmp_path, **given)
    mean = output.report.returns.agent.mean
    assert mean > 19 if solved else mean < 12  # the first step is a guess
    assert tinyrl_gen.load(tmp_path).eval(make(), episodes=100).returns.agent.mean == mean


def designed(space, **given):
    problem, options = framed(open_problem(Scripted(None, space)), Options.parse(given))
    return problem.image and (next(convolutions.networks(problem.image, 4, options)).shapes[:2], options.frames)


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (Box(0, 255, (210, 160, 3), np.uint8), (((52, 40, 4), (25, 19, 16)), 4)),
        (Box(0, 255, (3, 84, 84), np.uint8), (((42, 42, 4), (20, 20, 16)), 4)),
        (Box(0, 255, (4, 84, 84), np.uint8), (((42, 42, 4), (20, 20, 16)), 1)),
        (Box(0, 1, (10, 10, 7), bool), (((10, 10, 7), (8, 8, 16)), 1)),
        (MultiBinary((8, 8, 3)), (((8, 8, 3), (6, 6, 16)), 1)),
        (Box(0, 1, (3, 8)), None),
        (Box(np.zeros((6, 6), "f4"), np.arange(1, 37, dtype="f4").reshape(6, 6)), None),
    ],
)
def test_images_are_recognised_and_get_a_network(space, expected):
    assert designed(space) == expected


@pytest.mark.parametrize(
    ("space", "given", "cause"),
    [
        (Box(0, 1, (8, 8), bool), {"crop": [2, 0, 7, 8]}, "leaves the frame of 8 by 8"),
        (Box(0, 1, (8, 8), bool), {"grey": True}, "grey needs red, green and blue"),
        (Box(0, 1, (8, 8), bool), {"downscale": 9}, "leaves nothing of 8 by 8"),
        (Box(0, 1, (8, 8), bool), {"agent": "tiles"}, "an image needs a network"),
        (Box(0, 1, (8, 8), bool), {"convolutions": [{"filters": 2, "kernel": 9}]}, r"convolutions\[0\] has a kernel"),
        (Box(0, 1, (900, 900), bool), {"downscale": 1}, "the limit is 131,072"),
        (Box(0, 1, (3,)), {"downscale": 2}, "downscale is for a simulator whose observation is an image"),
        (None, {"frames": 2}, "stacked frames need a simulator whose observation is a vector or an image"),
    ],
)
def test_what_cannot_be_is_refused_with_its_cause(space, given, cause):
    with pytest.raises(InputError, match=cause):
        designed(space, **given)


@pytest.mark.heavy
def test_the_problem_file_sets_the_frames_the_layers_and_the_pixel(tmp_path):
    (tmp_path / "eye.py").write_text(
        "import gymnasium as gym\n"
        "class Eye(gym.Env):\n"
        "    observation_space, action_space = gym.spaces.Box(-40, 300, (24, 32)), gym.spaces.Discrete(2)\n"
        "    def reset(self, seed=None): return self.observation_space.low + 65, {}\n"
        "    def step(self, action): return self.reset()[0], action, False, False, {}\n"
    )
    (tmp_path / "eye.toml").write_text("""
        environment = { python = "eye.py:Eye", episode_limit = 10 }
        observations = [{ name = "heat", unit = "°C", range = [15, 40.5], raw = { scale = 0.01 } }]
        frames = { count = 2, crop = [0, 4, 24, 24], downscale = 2 }
        agent = { convolutions = [{ filters = 3, kernel = [4, 3], stride = 2 }], hidden = [5] }
    """)
    model = tinyrl_gen.build(tmp_path / "eye.toml", out=tmp_path / "out", steps=0, episodes=1).saved.model
    assert model.description == "a 12x12x2-5x5x3-5-2 network on 2 frames"
    body = "".join(f"show(eye_obs_heat({raw}));" for raw in (0, 1500, 2500, 9000))
    assert run_main(model, body) == [0, 0, 100, 255]
