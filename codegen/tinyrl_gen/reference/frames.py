"""Cropping, grey scale, downscaling and stacking: the twin of NAME_frames_t."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.model.image import LUMA, MEAN_BITS, Image


class Frames:
    """The latest frames of an image. With no image they are vectors, in any type."""

    def __init__(self, count: int, image: Image | None) -> None:
        self._count, self._image = count, image

    def start(self, frame: NDArray[Any]) -> NDArray[Any]:
        self._stack = np.repeat(self._newest(frame), self._count, axis=1)
        return self._stack.ravel()

    def push(self, frame: NDArray[Any]) -> NDArray[Any]:
        self._stack = np.concatenate([self._stack[:, 1:], self._newest(frame)], axis=1)
        return self._stack.ravel()

    def _newest(self, frame: NDArray[Any]) -> NDArray[Any]:
        """By pixel, frame and plane."""
        if not (image := self._image):
            return frame.reshape(1, 1, -1)
        as_it_is = not (image.is_reduced or (image.planar and self._count > 1))
        return (frame if as_it_is else processed(image, frame)).reshape(-1, 1, image.processed_shape[2])


def processed(image: Image, frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
    down, across, _ = image.processed_shape
    top, left, *_ = image.crop
    side = image.downscale
    planes = image.shape[2]
    picture = frame.reshape(planes, *image.shape[:2]).transpose(1, 2, 0) if image.planar else frame.reshape(image.shape)
    picture = picture[top : top + down * side, left : left + across * side]
    squares = picture.reshape(down, side, -1).sum(axis=1, dtype=np.uint16).reshape(down * across, side * planes)
    mixture = np.array(LUMA, float)[:, None] if image.grey else 256 * np.eye(planes)
    multiplier, rounding = image.mean
    sums = (squares @ np.tile(mixture, (side, 1))).astype(np.int64)
    return np.asarray((sums * multiplier + rounding) >> MEAN_BITS, np.uint8)
