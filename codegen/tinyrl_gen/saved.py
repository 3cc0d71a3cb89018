"""The saved model: model.json, with the inputs and history that go with it. None of it can run code."""

import io
import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter, ValidationError

from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.text import check_file, read_text
from tinyrl_gen.model import Model, device_save
from tinyrl_gen.model.history import BLANK, History, Training
from tinyrl_gen.model.validity import check_history, check_model
from tinyrl_gen.verify.script import Script, input_layout

FORMAT = 1
MODEL, HISTORY, RECORDING = "model.json", "history.json", "recording.npy"
MOST_BYTES = {MODEL: 100_000_000, HISTORY: 10_000_000}
MOST_RECORDED = 128  # steps
MOST_JSON_VALUES = 10_000_000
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
        check_file(path, LARGEST_DUMP)
        try:
            state = device_save.decode(self.model, path.read_bytes())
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
        files = {MODEL: _to_json(self.model), RECORDING: recording.getvalue()}
        return files | ({HISTORY: _to_json(self.history)} if self.history else {})

    @classmethod
    def read(cls, folder: Path) -> "Saved":
        model = read_model(folder)
        has_history = (folder / HISTORY).exists()
        history = _from_json(folder / HISTORY, History, partial(check_history, model)) if has_history else None
        return cls(model, _read_recording(folder / RECORDING, model), history)


def read_model(folder: Path) -> Model:
    if not (folder / MODEL).is_file():
        raise InputError(f"there is no {MODEL} in {folder}: name a folder that tinyrl-gen wrote")
    return _from_json(folder / MODEL, Model, check_model)


def _read_recording(path: Path, model: Model) -> Script:
    try:
        with warnings.catch_warnings(action="ignore"):
            steps = np.lib.format.open_memmap(path, "r")  # so its size is known before it is read
    except Exception as error:  # NumPy raises errors of many types for a damaged header
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 'it is damaged')}: build again") from error
    if steps.dtype != input_layout(model) or steps.ndim != 1 or not 0 < len(steps) <= MOST_RECORDED:
        raise InputError(f"{path} does not hold up to {MOST_RECORDED} steps of this model: build again")
    if steps["order"].any() or steps["argument"].any():
        raise InputError(f"{path} is damaged: build again")
    return np.array(steps)


def _to_json(part: Model | History) -> bytes:
    """A line for each key, so that a diff shows which part changed."""
    content = {"format": FORMAT} | _members(part)
    lines = (f"  {json.dumps(key)}: {json.dumps(value, default=_members)}" for key, value in content.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def _members(part: Any) -> dict[str, Any]:
    """Unlike asdict, it does not copy every weight."""
    return {field.name: getattr(part, field.name) for field in fields(part)}


def _from_json(path: Path, kind: type[T], check: Callable[[T], None]) -> T:
    text = read_text(path, MOST_BYTES[path.name])
    if text.count(",") > MOST_JSON_VALUES:
        raise InputError(f"{path} has too many values: the limit is {MOST_JSON_VALUES:,}")
    try:
        content = json.loads(text)
        if not (isinstance(content, dict) and isinstance(version := content.get("format"), int | float)):
            raise ValueError('it needs a number as its "format"')
        if version != FORMAT:
            raise InputError(f"{path} has format {version}, and this tinyrl-gen reads format {FORMAT}: upgrade it")
        check(found := TypeAdapter(kind).validate_python(content))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    except json.JSONDecodeError as error:
        raise InputError(f"cannot read {path} as JSON: {error}") from error
    except RecursionError as error:
        raise InputError(f"{path} is damaged: it is nested too deeply") from error
    except (ValueError, ArithmeticError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
    return found
