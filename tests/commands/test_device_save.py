"""--save: what a device learned, back at the desk."""

import json
import re

import pytest
import tinyrl_gen
from click.testing import CliRunner
from support.models import network, table
from support.store import Firmware, NorFlash
from tinyrl_gen.cli import main
from tinyrl_gen.model import device_save
from tinyrl_gen.reference.learner import Learner
from tinyrl_gen.saved import Saved
from tinyrl_gen.verify.script import extremes


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def firmware(six_rooms, tmp_path_factory):
    return Firmware(six_rooms("table").saved.model, tmp_path_factory.mktemp("firmware"))


def homebody(model, reward=8000):
    """A learner that has come to prefer every door but those that lead outside."""
    learner = Learner(model, 1, trained=True)
    for room, door in [(1, 3), (4, 3), (5, 1)] * 8:
        learner.learn(room, door, model.reward_from_milli.multiplier * reward >> model.reward_from_milli.shift, door, 1)
    return learner.state


def test_eval_plot_and_emit_use_what_the_device_learned(firmware, maze_copy, tmp_path):
    folder, state, save = maze_copy(), homebody(firmware.model), tmp_path / "save.bin"
    save.write_bytes(firmware.save(state.tobytes()))
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}

    def mean_return(*arguments):
        return json.loads(run("eval", *arguments, "--episodes", 5, "--json").stdout)["returns"]["agent"]["mean"]

    assert mean_return(folder, "--save", save) == 0 < mean_return(folder)
    assert run("plot", folder, "--save", save).stdout == f"{folder / 'device_policy.png'}\n"
    assert (folder / "device_policy.png").read_bytes() != before[folder / "policy.png"]
    assert "--out" in run("emit", folder, "--save", save).stderr
    assert run("emit", folder, "--save", save, "--out", tmp_path / "field").exit_code == 0
    assert tinyrl_gen.load(tmp_path / "field").saved.model.weights == tuple(state["weights"])
    assert mean_return(tmp_path / "field") == 0
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("saves", [1, 3, 5])
@pytest.mark.parametrize("cut", [False, True], ids=["whole", "last save cut"])
def test_a_dump_of_the_flash_gives_its_newest_whole_slot(firmware, six_rooms, saves, cut, tmp_path):
    memory = NorFlash(3, 256)
    states = [homebody(firmware.model, 6000 + 100 * number) for number in range(saves + 1)]
    for state in states[:-1]:
        assert firmware.store_save(memory, state.tobytes())
    if cut:
        memory.power = memory.slot_size + firmware.save_size + 2
        assert not firmware.store_save(memory, states[-1].tobytes())
    program = b"code" + device_save.header(firmware.model) + bytes(301)  # the firmware holds the header too
    for dump in (memory.cells, program + memory.cells + b"\xff" * 1000):
        (tmp_path / "dump.bin").write_bytes(dump)
        model = tinyrl_gen.load(six_rooms("table").folder, tmp_path / "dump.bin").saved.model
        assert model.weights == tuple(states[-2]["weights"])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda saved: saved[:20] + bytes([saved[20] ^ 1]) + saved[21:], "its checksum is wrong"),
        (lambda saved: saved[:-1], r"it has \d+ bytes, and a whole save has"),
        (lambda saved: b"\xff" * 64 + saved[:4] + b"\4\3\2\1" + saved[8:], "its layout is 0x01020304, and that of"),
        (lambda saved: b"TRL\x09" + saved[4:], "it has format 9"),
        (lambda saved: saved.hex().encode(), "give the raw bytes"),
        (lambda saved: b"\xff" * len(saved), "it holds no save"),
        (lambda _: b"", "it holds no save"),
    ],
)
def test_a_bad_save_gives_one_line_and_status_2(damage, cause, firmware, six_rooms, tmp_path):
    (tmp_path / "save.bin").write_bytes(damage(firmware.save(homebody(firmware.model).tobytes())))
    for command in (["eval"], ["plot"], ["emit", "--out", tmp_path / "out"]):
        result = run(*command, six_rooms("table").folder, "--save", tmp_path / "save.bin")
        assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
        assert re.search(cause, result.stderr)


def test_a_missing_save_is_named(six_rooms, tmp_path):
    result = run("eval", six_rooms("table").folder, "--save", tmp_path / "absent.bin")
    assert (result.exit_code, "absent.bin: No such file" in result.stderr) == (2, True)


@pytest.mark.parametrize("model", [table(), network((64, 2, 2))], ids=["table", "dqn"])
def test_a_save_with_weights_that_no_learner_reaches_is_refused(model, tmp_path):
    state = Learner(model, 1, trained=True).state
    state["weights"][0] = -(2**15)
    (tmp_path / "save.bin").write_bytes(device_save.encode(model, state))
    with pytest.raises(tinyrl_gen.InputError, match="out of range"):
        Saved(model, extremes(model, 1), None).with_device_save(tmp_path / "save.bin")
