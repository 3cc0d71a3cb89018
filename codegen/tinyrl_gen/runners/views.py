"""What an agent sees of a simulator's frames."""

from typing import Any

import numpy as np

from tinyrl_gen.envs.simulator import Pixels, Seen, View, as_array
from tinyrl_gen.model import Image
from tinyrl_gen.reference.conversions import encode
from tinyrl_gen.reference.frames import Frames


def stacked(count: int, image: Image | None) -> View | None:
    """For training: whole observations, made by the reference."""
    frames = Frames(count, image)

    def view(frame: Any, first: bool) -> Seen:
        stack = (frames.start if first else frames.push)(_coded(image, frame))
        return Pixels(stack.data) if image else stack.tobytes()

    return view if image or count > 1 else None


def raw(image: Image | None) -> View:
    """For a policy that stacks its own: each frame as firmware would pass it, and whether it is the first."""
    return lambda frame, first: (_coded(image, frame).tobytes(), first)


def _coded(image: Image | None, frame: Any) -> Any:
    if not image:
        return as_array(frame)
    if frame.dtype in (np.uint8, np.bool) and (image.pixel.offset, image.pixel.scale) == (0, 1):
        return frame.view(np.uint8) if image.pixel.limit == 255 else np.minimum(frame.view(np.uint8), image.pixel.limit)
    return encode(image.channels, frame).astype(np.uint8)
