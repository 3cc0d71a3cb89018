"""The bytes that NAME_save writes: a header, the learner's record, and a CRC-32. See docs/reference/formats.md."""

import json
import re
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np

from tinyrl_gen.model.image import Image
from tinyrl_gen.model.layout import learner_layout
from tinyrl_gen.model.model import Model
from tinyrl_gen.model.spaces import Discrete

MAGIC, VERSION = b"TRL", 1
HEADER_SIZE, CRC_SIZE, TRAILER_SIZE = 8, 4, 8
CRC_RESIDUE = 0x2144DF1C  # the CRC-32 of any bytes that end in their own


def layout_id(model: Model) -> int:
    """A hash of all that gives a save's bytes their meaning. Changing what it covers orphans every save."""
    observation, layout = model.observation, learner_layout(model)
    coding: list[object]
    if isinstance(observation, Discrete):
        coding = [observation.count, observation.first]
    else:
        coding = [(channel.offset, channel.scale) for channel in observation.channels]
    if isinstance(observation, Image):
        coding += [observation.shape, observation.planar, observation.crop, observation.grey, observation.downscale]
    masks = model.state_masks if model.is_plain_table else ()  # which it marks in its weights
    actions = (model.actions.count, model.actions.first, masks)
    formats = [asdict(model.function), model.reward_fraction_bits]
    meaning = [model.name, coding, model.frames, actions, *formats, layout.descr]
    return zlib.crc32(json.dumps(meaning).encode())


def header(model: Model) -> bytes:
    return MAGIC + bytes([VERSION]) + layout_id(model).to_bytes(4, "little")


def save_size(model: Model) -> int:
    return HEADER_SIZE + learner_layout(model).itemsize + CRC_SIZE


def encode(model: Model, state: Any) -> bytes:
    content: bytes = header(model) + state.tobytes()
    return content + zlib.crc32(content).to_bytes(CRC_SIZE, "little")


def decode(model: Model, content: bytes) -> Any:
    """The learner's record, from a save or from a dump of memory that holds a store, whose newest slot it takes.

    Raises ValueError with the cause.
    """
    size = save_size(model)
    starts = [found.start() for found in re.finditer(re.escape(header(model)), content)]
    whole = [start for start in starts if zlib.crc32(content[start : start + size]) == CRC_RESIDUE]
    if not whole:
        raise ValueError(_fault(model, content))
    start, newest = whole[0], None
    for slot in whole:
        sequence = _sequence(content[slot + size : slot + size + TRAILER_SIZE])
        if sequence is not None and (newest is None or (sequence - newest) % 2**32 < 2**31):
            start, newest = slot, sequence
    return np.ndarray((), learner_layout(model), content, start + HEADER_SIZE)


def _sequence(trailer: bytes) -> int | None:
    """The store follows a save with its sequence number, and that number inverted."""
    inverted = bytes(byte ^ 0xFF for byte in trailer[:4])
    return int.from_bytes(trailer[:4], "little") if len(trailer) == TRAILER_SIZE and trailer[4:] == inverted else None


def _fault(model: Model, content: bytes) -> str:
    if (start := content.find(header(model))) >= 0:
        length = len(content) - start
        if length < save_size(model):
            return f"it has {length} bytes, and a whole save has {save_size(model)}"
        return "its checksum is wrong"
    if found := re.search(MAGIC + bytes([VERSION]) + b"(....)", content, re.DOTALL):
        other = int.from_bytes(found[1], "little")
        return f"its layout is 0x{other:08X}, and that of {model.name} is 0x{layout_id(model):08X}"
    if content.startswith(MAGIC) and len(content) >= HEADER_SIZE:
        return f"it has format {content[len(MAGIC)]}, and this tinyrl-gen reads format {VERSION}"
    return f"it holds no save: give the raw bytes of {model.name}_save, or of the store's memory, and not hex or text"
