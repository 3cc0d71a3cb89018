"""The fixed-point formats that every model shares."""

import math

INT16_MAX = 2**15 - 1
INT32_MAX = 2**31 - 1

DISCOUNT_BITS = 14
LONGEST_DISCOUNT = 1 - 2**-DISCOUNT_BITS  # short of 1
PROBABILITY_BITS = 16
MASTER_BITS = 14  # what a master weight holds below the last place of its 16-bit weight

# Observations and hidden activations are Q3.10. An observation's usual range becomes -1 to 1.
ACTIVATION_BITS = 10
ACTIVATION_ONE = 1 << ACTIVATION_BITS
ACTIVATION_LIMIT = 8 * ACTIVATION_ONE - 1

# For bins and tiles, an observation's range becomes -BINNED_LIMIT to BINNED_LIMIT.
BINNED_LIMIT = 2**14 - 1
TILING_BITS = 3
TILINGS = 1 << TILING_BITS

# A frozen network's tanh goes from Q11 to Q14 by a table, and saturates at 5.
TANH_INPUT_BITS, TANH_STEP_BITS = 11, 7
TANH_LIMIT = (5 << TANH_INPUT_BITS) - 1
TANH_ONE = 2**14
TANH_TABLE = tuple(round(TANH_ONE * math.tanh(step / 16)) for step in range(5 * 16 + 1))
ACTION_ONE = TANH_ONE  # a continuous action's range becomes -1 to 1

# A network counts value in its own unit, in which its usual values stay within 8.
OUTPUT_BITS = 16
DELTA_BITS = 12
ERROR_LIMIT = 8 << OUTPUT_BITS
STEP_LIMIT = 2**30  # of a shared weight's gradient on the device

# Adamax
GRADIENT_LIMIT = 2**27 - 1
PEAK_BITS = 12  # the peak gradient is normalised to this width, and never falls below it

# A 32-bit linear congruential generator; the multiplier is from Steele and Vigna's tables.
RANDOM_MULTIPLIER = 0x915F77F5


def to_fixed(real: float, fraction_bits: int) -> int:
    return round(real * 2.0**fraction_bits)


def to_real(code: int, fraction_bits: int) -> float:
    return code * 2.0**-fraction_bits


def integer_type(low: int, high: int) -> str:
    """The narrowest integer type that holds the range, as numpy names it."""
    for bits in (8, 16, 32):
        if low >= 0 and high < 2**bits:
            return f"uint{bits}"
        if -(2 ** (bits - 1)) <= low and high < 2 ** (bits - 1):
            return f"int{bits}"
    raise ValueError(f"{low} to {high} does not fit in 32 bits")
