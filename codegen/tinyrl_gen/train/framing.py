"""Chooses how frames are coded, reduced and stacked. It comes before the survey, which sees the result."""

import math
from dataclasses import replace

from tinyrl_gen.envs.experience import random_policy
from tinyrl_gen.envs.problem import Problem
from tinyrl_gen.envs.returns import derive_seed
from tinyrl_gen.envs.simulator import RUNNING, Simulator
from tinyrl_gen.envs.spaces import ImageReader, Sensor
from tinyrl_gen.errors import InputError
from tinyrl_gen.limits import MOST_ELEMENTS
from tinyrl_gen.model import Channel, Discrete, Image
from tinyrl_gen.model.image import MOST_DOWNSCALE
from tinyrl_gen.options import Options
from tinyrl_gen.runners import views
from tinyrl_gen.train import coding

LONGEST_SIDE = 56  # pixels, after downscaling
PICTURE_FRAMES = 4
MOST_STACKED = 2**17  # bytes
PROBE_STEPS = 2000


def framed(problem: Problem, options: Options) -> tuple[Problem, Options]:
    """The simulator then gives whole observations."""
    simulator, image, frames = problem.simulator, None, options.frames or 1
    if simulator and isinstance(reader := simulator.reader, ImageReader):
        assert not isinstance(problem.observation, Discrete)
        image = _image(reader, _pixel(problem.observation[0], simulator, options.seed), options)
        is_picture = image.pixel.limit > 1 and reader.shape[2] in (1, 3)
        frames = options.frames or (PICTURE_FRAMES if is_picture else 1)
        if image.size * frames > MOST_STACKED:
            raise InputError(
                f"the frames have {image.size * frames:,} bytes, and the limit is {MOST_STACKED:,}: downscale"
            )
    elif stray := [key for key in ("convolutions", "crop", "grey", "downscale") if getattr(options, key) is not None]:
        raise InputError(f"{stray[0]} is for a simulator whose observation is an image, and this is not one")
    elif frames == 1:
        return problem, options
    if not simulator or isinstance(problem.observation, Discrete):
        raise InputError("stacked frames need a simulator whose observation is a vector or an image")
    if not image and len(problem.observation) * frames > MOST_ELEMENTS:
        raise InputError(f"{frames} frames have more than the {MOST_ELEMENTS:,} elements that an observation may")
    if options.agent not in (None, "dqn"):
        raise InputError(f"{'an image' if image else 'a stack of frames'} needs a network: use --agent dqn")
    simulator.view = views.stacked(frames, image)
    return replace(problem, image=image), options.model_copy(update={"frames": frames, "agent": "dqn"})


def _image(reader: ImageReader, pixel: Channel, options: Options) -> Image:
    rows, columns, planes = reader.shape
    top, left, height, width = crop = options.crop or (0, 0, rows, columns)
    if top + height > rows or left + width > columns:
        raise InputError(f"the crop {list(crop)} (top, left, rows, columns) leaves the frame of {rows} by {columns}")
    if options.grey and planes != 3:
        raise InputError(f"grey needs red, green and blue planes, and the image has {planes}")
    grey = planes == 3 and pixel.limit > 1 if options.grey is None else options.grey
    downscale = options.downscale or min(math.ceil(max(height, width) / LONGEST_SIDE), height, width, MOST_DOWNSCALE)
    if downscale > min(height, width):
        raise InputError(f"downscaling by {downscale} leaves nothing of {height} by {width} pixels")
    return Image(reader.shape, reader.planar, pixel, crop, grey, downscale)


def _pixel(sensor: Sensor, simulator: Simulator, seed: int) -> Channel:
    """Bytes stay as they are. Any other range is spread over a byte."""
    if sensor.integer and sensor.low == 0 and 0 < sensor.high < 256:
        return coding.pixel(sensor, 0, sensor.high, round(sensor.high))
    if sensor.stated:
        return coding.pixel(sensor, sensor.low, sensor.high)
    low, high = _range_seen(simulator, seed)
    if sensor.high - sensor.low < (coding.WORTH_BINNING * (high - low) or 1e9):
        return coding.pixel(sensor, sensor.low, sensor.high)
    margin = (high - low) / 8 or 1.0
    return coding.pixel(sensor, max(sensor.low, low - margin), min(sensor.high, high + margin))


def _range_seen(simulator: Simulator, seed: int) -> tuple[float, float]:
    policy = random_policy(simulator, seed)
    frame, mask = simulator.reset(derive_seed(seed, "pixels"))
    low, high = math.inf, -math.inf
    for _ in range(PROBE_STEPS):
        low, high = min(low, float(frame.min())), max(high, float(frame.max()))
        frame, mask, _, outcome = simulator.step(policy(frame, mask))
        if outcome != RUNNING:
            frame, mask = simulator.reset()
    return low, high
