"""The sizes of the largest problem and agent, wherever they come from. docs/reference/limits.md lists them."""

MOST_STATES = 1_000_000
MOST_ACTIONS = 4096
LARGEST_NUMBER = 2**31 - 2  # of a state or an action: a count up to it fits int32_t
MOST_ELEMENTS = 16_384  # of a vector observation
MOST_IMAGE_ELEMENTS = 2**23
MOST_WEIGHTS = 4_000_000
