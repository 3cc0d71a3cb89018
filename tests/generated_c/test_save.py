"""NAME_save and NAME_load: their bytes, what they refuse, and going on from them on another core."""

import random
import struct
import zlib
from dataclasses import replace

import cffi
import pytest
from support import needs_arm
from support.c import emulated, run_main
from support.models import ASSORTED, learning, network, table, tiles
from support.store import Firmware
from tinyrl_gen.emit import c_files
from tinyrl_gen.model import Axis, Discrete, Vector
from tinyrl_gen.model.device_save import layout_id, save_size
from tinyrl_gen.toolchain.compiler import shared_library, write_files
from tinyrl_gen.verify.parity import harness, output_layout
from tinyrl_gen.verify.script import Order, extremes

MODEL = ASSORTED["network with run-time masks and target weights"]
STATE = random.Random(0).randbytes(save_size(MODEL) - 12)


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return Firmware(MODEL, tmp_path_factory.mktemp("save"))


def test_a_save_has_the_documented_bytes_and_loads_from_a_longer_buffer(firmware):
    (identifier,) = run_main(MODEL, "show(AGENT_LAYOUT_ID);", flags=[])
    content = b"TRL\1" + struct.pack("<I", int(identifier)) + STATE
    saved = firmware.save(STATE)
    assert saved == content + struct.pack("<I", zlib.crc32(content))
    assert firmware.load(saved) == firmware.load(saved + b"\xff" * 9) == (True, STATE)


def test_every_flipped_bit_is_refused(firmware):
    saved = firmware.save(STATE)
    flipped = ((int.from_bytes(saved) ^ 1 << bit).to_bytes(len(saved)) for bit in range(8 * len(saved)))
    assert set(map(firmware.load, flipped)) == {(False, firmware.untouched)}


def test_every_shortened_buffer_is_refused_and_never_read_past_its_end():
    results = run_main(
        MODEL,
        """
        uint8_t saved[AGENT_SAVE_SIZE];
        agent_init_blank(&learner, 1);
        agent_save(&learner, saved);
        agent_init_trained(&learner, 2);
        const agent_learner_t before = learner;
        show(agent_load(&learner, NULL, 0));
        for (size_t size = 1; size <= sizeof saved; size++) {
            uint8_t *part = memcpy(malloc(size), saved, size);
            show(agent_load(&learner, part, size) + (memcmp(&before, &learner, sizeof learner) != 0));
            free(part);
        }
        """,
        before="#include <stdlib.h>",
    )
    assert results == [0] * save_size(MODEL) + [2]


@pytest.mark.field_fault("erased flash or another layout loaded as weights")
def test_blank_memory_another_layout_and_another_version_are_refused(firmware, tmp_path):
    foreign = Firmware(replace(MODEL, reward_fraction_bits=9), tmp_path).save(STATE)
    newer = b"TRL\2" + firmware.save(STATE)[4:-4]
    refused = [b"\xff" * len(foreign), bytes(len(foreign)), foreign, newer + struct.pack("<I", zlib.crc32(newer))]
    assert set(map(firmware.load, refused)) == {(False, firmware.untouched)}


def test_the_layout_id_follows_what_gives_the_bytes_their_meaning():
    channels = network().observation.channels
    models = [
        table(),
        table(name="other"),
        table(3, 4),
        table(first_state=1),
        table(actions=3, first_action=1),
        table(reward_fraction_bits=9),
        table(state_masks=(7, 7, 7, 3)),
        table(state_masks=(7, 7, 7, 5)),
        *(learning(table(runtime_masks=masks), capacity=n, replays=1) for masks in (0, 1) for n in range(2, 12)),
        network(),
        network((3, 2, 5, 2)),
        network(observation=Vector((replace(channels[0], scale=7.0), *channels[1:]))),
        tiles(Axis(2, (5,))),
        tiles(Axis(2, (6,))),
    ]
    assert len(set(map(layout_id, models))) == len(models)


def test_the_layout_id_ignores_weights_and_tuning():
    retrained = learning(table(weights=range(12), discount=0.5, observation=Discrete(4)), rate_shift=9)
    assert layout_id(retrained) == layout_id(table())


@needs_arm
@pytest.mark.parametrize(
    "model", [ASSORTED["table"], ASSORTED["tiles with edges, masks and replay"], MODEL], ids=["table", "tiles", "dqn"]
)
@pytest.mark.field_fault("host and device computed differently")
def test_n_steps_on_one_core_and_m_on_the_other_equal_n_plus_m_on_either(model, tmp_path):
    script, size, ffi = extremes(model, 200), save_size(model), cffi.FFI()
    script[["order", "argument"]][0] = Order.INIT_BLANK, 7
    ffi.cdef("""extern char learner[1]; void run(const void *, void *, uint32_t);
        void agent_save(const void *, void *); bool agent_load(void *, const void *, size_t);""")
    sources = write_files(tmp_path, c_files(model) | {"harness.c": harness(model)})
    host, m0plus = ffi.dlopen(str(shared_library(tmp_path / "host.so", sources))), emulated(model, tmp_path).emulator

    def on_host(steps, saved=b""):
        ffi.memmove(host.learner, b"\xa5" * (size - 12), size - 12)
        host.agent_load(host.learner, saved, len(saved))
        host.run(steps.tobytes(), ffi.new("char[]", len(steps) * output_layout(model).itemsize), len(steps))
        host.agent_save(host.learner, result := ffi.new("char[]", size))
        return ffi.buffer(result)[:]

    def on_m0plus(steps, saved=b""):
        m0plus.write("learner", b"\x5a" * (size - 12))
        m0plus.call("agent_load", m0plus.address_of("learner"), m0plus.place(saved), len(saved))
        m0plus.call("run", m0plus.place(steps.tobytes()), m0plus.lend(b""), len(steps))
        m0plus.call("agent_save", m0plus.address_of("learner"), m0plus.lend(b""))
        return m0plus.read(m0plus.lend(b""), size)

    first, rest = script[:77], script[77:]
    whole = on_host(script)
    assert on_m0plus(script) == on_m0plus(rest, on_host(first)) == on_host(rest, on_m0plus(first)) == whole
    assert on_host(first) != whole
