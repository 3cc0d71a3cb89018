"""The content of report.json."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from tinyrl_gen.emit.names import identifiers
from tinyrl_gen.errors import CheckError
from tinyrl_gen.fixed import INT16_MAX, to_real
from tinyrl_gen.model import Channel, Deployment, Model, Network, Settings
from tinyrl_gen.model.history import History, Search, Training, Trial
from tinyrl_gen.model.layout import learner_layout
from tinyrl_gen.model.ranges import headroom
from tinyrl_gen.model.score import Returns
from tinyrl_gen.verify.cores import CoreReport

FEWEST_COUNTS = 64  # that an integer conversion should have across its range


@dataclass(frozen=True)
class Coverage:
    """What the parity script exercised."""

    steps: int
    recorded_steps: int
    actions_chosen: int
    actions: int


@dataclass(frozen=True)
class LearnerReport:
    settings: Settings
    state_bytes: dict[str, int]
    trials: dict[str, Trial]


@dataclass
class Report:
    """A stage that did not run leaves its part empty."""

    name: str
    kind: str
    agent: str
    bits: list[int]  # of the weights in each layer of the policy
    discount: float
    observations: list[str]
    frames: int  # how many are stacked, for an image or a stacked vector; else 0
    actions: list[str]
    deployment: Deployment
    headroom_bits: dict[str, float]
    peak_activation_bytes: int  # of one decision, where layers share their buffers
    warnings: list[str]
    learner: LearnerReport | None
    training: Training | None
    returns: Returns | None
    search: Search | None
    coverage: Coverage | None = None
    cores: dict[str, CoreReport] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, model: Model, history: History | None = None) -> "Report":
        layout = learner_layout(model)
        parts = {name: layout[name].itemsize for name in layout.names or () if name.endswith(("weights", "memory"))}
        parts["counters"] = layout.itemsize - sum(parts.values())
        learner = LearnerReport(model.settings, parts, history.trials if history else {})
        return cls(
            model.name,
            model.function.kind,
            model.description,
            [layer.bits for layer in model.frozen.layers] if model.frozen else [16],
            round(model.real_discount, 4),
            identifiers([channel.name for channel in model.channels]),
            model.frames if model.image or model.frame_size else 0,
            list(model.action_names),
            model.deployment,
            headroom(model),
            2 * model.function.activations(kept=False)[0] if isinstance(model.function, Network) else 0,
            list(_warnings(model)),
            learner if model.deployment.learner else None,
            history.training if history else None,
            history.returns if history else None,
            history.search if history else None,
        )

    @property
    def builds(self) -> dict[str, CoreReport]:
        """The cores, each named with its compiler if the user chose that."""
        return {f"{name} by {core.compiler}" if core.compiler else name: core for name, core in self.cores.items()}

    def error(self) -> CheckError:
        return CheckError("\n".join(self.failures), self)

    def passed(self) -> "Report":
        if self.failures:
            raise self.error()
        return self

    def to_json(self) -> str:
        return json.dumps({"format": 1} | asdict(self), indent=2) + "\n"


def _warnings(model: Model) -> Iterator[str]:
    channels = model.channels
    for name, channel in zip(identifiers([channel.name for channel in channels]), channels, strict=True):
        low, high = channel.real_range
        if channel.raw_scale == Channel.raw_scale and high - low < FEWEST_COUNTS * channel.raw_scale:
            yield f"{model.name}_obs_{name} takes thousandths, too coarse for {low:.3g} to {high:.3g}: set raw.scale"
    if model.deployment.learner and to_real(INT16_MAX, model.reward_fraction_bits) < FEWEST_COUNTS / 1000:
        yield f"rewards are too small for {model.name}_reward_from_milli: scale them up, or use another conversion"
    if model.deployment.learner and model.settings.starts_frozen:
        yield "going on from the trained values spoiled them at every step size, so the learner starts frozen"
