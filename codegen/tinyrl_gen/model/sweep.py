"""How a frozen convolution moves over its map."""

from dataclasses import dataclass

from tinyrl_gen.model.network import Window


@dataclass(frozen=True)
class Sweep:
    window: Window  # over the map with its padding
    padding: tuple[int, int, int, int] = (0, 0, 0, 0)  # rows and columns of zeros: top, left, bottom, right
    pool: int = 1  # each square of this side keeps its largest output; places left over are dropped

    @property
    def reads(self) -> tuple[int, int, int]:
        top, left, bottom, right = self.padding
        return self.window.height - top - bottom, self.window.width - left - right, self.window.depth

    @property
    def down(self) -> int:
        return self.window.down // self.pool

    @property
    def across(self) -> int:
        return self.window.across // self.pool

    @property
    def is_plain(self) -> bool:
        """As the learner's convolutions are."""
        return self == Sweep(self.window)


def places(sweep: Sweep | None) -> int:
    """At how many a layer's weights are applied."""
    return sweep.window.down * sweep.window.across if sweep else 1
