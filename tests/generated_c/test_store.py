"""The store on a NOR flash and an EEPROM that lose power, wear out and fail to read."""

import copy
import itertools
import random
import struct
from dataclasses import replace

import pytest
from support import needs_arm
from support.models import table
from support.store import Eeprom, Firmware, NorFlash
from tinyrl_gen.emit import c_files
from tinyrl_gen.model import device_save
from tinyrl_gen.reference.learner import Learner
from tinyrl_gen.targets import CORTEX_M0PLUS
from tinyrl_gen.toolchain.compiler import write_files
from tinyrl_gen.toolchain.objects import compile_object, link, loaded_bytes

MODEL = table(weights=range(12))


@pytest.fixture(scope="module", params=[16, 8, 24], ids="blocks of {}".format)
def firmware(request, tmp_path_factory):
    return Firmware(MODEL, tmp_path_factory.mktemp("store"), f"-DAGENT_STORE_BLOCK={request.param}u")


@pytest.fixture(params=[NorFlash, Eeprom])
def blank(request, firmware):
    return lambda slots=3: request.param(slots, firmware.store_size)


def learner(number):
    return random.Random(number).randbytes(device_save.save_size(MODEL) - 12)


def after_saves(firmware, memory, count):
    for number in range(count):
        assert firmware.store_save(memory, learner(number))
    return memory


def cut_at_every_byte(firmware, memory, new):
    """Copies of the memory, with the power back on after each cut. The last save runs to its end."""
    for power in itertools.count():
        cut = copy.copy(memory)
        vars(cut).update({name: copy.copy(part) for name, part in vars(memory).items() if name != "noise"}, power=power)
        saved = firmware.store_save(cut, new)
        cut.power = float("inf")
        yield cut
        if saved:
            return


@pytest.mark.parametrize(("slots", "earlier"), [(2, 0), (2, 1), (2, 2), (3, 4)])
@pytest.mark.field_fault("a power cut while saving lost the old copy")
def test_after_a_cut_at_any_byte_the_old_or_the_new_state_loads_and_saving_goes_on(firmware, blank, slots, earlier):
    old = (True, learner(earlier - 1)) if earlier else (False, firmware.untouched)
    loaded = []
    for memory in cut_at_every_byte(firmware, after_saves(firmware, blank(slots), earlier), learner(100)):
        loaded.append(firmware.store_load(memory))
        assert firmware.store_save(memory, learner(101))
        assert firmware.store_load(memory) == (True, learner(101))
    assert len(loaded) > firmware.store_size
    assert [state for state, _ in itertools.groupby(loaded)] == [old, (True, learner(100))]


def test_cut_after_cut_never_loses_the_state_that_last_loaded(firmware, blank):
    memory, draws = after_saves(firmware, blank(2), 1), random.Random(0)
    last, changes = (True, learner(0)), 0
    for number in range(1, 400):
        memory.power = draws.randrange(3 * memory.slot_size)
        saved = firmware.store_save(memory, learner(number))
        memory.power = float("inf")
        now = firmware.store_load(memory)
        assert now == (True, learner(number)) or (now == last and not saved)
        last, changes = now, changes + (now != last)
    assert 50 < changes < 350


@pytest.mark.field_fault("erased flash or another layout loaded as weights")
def test_blank_memory_and_another_layout_are_refused_and_then_written_over(firmware, blank, tmp_path):
    erased, zeroed = blank(), blank()
    zeroed.cells[:] = bytes(len(zeroed.cells))
    foreign = after_saves(Firmware(replace(MODEL, name="other"), tmp_path, "-DOTHER_STORE_BLOCK=8u"), blank(), 3)
    for memory in (erased, zeroed, foreign):
        assert firmware.store_load(memory) == (False, firmware.untouched)
        assert firmware.store_load(after_saves(firmware, memory, 1)) == (True, learner(0))


def test_any_flipped_bit_in_the_newest_slot_falls_back_to_the_one_before(firmware, blank):
    memory = after_saves(firmware, blank(2), 3)
    for cell, bit in itertools.product(range(firmware.save_size + 8), range(8)):
        memory.cells[cell] ^= 1 << bit
        assert firmware.store_load(memory) == (True, learner(1))
        memory.cells[cell] ^= 1 << bit


@pytest.mark.field_fault("frequent saves wore out one sector")
def test_writes_rotate(firmware, blank):
    memory = after_saves(firmware, blank(5), 20)
    per_save = 2 if memory.erase else 1
    assert [memory.wear[slot * memory.slot_size] for slot in range(5)] == [4 * per_save] * 5
    assert max(memory.wear.values()) == 4 * per_save


