"""An output folder is whole at every moment."""

import errno
import os
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
import tinyrl_gen
from tinyrl_gen import InputError, folder


def contents(path):
    return {str(file.relative_to(path)): file.read_bytes() for file in path.rglob("*") if file.is_file()}


@pytest.fixture
def versions(six_rooms):
    """Two outputs, with different file names."""
    return [contents(six_rooms(agent).folder) for agent in ("table", "dqn")]


def in_a_child(work):
    """Its exit status, or minus the signal that ended it."""
    if not (child := os.fork()):
        status = 1
        try:
            status = work() or 0
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("is_first", [False, True], ids=["over an old one", "the first"])
def test_a_kill_at_any_step_leaves_the_old_or_the_new_output(versions, is_first, tmp_path):
    (old, new), out, own = versions, tmp_path / "é out", {} if is_first else {"notes/mine.txt": b"kept"}

    def publish_until(step):
        changes = count()

        def hook(event, _):
            if event in ("os.rename", "os.link", "os.remove", "os.mkdir", "ctypes.dlsym") and next(changes) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(hook)
        folder.publish(out, new)

    outcomes = []
    for step in count(0, 11):
        if is_first:
            folder.remove(out)
        else:
            folder.publish(out, old)
            folder.write(out, own)
        status = in_a_child(lambda: publish_until(step))  # noqa: B023
        outcomes.append([{} if is_first else old | own, new | own].index(contents(out)))
        if status != -signal.SIGKILL:
            break
    assert (status, outcomes[0], outcomes[-1], list(tmp_path.iterdir())) == (0, 0, 1, [out])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_full_disk_leaves_the_old_output(versions, tmp_path):
    (old, new), out = versions, tmp_path / "out"
    folder.publish(out, old)

    def publish_with_no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
        with pytest.raises(InputError, match=os.strerror(errno.EFBIG)):
            folder.publish(out, new)

    assert (in_a_child(publish_with_no_room), contents(out), list(tmp_path.iterdir())) == (0, old, [out])


def test_runs_into_one_folder_leave_one_of_them_whole(versions, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: folder.publish(tmp_path / "out", files), versions * 8))
    assert contents(tmp_path / "out") in versions


def test_the_current_folder_stays_the_current_folder(maze_copy, monkeypatch):
    monkeypatch.chdir(maze_copy())
    tinyrl_gen.load(".").emit(name="other")
    assert [path.name for path in Path().glob("*_policy.c")] == ["other_policy.c"]
