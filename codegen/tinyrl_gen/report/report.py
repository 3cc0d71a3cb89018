"""The content of report.json."""

import json
from dataclasses import asdict, dataclass, field

from tinyrl_gen.model import Deployment
from tinyrl_gen.model.score import Returns
from tinyrl_gen.verify.cores import CoreReport


@dataclass(frozen=True)
class Training:
    seed: int
    steps: int
    shipped_at: int
    stopped: str
    saturated: dict[str, float]


@dataclass(frozen=True)
class Coverage:
    """What the parity script exercised."""

    steps: int
    recorded_steps: int
    actions_chosen: int
    actions: int


@dataclass
class Report:
    """A stage that did not run leaves its part empty."""

    name: str
    agent: str
    deployment: Deployment
    headroom_bits: dict[str, float]
    training: Training | None = None
    returns: Returns | None = None
    coverage: Coverage | None = None
    cores: dict[str, CoreReport] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def to_json(self) -> str:
        return json.dumps({"format": 1} | asdict(self), indent=2) + "\n"
