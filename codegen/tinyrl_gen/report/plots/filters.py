"""What a network looks for in an image."""

import numpy as np
from matplotlib.figure import Figure

from tinyrl_gen.model import Model, Network

MOST_FILTERS, MOST_PLANES = 32, 16


def first_filters(model: Model) -> Figure:
    """A column for each filter, and a row for each plane of each frame."""
    if model.frozen:
        sweep, flat = model.frozen.layers[0].sweep, model.frozen.layers[0].weights
        window = sweep.window if sweep else None
    else:
        assert isinstance(model.function, Network)
        layer = model.function.layers[0]
        window, flat = layer.window, model.weights[: layer.size - layer.outputs]
    assert window
    rows, columns = window.rows, window.columns
    weights = np.reshape(flat, (-1, rows, columns, window.depth))
    shown = weights[:MOST_FILTERS, ..., :MOST_PLANES].transpose(3, 1, 0, 2) / (abs(weights).max() or 1)
    planes, _, filters, _ = shown.shape
    spaced = np.pad(shown, ((0, 0), (0, 1), (0, 0), (0, 1)), constant_values=np.nan)
    figure = Figure(figsize=(9, 1.5 + min(6, 7 * planes / filters)), layout="constrained")
    axes = figure.add_subplot(xlabel="Filter", ylabel="Plane, oldest frame first", frame_on=False)
    axes.set_title(f"{model.name}: the first convolution's weights, from blue (negative) to red")
    extent = (-0.4, filters - 0.4, planes - 0.4, -0.4)
    axes.imshow(spaced.reshape(planes * (rows + 1), -1), cmap="coolwarm", vmin=-1, vmax=1, extent=extent)
    axes.set(xticks=range(filters), yticks=range(planes))
    return figure
