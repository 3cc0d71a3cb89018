"""The problem file: TOML, checked key by key."""

import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from tinyrl_gen import options as option
from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.log_header import Columns
from tinyrl_gen.formats.text import read_text
from tinyrl_gen.limits import MOST_ACTIONS, MOST_ELEMENTS, MOST_STATES
from tinyrl_gen.options import Options
from tinyrl_gen.schema import Schema

MOST_BYTES = 1_000_000
MOST_BINS = 4096
HUGE = 1e30  # leaves room to calculate in single precision


def _pair(given: Any) -> Any:
    if not (isinstance(given, list) and len(given) == 2):
        raise ValueError("expected [low, high]")
    return given


ANY_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
Range = Annotated[tuple[float, float], BeforeValidator(_pair)]
Names = tuple[str, ...]
Reference = Annotated[str, Field(min_length=1)]


class Environment(Schema):
    python: Reference | None = None
    gymnasium: Reference | None = None
    log: Reference | None = None
    maze: Reference | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    rule: Reference | None = None
    episode_limit: option.Count | None = None
    columns: Columns = Columns()
    goal: option.Goals | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        belongs_to = {"python": "args rule episode_limit", "gymnasium": "args rule episode_limit"}
        belongs_to |= {"log": "columns", "maze": "goal"}
        sources = self.model_fields_set & set(belongs_to)
        if len(sources) != 1:
            raise ValueError("it needs exactly one of python, gymnasium, log and maze")
        (source,) = sources
        if stray := self.model_fields_set - {source, *belongs_to[source].split()}:
            raise ValueError(f"{min(stray)} does not go with {source}")
        return self


class Raw(Schema):
    scale: float | None = None
    offset: float = 0.0

    @model_validator(mode="after")
    def _counts(self) -> Self:
        if self.scale == 0:
            raise ValueError("its scale cannot be 0")
        if max(abs(self.scale or 0), abs(self.offset)) >= HUGE:
            raise ValueError(f"its scale and offset must be smaller than {HUGE:g}")
        return self


class Ranged(Schema):
    range: Range | None = None

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.range and not self.range[0] < self.range[1]:
            raise ValueError(f"its range must be [low, high] with low below high, not {list(self.range)}")
        if self.range and max(map(abs, self.range)) >= HUGE:
            raise ValueError(f"the ends of its range must be smaller than {HUGE:g}")
        return self


class Observation(Ranged):
    name: str = ""
    unit: str = ""
    raw: Raw = Raw()
    bins: Annotated[int, Field(ge=1, le=MOST_BINS)] | None = None
    edges: Annotated[tuple[float, ...], Field(max_length=MOST_BINS)] = ()
    states: Annotated[int, Field(ge=1, le=MOST_STATES)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bins_may_be_edges(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("bins"), list) and "edges" not in given:
            return {"edges" if key == "bins" else key: value for key, value in given.items()}
        return given

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for one, other in (("bins", "edges"), ("states", "range"), ("states", "edges")):
            if getattr(self, one) and getattr(self, other):
                raise ValueError(f"give {one} or {other}, not both")
        low, high = self.range or (-HUGE, HUGE)
        if list(self.edges) != sorted(set(self.edges)) or not all(low <= edge <= high for edge in self.edges):
            raise ValueError("its edges must rise, and lie within its range")
        return self


class Actions(Schema):
    names: Annotated[Names, Field(max_length=MOST_ACTIONS)] = ()
    masked: bool = False


class Agent(Schema):
    kind: Annotated[option.Kind, ANY_CASE] | None = None
    hidden: option.Widths | None = None
    convolutions: option.Convolutions | None = None
    discount: option.Discount | None = None


class Frames(Schema):
    count: option.Frames | None = None
    crop: option.Crop | None = None
    grey: bool | None = None
    downscale: option.Downscale | None = None


class Training(Schema):
    seed: int | None = None
    steps: option.Steps | None = None
    batch: option.Batch | None = None
    update_every: option.Count | None = None
    min_return: float | None = None
    episodes: option.Count | None = None


class Device(Schema):
    target: Annotated[option.TargetName, ANY_CASE] | None = None
    optimize: Annotated[option.Goal, ANY_CASE] | None = None
    bits: Annotated[option.Bits, ANY_CASE] | None = None
    learner: bool | None = None
    flash: option.Bytes | None = None
    ram: option.Bytes | None = None


SECTIONS: dict[str, type[Schema]] = {
    "environment": Environment,
    "actions": Actions,
    "frames": Frames,
    "agent": Agent,
    "training": Training,
    "device": Device,
}


class ProblemFile(Schema):
    name: option.Name | None = None
    environment: Environment | None = None
    observations: Annotated[tuple[Observation, ...], Field(max_length=MOST_ELEMENTS)] = ()
    actions: Actions = Actions()
    reward: Ranged = Ranged()
    frames: Frames = Frames()
    agent: Agent = Agent()
    training: Training = Training()
    device: Device = Device()

    @model_validator(mode="before")
    @classmethod
    def _has_keys_in_place(cls, given: Any) -> Any:
        if isinstance(given.get("observations"), dict):
            raise ValueError("observations is a list: write [[observations]] above each")
        tables = {"": (cls, given)} | {f"{name}.": (schema, given.get(name)) for name, schema in SECTIONS.items()}
        for prefix, (schema, table) in tables.items():
            for key in table if isinstance(table, dict) else ():
                home = next((name for name, other in SECTIONS.items() if key in other.model_fields), None)
                if home and key not in schema.model_fields:
                    raise ValueError(f"unknown key '{prefix}{key}': it belongs in [{home}]")
        return given

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for key, names in (
            ("actions.names", self.actions.names),
            ("observations", [o.name for o in self.observations]),
        ):
            if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
                raise ValueError(f"{key} has the name {repeated[0]!r} twice")
        needed: dict[str, object] = {"actions.names": self.actions.names, "reward.range": self.reward.range}
        needed |= {f"observations[{i}].range": o.range or o.states for i, o in enumerate(self.observations)}
        if not self.environment and (missing := [key for key, value in needed.items() if not value]):
            raise ValueError(f"with no [environment], it needs {missing[0]}")
        return self

    @property
    def options(self) -> Options:
        given = {**dict(self.frames), **dict(self.agent), **dict(self.training), **dict(self.device), "name": self.name}
        if self.agent.kind not in (None, "dqn"):  # as a network ignores bins, so that `kind` alone switches agents
            del given["hidden"]
        renamed = {"kind": "agent", "count": "frames"}
        return Options.parse({renamed.get(key, key): value for key, value in given.items()})


def read_problem_file(path: Path) -> ProblemFile:
    text = read_text(path, MOST_BYTES).replace("\N{NO-BREAK SPACE}", " ")  # as pasted from a web page
    try:
        return ProblemFile.parse(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = ": " + text.split("\n")[int(place[1]) - 1].strip()[:80] if place else ""
        raise InputError(f"{path} is not TOML: {error}{line}") from error
    except RecursionError as error:
        raise InputError(f"{path} nests lists or tables too deeply: check its brackets") from error
    except (InputError, ValueError) as error:  # Python refuses an integer of thousands of digits
        raise InputError(f"{path}: {error}") from error
