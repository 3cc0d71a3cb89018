"""What the numpy reference makes of a script, and where the C's results first differ from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tinyrl_gen.emit import render
from tinyrl_gen.emit.views import fields
from tinyrl_gen.fixed import INT16_MAX
from tinyrl_gen.model import Discrete, Model, device_save
from tinyrl_gen.model.layout import Record, learner_layout, observation_type, record
from tinyrl_gen.reference import policy
from tinyrl_gen.reference.conversions import decode_action, encode, encode_reward, rescale
from tinyrl_gen.reference.frames import Frames
from tinyrl_gen.reference.learner import Learner
from tinyrl_gen.verify.script import Order, Script, input_layout


def output_layout(model: Model, learner: Any = None) -> Record:
    values = (model.function.value_type, (model.actions.count,))
    codes = ("int16", (len(model.channels),)) if model.channels else None
    steered = {"action": ("int16", values[1]), "action_to_float": ("float32", values[1])}
    of_policy = (steered if model.action_ranges else {"policy_values": values, "policy": "int32"}) | {
        "obs_from_float": codes,
        "obs_from_raw": codes,
        "frames": observation_type(model) if model.frame_size else None,
    }
    of_learner = {
        "reward_from_float": "int16",
        "reward_from_milli": "int16",
        "save_checksum": "uint32",
        "values": values,
        "greedy": "int32",
        "act": "int32",
        "learner": learner or learner_layout(model),
    }
    return record(of_policy | of_learner if model.deployment.learner else of_policy)


def harness(model: Model, *, with_selftest: bool = False, hosted: bool = False) -> str:
    """A hosted one is a program, which turns the steps on its input into results on its output."""
    size = learner_layout(model).itemsize
    return render(
        "harness/parity.c",
        model,
        input_fields=fields(input_layout(model)),
        output_fields=fields(output_layout(model, learner=("uint8", (size,)))),
        learner_size=size,
        orders=Order,
        with_selftest=with_selftest,
        hosted=hosted,
    )


def expected_outputs(model: Model, script: Script) -> Script:
    outputs: Script = np.zeros(len(script), output_layout(model))
    weights = policy.constants(model)
    if not isinstance(model.observation, Discrete):
        outputs["obs_from_float"] = encode(model.observation.channels, script["real_obs"])
        conversions = [(channel.from_raw, channel.lowest, channel.limit) for channel in model.observation.channels]
        for raws, out in zip(script["raw_obs"].tolist(), outputs["obs_from_raw"], strict=True):
            out[:] = [rescale(raw, *conversion) for raw, conversion in zip(raws, conversions, strict=True)]
    frames = Frames(model.frames, model.image)
    for step, out in zip(script, outputs, strict=True):
        obs, order, argument = step["obs"], int(step["order"]), int(step["argument"])
        starts = order in (Order.INIT_TRAINED, Order.INIT_BLANK)
        if model.frame_size:
            out["frames"] = (frames.start if starts else frames.push)(np.resize(obs, model.frame_size))
        mask, next_mask = (step["allowed"], step["next_allowed"]) if model.runtime_masks else (None, None)
        if model.action_ranges:
            out["action"] = policy.values(model, weights, obs)
            out["action_to_float"] = decode_action(model, out["action"])
        else:
            out["policy_values"] = policy.values(model, weights, obs)
            out["policy"] = policy.greedy(model, weights, obs, mask)
        if not model.deployment.learner:
            continue
        out["reward_from_float"] = encode_reward(model, step["real_reward"])
        out["reward_from_milli"] = rescale(int(step["raw_reward"]), model.reward_from_milli, -INT16_MAX, INT16_MAX)
        if starts:
            learner = Learner(model, argument, trained=order == Order.INIT_TRAINED)
        elif order == Order.SAVE_AND_LOAD:
            out["save_checksum"] = int.from_bytes(device_save.encode(model, learner.state)[-4:], "little")
        elif order != Order.NOTHING:
            getattr(learner, Order(order).name.lower())(argument)
        out["values"], out["greedy"] = learner.values(obs), learner.greedy(obs, mask)
        out["act"] = learner.act(obs, mask)
        learner.learn(obs, int(step["action"]), int(step["reward"]), step["next"], int(step["outcome"]), next_mask)
        out["learner"] = learner.state
    return outputs


def first_mismatch(expected: Script, found: bytes) -> str | None:
    """The earliest step that differs, and its first value to do so."""
    differences = _differences("", expected, np.frombuffer(found, expected.dtype))
    return min(differences, key=lambda difference: difference[0], default=(0, None))[1]


def _differences(path: str, expected: Script, found: Script) -> Iterator[tuple[int, str]]:
    for name in expected.dtype.names or ():
        yield from _differences(f"{path}.{name}".lstrip("."), expected[name], found[name])
    if not expected.dtype.names and (unequal := np.argwhere(expected != found)).size:
        step, *indexes = at = tuple(unequal[0].tolist())
        where = path + "".join(f"[{index}]" for index in indexes)
        yield step, f"at step {step}, {where} is {found[at]} in C and {expected[at]} in the reference"
