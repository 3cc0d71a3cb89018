"""The saved model: model.json, with the inputs and history that go with it. None of it can run code."""

import io
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter, ValidationError

from tinyrl_gen.errors import InputError
from tinyrl_gen.model import Model, device_save
from tinyrl_gen.model.history import BLANK, History, Training
from tinyrl_gen.model.validity import check_model
from tinyrl_gen.verify.script import Script, input_layout

FORMAT = 1
MODEL, HISTORY, RECORDING = "model.json", "history.json", "recording.npy"
LARGEST_DUMP = 2**28  # bytes of a device's memory that are searched for a save

T = TypeVar("T")


@dataclass(frozen=True)
class Saved:
    model: Model
    recording: Script
    history: History | None

    @property
    def is_blank(self) -> bool:
        return bool(self.history and self.history.training == BLANK)

    def made_by(self, command: str) -> "Saved":
        history = self.history and replace(self.history, commands=(*self.history.commands, command))
        return replace(self, history=history)

    def with_device_save(self, path: Path) -> "Saved":
        """The history keeps what names the problem, and drops what was measured of other weights."""
        try:
            with path.open("rb") as file:
                state = device_save.decode(self.model, file.read(LARGEST_DUMP))
            model = replace(self.model, weights=tuple(state["weights"].tolist()), narrowed=None)
            check_model(model)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot use the save {path}: {getattr(error, 'strerror', error)}") from error
        training = Training(0, "its values are from a device's save")
        history = self.history and replace(
            self.history, training=training, returns=None, trials={}, curve=(), search=None
        )
        return replace(self, model=model, history=history)

    def files(self) -> dict[str, bytes]:
        recording = io.BytesIO()
        np.save(recording, self.recording, allow_pickle=False)
        files = {MODEL: _to_json(asdict(self.model)), RECORDING: recording.getvalue()}
        return files | ({HISTORY: _to_json(asdict(self.history))} if self.history else {})

    @classmethod
    def read(cls, folder: Path) -> "Saved":
        model = read_model(folder)
        history = _from_json(folder / HISTORY, History) if (folder / HISTORY).exists() else None
        try:
            recording = np.load(folder / RECORDING, allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"cannot read {folder / RECORDING}: {error}") from error
        if recording.dtype != input_layout(model) or not recording.size:
            raise InputError(f"{folder / RECORDING} was recorded for another model: build again")
        return cls(model, recording, history)


def read_model(folder: Path) -> Model:
    if not (folder / MODEL).is_file():
        raise InputError(f"there is no {MODEL} in {folder}: name a folder that tinyrl-gen wrote")
    model = _from_json(folder / MODEL, Model)
    try:
        check_model(model)
    except ValueError as error:
        raise InputError(f"{folder / MODEL} is damaged: {error}") from error
    return model


def _to_json(content: dict[str, Any]) -> bytes:
    """A line for each key, so that a diff shows which part changed."""
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in ({"format": FORMAT} | content).items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def _from_json(path: Path, kind: type[T]) -> T:
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format") if isinstance(content, dict) else None
        if version != FORMAT:
            raise InputError(f"{path} has format {version}, and this tinyrl-gen reads format {FORMAT}: upgrade it")
        return TypeAdapter(kind).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
