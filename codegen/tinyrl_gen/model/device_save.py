"""The bytes that NAME_save writes: a header, the learner's record, and a CRC-32. docs/formats.md specifies them."""

import json
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from tinyrl_gen.model.layout import learner_layout
from tinyrl_gen.model.model import Model
from tinyrl_gen.model.spaces import Vector

MAGIC, VERSION = b"TRL", 1
HEADER_SIZE, CRC_SIZE = 8, 4


def layout_id(model: Model) -> int:
    """A hash of all that gives a save's bytes their meaning. Changing what it covers orphans every save."""
    observation, layout = model.observation, learner_layout(model)
    coding = (
        [(channel.offset, channel.scale) for channel in observation.channels]
        if isinstance(observation, Vector)
        else (observation.count, observation.first)
    )
    actions = (model.actions.count, model.actions.first)
    members = [(name, layout[name].itemsize) for name in layout.names or ()]
    meaning = [model.name, coding, actions, asdict(model.function), model.reward_fraction_bits, members]
    return zlib.crc32(json.dumps(meaning).encode())


def header(model: Model) -> bytes:
    return MAGIC + bytes([VERSION]) + layout_id(model).to_bytes(4, "little")


def save_size(model: Model) -> int:
    return HEADER_SIZE + learner_layout(model).itemsize + CRC_SIZE


def encode(model: Model, state: Any) -> bytes:
    content: bytes = header(model) + state.tobytes()
    return content + zlib.crc32(content).to_bytes(CRC_SIZE, "little")


def decode(model: Model, content: bytes) -> Any:
    """The learner's record. Bytes past the end of the save are ignored. Raises ValueError with the cause."""
    if not content.startswith(MAGIC) or len(content) < HEADER_SIZE:
        raise ValueError("it is not a device save")
    if content[len(MAGIC)] != VERSION:
        raise ValueError(f"it has format {content[len(MAGIC)]}, and this tinyrl-gen reads format {VERSION}")
    if not content.startswith(header(model)):
        found = int.from_bytes(content[4:HEADER_SIZE], "little")
        raise ValueError(f"its layout is 0x{found:08X}, and that of {model.name} is 0x{layout_id(model):08X}")
    if len(content) < save_size(model):
        raise ValueError(f"it has {len(content)} bytes, and a whole save has {save_size(model)}")
    state = np.ndarray((), learner_layout(model), content, HEADER_SIZE)
    if not content.startswith(encode(model, state)):
        raise ValueError("its checksum is wrong")
    return state
