"""Everything that the templates need to know about a model. They lay it out, and calculate nothing."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

from tinyrl_gen import fixed
from tinyrl_gen.emit import views
from tinyrl_gen.emit.frozen import frozen_plan
from tinyrl_gen.emit.kernels import kernel_of
from tinyrl_gen.model import Discrete, Model, Network, Table, device_save, layout
from tinyrl_gen.model.image import LUMA, MEAN_BITS
from tinyrl_gen.model.settings import SLOWEST_RATE_SHIFT, WARMUP

Plan = dict[str, Any]

MOST_UNROLLED_INPUTS = 6  # for so few, a loop costs more time than the products
BARE_LEARNER = ("weights", "random", "exploration", "rate_shift", "flags")


@lru_cache(maxsize=1)  # a build renders the same model many times
def plan(model: Model) -> Plan:
    function, found = model.function, _interface(model)
    if isinstance(function, Table):
        found |= _learner(model, function) | _table(model, function)
    elif isinstance(function, Network) and (model.deployment.learner or not model.frozen):
        found |= _learner(model, function) | _network(model, function)
    return found | (frozen_plan(model, model.frozen) if model.frozen else {})


def _interface(model: Model) -> Plan:
    masks = model.mask_rows
    states = model.observation if isinstance(model.observation, Discrete) else None
    return {
        "model": model,
        "fixed": fixed,
        "p": model.name,
        "P": model.name.upper(),
        "description": model.description,
        "discrete": bool(states),
        "continuous": bool(model.action_ranges),
        "network": None,
        "frozen": None,
        "in_place": False,
        "image": model.image,
        "framed": bool(model.frame_size),
        "luma": LUMA,
        "mean_bits": MEAN_BITS,
        "tiles": model.function.kind == "tiles",
        "channels": views.channels(model),
        "action_names": views.names("action", model.actions, model.action_names),
        "state_names": states and views.names("state", states, model.state_names),
        "value_step": fixed.to_real(1, model.value_fraction_bits),
        "has_learner": model.deployment.learner,
        "has_masks": bool(masks) or model.runtime_masks,
        "last_mask_bits": f"0x{(1 << (model.actions.count - 1) % 8 + 1) - 1:02X}",
        "mask_rows": views.lines(["{" + ", ".join(f"0x{byte:02X}" for byte in mask) + "}" for mask in masks]),
    }


def _learner(model: Model, function: Table | Network) -> Plan:
    settings, record = model.settings, layout.learner_layout(model)
    certain = 2**fixed.PROBABILITY_BITS
    return {
        "settings": settings,
        "layout": layout,
        "learner_fields": views.fields(record, record_type=f"{model.name}_transition"),
        "transition_fields": views.fields(layout.transition_layout(model)),
        "has_more_state": record.names != BARE_LEARNER,
        "index_type": fixed.integer_type(0, settings.memory),
        "held_type": fixed.integer_type(0, model.actions.count),
        "warmup": min(WARMUP, settings.memory),
        "value_to_target": function.target_shift - function.value_shift,
        "blank": settings.start(trained=False),
        "trained": settings.start(trained=True),
        "slowest_rate_shift": SLOWEST_RATE_SHIFT,
        "exploration_steps": (certain - settings.exploration_floor) // settings.exploration_decay,
        "reward_scale": repr(2.0**model.reward_fraction_bits),
        "largest_reward": fixed.to_real(fixed.INT16_MAX, model.reward_fraction_bits),
        "save": {
            "size": device_save.save_size(model),
            "layout_id": device_save.layout_id(model),
            "header": [f"0x{byte:02X}" for byte in device_save.header(model)],
            "regions": list(views.regions(record)),
        },
    }


def _table(model: Model, table: Table) -> Plan:
    rows = [model.weights[start : start + table.actions] for start in range(0, table.size, table.actions)]
    best = [row.index(max(row)) for row in rows]
    bits, axes = table.decision_bits, list(views.axes(model, table))
    groups = (best[start : start + 8 // bits] for start in range(0, table.rows, 8 // bits))
    packed = [sum(action << bits * place for place, action in enumerate(group)) for group in groups]
    decisions = packed if bits < 8 else [model.actions.first + action for action in best]
    return {
        "batch": None,
        "method": "Q-learning",
        "in_place": model.is_plain_table and not model.runtime_masks,
        "axes": [axis for axis in axes if axis.size > 1] or axes,  # an element with one bin need not be read
        "table_rows": views.lines(["NO" if w == model.forbidden else w for w in model.weights], table.actions),
        "decision_bits": bits,
        "decisions_per_byte": 8 // bits,
        "decision_mask": (1 << bits) - 1,
        "decisions": decisions,
        "decision_rows": views.lines([f"0x{byte:02X}" for byte in packed] if bits < 8 else decisions),
    }


def _network(model: Model, network: Network) -> Plan:
    settings, deployment, one_hot = model.settings, model.deployment, network.coding == "one_hot"
    layers, convolutions = list(views.layers(model, network)), network.convolutions
    dense, patch = layers[len(convolutions) :], max((layer.inputs for layer in convolutions), default=0)
    batch = {
        "lanes": -(-settings.replays // 16) * 16,
        "widest": max(patch, *(layer.outputs for layer in layers), *(layer.inputs for layer in dense[one_hot:])),
        "largest_layer": max(layer.size for layer in network.layers),
        "largest_map": max(network.widths[1:]),
    }
    dot_kernel = kernel_of(model) == "simd32"
    unrolls_inputs = not (one_hot or dot_kernel or convolutions) and network.widths[0] <= MOST_UNROLLED_INPUTS
    kept, kept_at = network.activations(kept=True)
    shared, shared_at = network.activations(kept=False)
    return {
        "network": network,
        "batch": batch if settings.wide else None,
        "method": "Q-learning by gradient descent",
        "layers": layers,
        "dense": dense,
        "blank_steps": [above for below, above in pairwise(layers) if above.blank_shift != below.blank_shift][::-1],
        "convolutions": list(zip(layers, shared_at, kept_at, strict=False)),
        "patch": patch,
        "unrolls_inputs": unrolls_inputs,
        "looped_layers": dense[one_hot or unrolls_inputs : -1],
        "one_hot": one_hot,
        "activations": kept,
        "shared_activations": shared,
        "real_offset": fixed.to_real(network.offset, model.value_fraction_bits),
        "dot_kernel": dot_kernel,
        "is_fast": deployment.optimize == "speed" and not settings.wide,
        "delta_limit": network.delta_limit(settings.replays if settings.wide else 1),
        "error_shift": fixed.OUTPUT_BITS - fixed.DELTA_BITS,
        "step_shift": network.least_step_shift(0),
    }
