"""One search, shared by processes that have nothing in common but a PostgreSQL server."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import optuna
import pytest
from optuna.trial import TrialState
from support.builds import refusal
from support.searches import diagonal, start_fit, wait_for

pytestmark = pytest.mark.heavy

SECRET = "hunter2"
PASSWORD, QUOTED = f"{SECRET}@%/{{x}}", f"{SECRET}%40%25%2F%7Bx%7D"


@pytest.fixture(scope="module")
def server():
    """Its address, and what dumps its data. It refuses to run as root."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    assert programs, "apt install postgresql"
    user = "nobody" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)

        def run(program, *arguments):
            command = [programs[-1].with_name(program), *arguments]
            return subprocess.run(command, cwd=folder, user=user, check=True, capture_output=True, text=True).stdout

        run("initdb", "-D", "data", "-U", "fit", "--pwfile", "password", "-A", "scram-sha-256", "--no-sync")
        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", settings)
        url = f"postgresql://fit:{QUOTED}@127.0.0.1:{port}/postgres"
        yield url, lambda: run("pg_dump", url)
        run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def test_a_wrong_password_is_not_printed(server, tmp_path):
    url = server[0].replace(QUOTED, SECRET)
    line = refusal("fit", diagonal(tmp_path), "--min-return", 18, "--storage", url)
    assert "password authentication failed" in line
    assert SECRET not in line


def test_killing_one_of_two_loses_only_its_trial(server, tmp_path):
    url, dump = server

    def start(machine, *options):
        problem = diagonal(tmp_path / machine).name
        return start_fit(problem, "--min-return", 18, "--storage", url, *options, cwd=tmp_path / machine)

    def trials(*states):
        return study.get_trials(states=states)

    def stopped_within_a_trial():
        os.killpg(doomed.pid, signal.SIGSTOP)
        if sum("teaches" in trial.user_attrs for trial in trials(TrialState.RUNNING)) == 2:
            return True
        return os.killpg(doomed.pid, signal.SIGCONT)

    with ExitStack() as running:
        doomed, survivor = (running.enter_context(start(machine)) for machine in "ab")
        for process in (doomed, survivor):
            running.callback(kill, process)
        printed = [process.stdout.readline() for process in (doomed, survivor)]
        assert all(" trials, " in line for line in printed), printed
        storage = optuna.storages.RDBStorage(url.replace(":", "+psycopg2:", 1))
        (name,) = optuna.get_all_study_names(storage)
        study = optuna.load_study(study_name=name, storage=storage)

        wait_for(lambda: trials(TrialState.COMPLETE), survivor)
        wait_for(stopped_within_a_trial, survivor)
        kill(doomed)
        ended, begun = trials(TrialState.COMPLETE, TrialState.PRUNED), len(study.trials)
        wait_for(lambda: trials(TrialState.FAIL) and len(study.trials) > begun, survivor)
        assert len(trials(TrialState.FAIL)) == 1
        assert all(trial == study.trials[trial.number] for trial in ended)

        os.killpg(survivor.pid, signal.SIGINT)
        printed += [process.communicate()[0] for process in (doomed, survivor)]
        assert survivor.returncode == 130
        assert printed[-1].endswith("Error: interrupted; the same command goes on with the search\n")

    latecomer = start("c", "--time", 0.001)
    printed.append(latecomer.communicate()[0])
    assert latecomer.returncode == 0, printed[-1]
    assert (tmp_path / "c/generated/diagonal/diagonal_policy.c").is_file()
    stored = [path.read_bytes().decode("latin-1") for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(SECRET in text for text in [*printed, *stored, dump()])