@pytest.mark.field_fault("frequent saves wore out one sector")
def test_an_unchanged_state_is_not_written_but_any_changed_byte_and_an_older_state_are(firmware, blank):
    memory, state = after_saves(firmware, blank(), 2), bytearray(learner(1))
    wear = memory.wear.total()
    assert firmware.store_save(memory, learner(1))
    assert memory.wear.total() == wear
    assert firmware.store_save(memory, learner(0))
    assert firmware.store_load(memory) == (True, learner(0))
    for at in range(len(state)):
        state[at] ^= 1
        assert firmware.store_save(memory, bytes(state))
        assert firmware.store_load(memory) == (True, state)


@pytest.mark.parametrize("sequence", [2**31 - 3, 2**32 - 3])
def test_sequence_numbers_wrap_round(firmware, blank, sequence):
    memory = blank()
    slot = firmware.save(learner(99)) + struct.pack("<II", sequence, sequence ^ 0xFFFFFFFF)
    memory.cells[: len(slot)] = slot
    for number in range(6):
        assert firmware.store_save(memory, learner(number))
        assert firmware.store_load(memory) == (True, learner(number))
        assert device_save.decode(MODEL, bytes(memory.cells)).tobytes() == learner(number)
    assert struct.unpack_from("<I", memory.cells, firmware.save_size) == ((sequence + 6) % 2**32,)


def test_a_worn_out_slot_is_passed_over_and_the_last_good_one_is_kept(firmware, blank):
    memory = after_saves(firmware, blank(), 3)
    memory.worn_out = {0}
    for number in (0, 3, 4, 5):  # slot 0 still holds the first of these, under an old number
        assert firmware.store_save(memory, learner(number))
        assert firmware.store_load(memory) == (True, learner(number))
    memory.worn_out = {0, 1}
    assert not firmware.store_save(memory, learner(6))
    assert firmware.store_load(memory) == (True, learner(5))


def test_the_first_save_may_take_the_last_slot(firmware, blank):
    memory = blank()
    memory.worn_out = {0, 1}
    assert firmware.store_save(memory, learner(1))
    assert firmware.store_load(memory) == (True, learner(1))


@pytest.mark.parametrize("lasting", [1, 1000], ids=["one read", "all later reads"])
@pytest.mark.parametrize("earlier", [1, 3, 4])
def test_a_save_during_which_reads_fail_keeps_the_newest_slot(firmware, blank, earlier, lasting):
    for failing in range(5 * firmware.store_size // 8):
        memory = after_saves(firmware, blank(), earlier)
        newest = slice((earlier - 1) % 3 * memory.slot_size, ((earlier - 1) % 3 + 1) * memory.slot_size)
        before = memory.cells[newest]
        memory.reads, memory.failing_reads = 0, range(failing, failing + lasting)
        saved = firmware.store_save(memory, learner(100))
        memory.failing_reads = ()
        assert memory.cells[newest] == before
        assert not saved or firmware.store_load(memory) == (True, learner(100))


def test_a_load_during_which_a_read_fails_leaves_the_learner_untouched_or_as_trained(firmware, blank):
    memory, results = after_saves(firmware, blank(), 4), []
    for failing in range(5 * firmware.store_size // 8):
        memory.reads, memory.failing_reads = 0, [failing]
        results.append(firmware.store_load(memory))
    trained = Learner(MODEL, 4, trained=True).state.tobytes()
    expected = [(False, firmware.untouched), (False, trained), (True, learner(3))]
    assert [result for result, _ in itertools.groupby(results)] == expected


def test_a_slot_that_reads_differently_the_second_time_is_not_run(firmware, blank):
    memory = after_saves(firmware, blank(), 1)
    read, starts = memory.read, itertools.count()

    def weak_read(at, size):
        if at == 0 and next(starts):
            memory.cells[20] ^= 4
        return read(at, size)

    memory.read = weak_read
    assert firmware.store_load(memory) == (False, Learner(MODEL, 1, trained=True).state.tobytes())


@pytest.mark.parametrize(("slots", "shortfall"), [(0, 0), (1, 0), (2, 1)])
def test_too_few_or_too_small_slots_are_not_written(firmware, slots, shortfall):
    memory = Eeprom(slots, firmware.store_size - shortfall)
    assert not firmware.store_save(memory, learner(0))
    assert not memory.wear


@needs_arm
def test_saving_and_the_store_cost_nothing_when_they_are_not_called(tmp_path):
    def image(files):
        objects = [compile_object(CORTEX_M0PLUS, source, tmp_path, "-Os") for source in write_files(tmp_path, files)]
        roots = ["agent_init_trained", "agent_act", "agent_learn"]
        return loaded_bytes(link(CORTEX_M0PLUS, objects, roots, tmp_path / "image"))

    files = c_files(MODEL)
    stripped = {name: text for name, text in files.items() if "store" not in name}
    stripped["agent_learner.c"] = files["agent_learner.c"][: files["agent_learner.c"].index("typedef char the_learner")]
    assert image(files) == image(stripped)
