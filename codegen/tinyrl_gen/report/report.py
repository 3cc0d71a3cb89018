"""The content of report.json."""

import json
from dataclasses import asdict, dataclass, field

from tinyrl_gen.emit.names import identifiers
from tinyrl_gen.model import Deployment, Model, Settings, Vector
from tinyrl_gen.model.history import History, Training, Trial
from tinyrl_gen.model.layout import learner_layout
from tinyrl_gen.model.ranges import headroom
from tinyrl_gen.model.score import Returns
from tinyrl_gen.verify.cores import CoreReport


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
    discount: float
    observations: list[str]
    actions: list[str]
    deployment: Deployment
    headroom_bits: dict[str, float]
    learner: LearnerReport | None
    training: Training | None
    returns: Returns | None
    coverage: Coverage | None = None
    cores: dict[str, CoreReport] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, model: Model, history: History | None = None) -> "Report":
        layout = learner_layout(model)
        parts = {name: layout[name].itemsize for name in layout.names or () if name.endswith(("weights", "memory"))}
        parts["counters"] = layout.itemsize - sum(parts.values())
        channels = model.observation.channels if isinstance(model.observation, Vector) else ()
        return cls(
            model.name,
            model.function.kind,
            model.description,
            round(model.real_discount, 4),
            identifiers([channel.name for channel in channels]),
            list(model.action_names),
            model.deployment,
            headroom(model),
            LearnerReport(model.settings, parts, history.trials if history else {})
            if model.deployment.learner
            else None,
            history.training if history else None,
            history.returns if history else None,
        )

    def to_json(self) -> str:
        return json.dumps({"format": 1} | asdict(self), indent=2) + "\n"
