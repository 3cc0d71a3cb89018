"""The generated store, loaded on the host, and simulated memories for it to write to."""

import random
from collections import Counter

import cffi
from tinyrl_gen.emit import c_files
from tinyrl_gen.model.layout import learner_layout
from tinyrl_gen.toolchain.compiler import shared_library, write_files

FIRST_ADDRESS = 0x0800_4000
DECLARATIONS = """
    typedef struct {
        bool (*read)(void *, uint32_t, uint8_t *, size_t);
        bool (*write)(void *, uint32_t, const uint8_t *, size_t);
        bool (*erase)(void *, uint32_t, uint32_t);
        void *context;
        uint32_t address, slot_size, slots;
    } store_t;
    bool NAME_store_save(const store_t *, const void *);
    bool NAME_store_load(const store_t *, void *);
    void NAME_save(const void *, void *);
    bool NAME_load(void *, const void *, size_t);
    extern size_t save_size, store_size;
"""


class Eeprom:
    """Any byte can be written at any time. A broken rule raises AssertionError.

    `power` counts the bytes that can still change. The one after them is left half done, and then all fails.
    """

    erase = None

    def __init__(self, slots, slot_size):
        self.slots, self.slot_size = slots, slot_size
        self.cells = bytearray(b"\xff" * slots * slot_size)
        self.power, self.noise = float("inf"), random.Random(0)
        self.wear, self.worn_out = Counter(), set()  # writes to each cell; slots whose cells no longer change
        self.reads, self.failing_reads = 0, ()

    def read(self, at, size):
        assert 0 <= at <= len(self.cells) - size
        self.reads += 1
        return None if self.power < 0 or self.reads - 1 in self.failing_reads else self.cells[at : at + size]

    def write(self, at, content):
        assert 0 <= at <= len(self.cells) - len(content)
        return all(self._change(cell, byte) for cell, byte in enumerate(content, at))

    def _change(self, cell, byte):
        self.power -= 1
        if self.power >= -1 and cell // self.slot_size not in self.worn_out:
            self.cells[cell] = byte if self.power >= 0 else self._half_done(self.cells[cell], byte)
            self.wear[cell] += 1
        return self.power >= 0

    def _half_done(self, old, new):
        return self.noise.randrange(256)


class NorFlash(Eeprom):
    """Erasing sets whole sectors to 0xFF, in no particular order. Programming only clears bits, in aligned words,
    and each word once between erases."""

    SECTOR, WORD = 32, 8

    def __init__(self, slots, slot_size):
        super().__init__(slots, -(-slot_size // self.SECTOR) * self.SECTOR)
        self.erased = set()  # cells: looking erased is not enough

    def write(self, at, content):
        cells = set(range(at, at + len(content)))
        assert at % self.WORD == len(content) % self.WORD == 0
        assert cells <= self.erased
        self.erased -= cells
        return super().write(at, bytes(old & new for old, new in zip(self.cells[at:], content, strict=False)))

    def erase(self, at, size):
        assert at % self.SECTOR == size % self.SECTOR == 0 <= at <= len(self.cells) - size
        cells = self.noise.sample(range(at, at + size), size)
        self.erased -= set(cells)
        done = all(self._change(cell, 0xFF) for cell in cells)
        self.erased |= set(cells * done)
        return done

    def _half_done(self, old, new):
        return old ^ (old ^ new) & self.noise.randrange(256)


class Firmware:
    """A model's save, load and store. Learners come and go as bytes."""

    def __init__(self, model, folder, *flags):
        name, self._ffi = model.name, cffi.FFI()
        sizes = f"size_t save_size = {name.upper()}_SAVE_SIZE, store_size = {name.upper()}_STORE_SIZE;"
        sources = write_files(folder, c_files(model) | {"sizes.c": f'#include "{name}_store.h"\n{sizes}\n'})
        self._ffi.cdef(DECLARATIONS.replace("NAME", name))
        self._c = self._ffi.dlopen(str(shared_library(folder / "firmware.so", sources, "-O1", *flags)))
        self.model, self.save_size, self.store_size = model, self._c.save_size, self._c.store_size
        self.untouched = b"\xa5" * learner_layout(model).itemsize

    def save(self, learner):
        saved = bytearray(self.save_size)
        self._function("save")(learner, self._ffi.from_buffer(saved))
        return bytes(saved)

    def load(self, saved, size=None):
        """What it returns, and what it leaves in the learner."""
        learner = bytearray(self.untouched)
        loaded = self._function("load")(self._ffi.from_buffer(learner), saved, len(saved) if size is None else size)
        return loaded, bytes(learner)

    def store_save(self, memory, learner):
        return self._with_store("store_save", memory, learner)

    def store_load(self, memory):
        learner = bytearray(self.untouched)
        return self._with_store("store_load", memory, self._ffi.from_buffer(learner)), bytes(learner)

    def _function(self, name):
        return getattr(self._c, f"{self.model.name}_{name}")

    def _with_store(self, name, memory, learner):
        ffi, errors = self._ffi, []

        def callback(parameters, function):
            return ffi.callback(f"bool(void *, uint32_t, {parameters})", function, onerror=lambda *e: errors.append(e))

        def read(_, address, destination, size):
            content = memory.read(address - FIRST_ADDRESS, size)
            ffi.memmove(destination, content or bytes(size), size)
            return content is not None

        def write(_, address, source, size):
            return memory.write(address - FIRST_ADDRESS, ffi.buffer(source, size)[:])

        def erase(_, address, size):
            return memory.erase(address - FIRST_ADDRESS, size)

        callbacks = callback("uint8_t *, size_t", read), callback("const uint8_t *, size_t", write)
        callbacks += (callback("uint32_t", erase) if memory.erase else ffi.NULL,)
        store = ffi.new("store_t *", [*callbacks, ffi.NULL, FIRST_ADDRESS, memory.slot_size, memory.slots])
        result = self._function(name)(store, learner)
        if errors:
            raise errors[0][1]
        return result
