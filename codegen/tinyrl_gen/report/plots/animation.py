"""A policy playing one episode, as the environment itself draws it."""

import io
import math

import numpy as np
from PIL import Image

from tinyrl_gen.envs.simulator import Policy, Simulator, cause_of
from tinyrl_gen.errors import InputError
from tinyrl_gen.report import SIGNATURE

MOST_FRAMES = 600
SMALLEST_SIDE, LARGEST_SIDE = 200, 400  # pixels
SLOWEST, FASTEST = 2, 30  # frames a second


def animation(simulator: Simulator, policy: Policy) -> bytes | None:
    """A GIF, if the environment renders."""
    env = simulator.env
    if "rgb_array" not in env.metadata.get("render_modes", ()):
        return None
    before, env.unwrapped.render_mode = env.unwrapped.render_mode, "rgb_array"
    try:
        seen, mask = simulator.reset(0)
        frames = [_drawn(simulator)]
        while simulator.playing and len(frames) < MOST_FRAMES:
            seen, mask, _, _ = simulator.step(policy(seen, mask))
            frames.append(_drawn(simulator))
    finally:
        env.unwrapped.render_mode = before
    film, rate = io.BytesIO(), min(max(env.metadata.get("render_fps") or 15, SLOWEST), FASTEST)
    frames[0].save(
        film, "GIF", save_all=True, append_images=frames[1:], duration=1000 / rate, loop=0, comment=SIGNATURE
    )
    return film.getvalue()


def _drawn(simulator: Simulator) -> Image.Image:
    try:
        colours = np.asarray(simulator.env.render())
        picture = Image.fromarray((colours * 255 if colours.max() <= 1 else colours).astype(np.uint8)).convert("RGB")
    except Exception as error:
        raise InputError(f"the environment failed to render: {cause_of(error)}") from error
    zoom = max(1, SMALLEST_SIDE // max(picture.size))
    picture = picture.resize((zoom * picture.width, zoom * picture.height), Image.Resampling.NEAREST)
    return picture.reduce(math.ceil(max(picture.size) / LARGEST_SIDE)).quantize(method=Image.Quantize.FASTOCTREE)
