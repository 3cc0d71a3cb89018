"""Runs Optuna's loop in a process on each core, until the time is up. They share nothing but the database."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.queues import SimpleQueue

from optuna.exceptions import UpdateFinishedTrialError

from tinyrl_gen.errors import CheckError, InputError
from tinyrl_gen.search.ledger import Ledger
from tinyrl_gen.search.storage import Storage
from tinyrl_gen.search.task import Task
from tinyrl_gen.search.trials import reason_to_stop, run_trial

POLL, LAST_WORDS = 0.5, 2.0  # seconds
TIME_UP = "the time was up"


def search(task: Task, storage: Storage, name: str, deadline: float, watch: Callable[[Ledger], None]) -> str:
    """Returns why it stopped. The workers are forked, so each has its own copy of any simulator."""
    with storage.study(name) as study:  # no connection may be open across a fork
        if (reason := reason_to_stop(Ledger.of(task, study))) or time.monotonic() > deadline:
            return reason or TIME_UP
    context = multiprocessing.get_context("fork")
    errors: SimpleQueue[Exception] = context.SimpleQueue()
    job = task, storage, name, deadline - time.monotonic(), errors
    workers = [context.Process(target=_work, args=job) for _ in range(cores())]
    try:
        for worker in workers:
            worker.start()
        with storage.study(name) as study:
            while (left := deadline - time.monotonic()) > 0:
                alive = [worker.sentinel for worker in workers if worker.is_alive()]
                if not errors.empty():
                    raise errors.get()
                watch(ledger := Ledger.of(task, study))
                if (reason := reason_to_stop(ledger)) or not alive:
                    return reason or "its processes were killed"
                wait(alive, min(left, POLL))
        return TIME_UP
    finally:
        started = [worker for worker in workers if worker.pid]
        for worker in started:
            worker.terminate()
        for worker in started:
            worker.join(LAST_WORDS)
            worker.kill()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _work(task: Task, storage: Storage, name: str, seconds: float, errors: "SimpleQueue[Exception]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.excepthook = lambda _: None  # if the heartbeat loses the database, so will the trial, and say so
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    try:
        with suppress(KeyboardInterrupt), storage.study(name) as study:
            while not reason_to_stop(Ledger.of(task, study)):
                with suppress(UpdateFinishedTrialError):  # it stalled for so long that the others gave it up
                    study.optimize(partial(run_trial, task, seconds), n_trials=1)
    except (InputError, CheckError) as error:
        errors.put(type(error)(str(error)))
    except Exception as error:
        if isinstance(error.__context__, KeyboardInterrupt):  # Optuna trips over one that comes as it ends a trial
            return
        errors.put(RuntimeError(f"a trial failed: {type(error).__name__}"))
        raise
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
