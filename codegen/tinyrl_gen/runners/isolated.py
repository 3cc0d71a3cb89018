"""A script that runs a parity harness through cffi: `isolated.py LIBRARY STEPS OUTPUT_SIZE < inputs > outputs`.

The C may have been edited, so it gets a process of its own in which to crash or hang.
"""

import sys

import cffi

if __name__ == "__main__":
    ffi = cffi.FFI()
    ffi.cdef("void run(const void *in, void *out, unsigned count);")
    library, steps, output_size = sys.argv[1:]
    outputs = ffi.new("char[]", int(output_size))
    getattr(ffi.dlopen(library), "run")(sys.stdin.buffer.read(), outputs, int(steps))  # noqa: B009
    sys.stdout.buffer.write(ffi.buffer(outputs)[:])
