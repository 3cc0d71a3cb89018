"""Pictures: how a raw frame becomes what a network sees."""

import math
from dataclasses import dataclass

from tinyrl_gen.fixed import ACTIVATION_ONE
from tinyrl_gen.model.spaces import Channel

LUMA = (77, 150, 29)  # red, green and blue in 256ths, after ITU-R BT.601
MEAN_BITS = 24
MOST_DOWNSCALE = 32


@dataclass(frozen=True)
class Image:
    """A frame of bytes. It is cropped, made grey and downscaled, in that order."""

    shape: tuple[int, int, int]  # rows, columns and planes of the raw frame
    planar: bool  # it holds plane after plane, and not pixel after pixel
    pixel: Channel  # its limit is 1 for binary planes
    crop: tuple[int, int, int, int]  # top, left, rows, columns
    grey: bool = False
    downscale: int = 1  # squares of this side become one pixel

    @property
    def channels(self) -> tuple[Channel, ...]:
        """One conversion serves every pixel."""
        return (self.pixel,)

    @property
    def processed_shape(self) -> tuple[int, int, int]:
        return self.crop[2] // self.downscale, self.crop[3] // self.downscale, 1 if self.grey else self.shape[2]

    @property
    def is_reduced(self) -> bool:
        return self.processed_shape != self.shape

    @property
    def strides(self) -> tuple[int, int, int]:
        """Of the raw frame."""
        return map_strides(self.shape, planar=self.planar)

    @property
    def mean(self) -> tuple[int, int]:
        """A square's sum, in 256ths, is multiplied by the first, and rounded with the second.

        Binary planes round up, so that a square is set if any of it is.
        """
        rounding = (1 << MEAN_BITS) - 1 if self.pixel.limit == 1 else 1 << MEAN_BITS - 1
        return (1 << MEAN_BITS - 8) // self.downscale**2, rounding

    @property
    def gain(self) -> int:
        """From a byte to an activation of up to 1."""
        return ACTIVATION_ONE // self.pixel.limit

    @property
    def size(self) -> int:
        return math.prod(self.processed_shape)


def map_strides(shape: tuple[int, int, int], *, planar: bool) -> tuple[int, int, int]:
    """From a row, a column and a plane to the next."""
    rows, columns, planes = shape
    return (columns, 1, rows * columns) if planar else (columns * planes, planes, 1)
