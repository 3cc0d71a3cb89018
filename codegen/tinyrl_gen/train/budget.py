"""Sizes by formula. Choices follow from these and not from a link, so they are the same with any compiler or none.

The figures are in bytes, a little above what gcc 12 links for the Cortex-M0+. A target's row scales them.
"""

from dataclasses import replace

from tinyrl_gen.model import Deployment, Model, Network, Table
from tinyrl_gen.model.layout import state_bytes, transition_layout
from tinyrl_gen.options import Options
from tinyrl_gen.targets import TARGETS

FEWEST_REPLAYED, MOST_REPLAYED = 32, 4096  # transitions
WORTH_A_TARGET_NETWORK = 512  # with fewer, the bytes do more good as memory


def within_the_core(options: Options) -> Options:
    """A chip's own memory is the default budget, and the largest."""
    target = TARGETS[options.deployment(Deployment()).target]
    sizes = {"flash": (options.flash, target.flash), "ram": (options.ram, target.ram)}
    return options.model_copy(update={what: min(filter(None, both), default=None) for what, both in sizes.items()})


def overrun(model: Model, options: Options) -> int:
    return sum(max(0, size(model) - budget) for size, budget in ((flash, options.flash), (ram, options.ram)) if budget)


def with_spare_ram_used(model: Model, options: Options) -> Model:
    """Adds replay, and then a target network, as far as a budget for RAM has room. A bandit has no use for the past."""
    asked, options = options.ram, within_the_core(options)
    if not (asked and options.ram and model.deployment.learner) or model.is_bandit:
        return model
    richest_first = [replace(model.settings, capacity=FEWEST_REPLAYED + model.frames - 1, replays=2)]
    if isinstance(model.learned, Network):
        richest_first.insert(0, replace(model.settings, capacity=WORTH_A_TARGET_NETWORK, replays=4, sync_every=256))
    for settings in richest_first:
        if not overrun(least := replace(model, settings=settings), options):
            spare = max(0, options.ram - ram(least) - 4)  # the indexes may widen
            capacity = min(settings.capacity + spare // transition_layout(model).itemsize, MOST_REPLAYED)
            return replace(model, settings=replace(settings, capacity=capacity))
    return model


def flash(model: Model) -> int:
    code = _policy_code(model) + (_learner_code(model) if model.deployment.learner else 0)
    code = round(code * TARGETS[model.deployment.target].code_scale)
    return _constants(model) + (code * 3 // 2 if model.deployment.optimize == "speed" else code)


def ram(model: Model) -> int:
    return _stack(model) + state_bytes(model, learning=model.deployment.learner)


def _constants(model: Model) -> int:
    function, masks = model.learned, len(model.state_masks) * model.mask_bytes
    if isinstance(function, Network) or function.kind == "tiles" or model.runtime_masks:
        return 2 * function.size + masks
    decisions = function.rows * function.decision_bits // 8
    return decisions + (2 * function.size + masks if model.deployment.learner else 0)


def _policy_code(model: Model) -> int:
    function = model.learned
    channels = len(model.channels)
    conversions = 200 + 40 * channels if channels and model.deployment.learner else 0
    if isinstance(function, Network):
        own = 200 + 80 * len(function.layers) + 300 * bool(model.image)
    else:
        own = (220 if function.kind == "tiles" else 60) + sum(50 + 2 * len(axis.edges) for axis in function.axes)
    return own + conversions + 120 * model.runtime_masks + (260 if model.image else 120) * bool(model.frame_size)


def _learner_code(model: Model) -> int:
    function, settings = model.learned, model.settings
    return (
        (700 + 250 * len(function.layers) if isinstance(function, Network) else 1120)
        + (700 - 250 * len(function.convolutions) if model.image and isinstance(function, Network) else 0)
        + (560 if model.image else 360) * bool(settings.memory)
        + 130 * bool(settings.replays)
        + 200 * bool(settings.sync_every)
        + 40 * bool(settings.halvings)
        + 220 * bool(model.state_masks or model.runtime_masks)
    )


def _stack(model: Model) -> int:
    function, learns = model.learned, model.deployment.learner
    frames = 56 + 4 * model.actions.count + 24 * (model.deployment.optimize == "speed")
    frames += 40 * bool(learns and model.settings.replays)
    if isinstance(function, Table):
        return frames + (80 + 8 * len(function.axes) if function.kind == "tiles" else 0)
    if model.image:
        return frames + _convolution_stack(model, function)
    activations, deltas = sum(function.widths[function.coding == "one_hot" : -1]), sum(function.widths[2:-1])
    frames += 32 * (len(function.layers) - 2)
    return frames + 2 * activations + (40 + 2 * (activations + deltas) if learns else 16)


def _convolution_stack(model: Model, network: Network) -> int:
    patch = max(layer.inputs for layer in network.convolutions)
    shared, _ = network.activations(kept=False)
    deciding = 160 + 2 * (shared + patch)
    if not model.deployment.learner:
        return deciding
    kept, _ = network.activations(kept=True)
    recalled = model.obs_size if model.settings.memory else 0
    return (
        deciding + 160 + 4 * kept + 2 * sum(network.widths[len(network.convolutions) + 1 : -1]) + 10 * patch + recalled
    )
