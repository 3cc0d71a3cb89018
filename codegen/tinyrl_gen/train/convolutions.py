"""Chooses the layers of a network that sees an image."""

import math
from collections.abc import Iterator

from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Image, Layer, Network, Window
from tinyrl_gen.options import Options

SMALL_SIDE = 16  # in an image no larger, every pixel matters, so the first convolution keeps them all
MOST_FEATURES = 700  # that the last convolution hands on
FILTERS = (16, 8, 4, 2)  # of the first convolution, by budget; the others have twice as many


def networks(image: Image, actions: int, options: Options) -> Iterator[Network]:
    """From the largest worth having down to the smallest."""
    rows, columns, planes = image.processed_shape
    shape = rows, columns, planes * (options.frames or 1)
    for filters in FILTERS:
        layers = tuple(_as_given(shape, options) if options.convolutions else _usual(shape, filters))
        yield Network.after(layers, (*(options.hidden or [filters * (8 if len(layers) > 2 else 4)]), actions))


def _usual(shape: tuple[int, ...], filters: int) -> Iterator[Layer]:
    """Each halves the map, until few features are left. A kernel of 3 or 4 then reaches the last pixel exactly."""
    height, width, depth = shape
    stride, own = 1 if max(height, width) <= SMALL_SIDE else 2, filters
    while True:
        rows, columns = (min(side, 3 + (side - 3) % stride) for side in (height, width))
        yield (layer := Layer.convolution(Window(height, width, depth, rows, columns, stride), own))
        height, width, depth = layer.writes
        stride = 2
        own = 2 * filters
        if math.prod(layer.writes) * FILTERS[0] <= MOST_FEATURES * filters:
            return


def _as_given(shape: tuple[int, ...], options: Options) -> Iterator[Layer]:
    for index, given in enumerate(options.convolutions or ()):
        height, width, depth = shape
        rows = given.kernel[0]
        columns = given.kernel[-1]
        if rows > height or columns > width:
            raise InputError(
                f"convolutions[{index}] has a kernel of {rows} by {columns}, for a map of {height} by {width}"
            )
        yield (layer := Layer.convolution(Window(height, width, depth, rows, columns, given.stride), given.filters))
        shape = layer.writes
