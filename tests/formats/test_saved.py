"""A saved model opens however it was checked out, and a damaged or oversized one gets one line."""

import json
import os
import shutil

import numpy as np
import pytest
import tinyrl_gen
from support import ROOT
from tinyrl_gen import InputError


@pytest.fixture
def copy(tmp_path):
    return lambda kind="table": shutil.copytree(ROOT / "tests/fixtures/format-1" / kind, tmp_path / kind)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_way_its_json_is_saved_changes_nothing(copy, encoding):
    before = tinyrl_gen.load(folder := copy()).saved
    for path in folder.glob("*.json"):
        path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert tinyrl_gen.load(folder).saved.files() == before.files()


@pytest.mark.parametrize(
    ("file", "keys", "value", "cause"),
    [
        ("table/model.json", ["format"], "1", "needs a number"),
        ("table/model.json", ["observation", "count"], 10**9, "1 to 1,000,000 states"),
        ("table/model.json", ["actions", "first"], 2**31, "fit in 32 bits"),
        ("table/model.json", ["function", "rows"], 10**9, "the limit is 4,000,000"),
        ("table/model.json", ["settings", "sync_every"], 10**30, "count of steps"),
        ("table/model.json", ["settings", "capacity"], 10**9, "count of steps"),
        ("actor/model.json", ["observation", "channels", 0, "raw_scale"], 0, "observation's format"),
        ("table/history.json", ["paths"], [[0, 9]], "a path leaves"),
        ("table/history.json", ["maze", "width"], 0, "not the model's"),
        ("table/history.json", ["maze", "goals"], [9], "outside its maze"),
        ("table/history.json", ["maze", "exits"], "2c##7c#3f", "outside its maze"),
    ],
)
def test_a_value_out_of_range_is_refused(copy, file, keys, value, cause):
    kind, name = file.split("/")
    inner = content = json.loads((path := copy(kind) / name).read_text())
    for key in keys[:-1]:
        inner = inner[key]
    inner[keys[-1]] = value
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=f"{name} is damaged: .*{cause}"):
        tinyrl_gen.load(path.parent)


@pytest.mark.parametrize(("mark", "count", "cause"), [("[", 10**5, "nested too deeply"), (",", 10**7 + 1, "too many")])
def test_json_past_a_limit_is_refused(copy, mark, count, cause):
    (path := copy() / "model.json").write_text(mark * count)
    with pytest.raises(InputError, match=cause):
        tinyrl_gen.load(path.parent)


@pytest.mark.parametrize("name", ["model.json", "history.json", "save.bin"])
def test_a_huge_file_is_not_read(copy, name):
    os.truncate((folder := copy()) / name, 10**9)
    with pytest.raises(InputError, match=f"{name} has 1,000,000,000 bytes"):
        tinyrl_gen.load(folder, folder / "save.bin")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path, steps: np.save(path, np.tile(steps, 17)),
        lambda path, steps: np.save(path, steps[None]),
        lambda path, steps: np.save(path, np.frombuffer(b"\x09" + steps.tobytes()[1:], steps.dtype)),
        lambda path, steps: np.save(path, np.frombuffer(bytes(7) + b"\x09" + steps.tobytes()[8:], steps.dtype)),
        lambda path, _: path.write_bytes(path.read_bytes().replace(b"}", b" ", 1)),
        lambda path, _: path.write_bytes(path.read_bytes()[:-1]),
    ],
    ids=["too long", "two axes", "an order", "an argument", "header", "cut"],
)
def test_a_damaged_recording_is_refused(copy, damage):
    damage(path := copy() / "recording.npy", np.load(path))
    with pytest.raises(InputError, match=r"recording\.npy.*build again"):
        tinyrl_gen.load(path.parent)
