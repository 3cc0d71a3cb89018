"""What a policy does: over its states, or over the two readings that sway it most."""

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from tinyrl_gen.fixed import ACTION_ONE, ACTIVATION_ONE, to_real
from tinyrl_gen.model import Channel, Discrete, Model, Table
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.conversions import Ints, decode_action

MOST_STATES = 2048
MOST_NAMES = 24  # along an axis
MOST_COLOURS = 10  # that can be told apart
RESOLUTION, SHADES = 128, 33
MOST_PANELS = 3
MOST_READINGS, SWAY_TRIALS = 32, 512

Colours = NDArray[np.float64]  # a row for each action


def policy_map(model: Model) -> Figure:
    figure = Figure(figsize=(7.5, 4.4), layout="constrained")
    figure.suptitle(f"{model.name}: the action chosen")
    if model.action_ranges:
        return _first_element(figure, model)
    masks, count = set(model.state_masks) or {-1}, model.actions.count
    possible = [action for action in range(count) if any(mask >> action & 1 for mask in masks)]
    palette = colormaps["tab10"] if len(possible) <= MOST_COLOURS else colormaps["turbo"].resampled(len(possible))
    colours = np.zeros((count, 4))
    colours[possible] = palette(np.arange(len(possible)))
    names = [_plain(str(name)) for name in model.action_names or range(model.actions.first, model.actions.last + 1)]
    if not isinstance(model.observation, Discrete):
        _over_readings(figure, model, model.observation.channels, colours)
    elif model.is_bandit:
        _over_actions(figure, model, model.observation.first, colours)
    else:
        _over_states(figure, model, model.observation, colours)
    listed = possible[:: 1 + (len(possible) - 1) // MOST_COLOURS]
    handles = [Patch(color=colours[action], label=names[action]) for action in listed]
    figure.legend(handles=handles, loc="outside right center", frameon=False, title="Action")
    return figure


def _first_element(figure: Figure, model: Model) -> Figure:
    """Of a continuous action, in shades."""
    figure.suptitle(f"{model.name}: the action" + ("'s first element" if model.actions.count > 1 else ""))
    shades = ScalarMappable(Normalize(*model.action_ranges[0]), "coolwarm")
    if isinstance(space := model.observation, Discrete):
        states = np.arange(space.first, space.last + 1)
        actions = decode_action(model, values_of(model, states))[:, 0]
        figure.add_subplot(xlabel="State").scatter(states, actions, c=shades.to_rgba(actions))
    else:
        _over_readings(figure, model, model.channels, shades.get_cmap()(np.linspace(0, 1, SHADES)))
    figure.colorbar(shades, ax=figure.axes)
    return figure


def _chosen(model: Model, observations: Ints) -> Ints:
    """The action, or the shade of a continuous one."""
    values = values_of(model, observations)
    return (
        (values[:, 0] + ACTION_ONE) * (SHADES - 1) // (2 * ACTION_ONE) if model.action_ranges else values.argmax(axis=1)
    )


def _over_actions(figure: Figure, model: Model, state: int, colours: Colours) -> None:
    figure.suptitle(f"{model.name}: the value of each action")
    (values,) = values_of(model, np.array([state]))
    axes = figure.add_subplot(xlabel="Action", ylabel="Its value")
    heights = to_real(1, model.value_fraction_bits) * np.where(values == model.forbidden, 0, values)
    axes.bar(model.actions.first + np.arange(len(values)), heights, color=colours)
    axes.locator_params("x", integer=True)


def _over_states(figure: Figure, model: Model, space: Discrete, colours: Colours) -> None:
    states = np.arange(space.first, space.last + 1, 1 + (space.count - 1) // MOST_STATES)
    values, axes = values_of(model, states), figure.add_subplot(xlabel="State", ylabel="Its value")
    best = to_real(1, model.value_fraction_bits) * values.max(axis=1)
    axes.scatter(states, best, c=colours[values.argmax(axis=1)], s=40 if len(states) < 100 else 8)
    axes.locator_params("x", integer=True)
    if 0 < len(model.state_names) <= MOST_NAMES:
        axes.set_xticks(states, map(_plain, model.state_names), rotation=45, ha="right")


def _over_readings(figure: Figure, model: Model, channels: tuple[Channel, ...], colours: Colours) -> None:
    """A third reading that is a switch gets a panel for each position."""
    reach = 2**15 if isinstance(model.function, Table) else 5 * ACTIVATION_ONE // 4
    limits = np.array([min(channel.limit, reach) for channel in channels])
    leading = _by_sway(model, limits)[:3]
    switch = next((index for index in leading[::-1] if len(leading) == 3 and _positions(channels[index])), None)
    shown = sorted([index for index in leading if index != switch][:2])
    grid = np.meshgrid(*(np.linspace(-1, 1, RESOLUTION) * limits[index] for index in shown))
    codes = np.zeros((grid[0].size, len(channels)), np.int64)
    codes[:, shown] = np.column_stack([axis.ravel() for axis in grid])
    ends = [channels[at].offset + side * limits[at] / channels[at].scale for at in shown for side in (-1, 1)]
    left, right, bottom, top = [*ends, 0, 1][:4]
    positions = range(1) if switch is None else _positions(channels[switch])
    if len(channels) > 2 + (switch is not None):
        figure.suptitle(f"{figure.get_suptitle()}, with the rest at mid-range")
    for position, axes in zip(positions, figure.subplots(1, len(positions), squeeze=False)[0], strict=True):
        if switch is not None:
            codes[:, switch] = round((position - channels[switch].offset) * channels[switch].scale)
            axes.set_title(f"{_label(channels, switch)} = {position}", fontsize="medium")
        chosen = _chosen(model, codes).reshape(-1, RESOLUTION)
        axes.imshow(colours[chosen], origin="lower", aspect="auto", extent=(left, right, bottom, top))
        axes.set(xlabel=_label(channels, shown[0]), ylabel=_label(channels, shown[-1]))
        axes.yaxis.set_visible(len(shown) > 1 and position == positions[0])


def _by_sway(model: Model, limits: Ints) -> list[int]:
    """The first readings, from the one whose change alters the action most often."""
    draws = np.random.default_rng(0).integers(-limits, limits, (2, SWAY_TRIALS, len(limits)), endpoint=True)
    usual = _chosen(model, draws[0])

    def kept(index: int) -> int:
        changed = np.where(np.arange(len(limits)) == index, draws[1], draws[0])
        return int((_chosen(model, changed) == usual).sum())

    return sorted(range(min(len(limits), MOST_READINGS)), key=kept)


def _positions(channel: Channel) -> range:
    """The values of a reading that counts through very few; else none."""
    low, high = map(round, channel.real_range)
    return range(low, high + 1) if channel.raw_scale == 1 and high - low < MOST_PANELS else range(0)


def _label(channels: tuple[Channel, ...], index: int) -> str:
    channel = channels[index]
    return _plain((channel.name or f"Element {index}") + (channel.unit and f" ({channel.unit})"))


def values_of(model: Model, observations: Ints) -> Ints:
    """Stacked frames are all alike, as when the readings hold steady."""
    observations = np.tile(observations, model.frames)
    parts, weights = np.array_split(observations, 1 + len(observations) // 1024), policy.constants(model)
    return np.concatenate([policy.evaluate(model, weights, part) for part in parts])


def _plain(text: str) -> str:
    """Matplotlib reads what stands between dollar signs as mathematics."""
    return text.replace("$", r"\$")
