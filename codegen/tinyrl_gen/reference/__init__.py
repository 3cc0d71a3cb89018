"""The arithmetic in numpy: the oracle that the generated C must match bit for bit.

It computes in 64 bits, so a sum that overflows in the C shows up as a mismatch.
"""
