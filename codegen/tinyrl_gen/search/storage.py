"""The database that holds a search: a file beside the output, or the user's own. No password leaves here."""

import logging
import sqlite3
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import optuna
from optuna.exceptions import ExperimentalWarning, StorageInternalError
from optuna.pruners import SuccessiveHalvingPruner
from optuna.storages import RDBStorage
from sqlalchemy import URL, make_url
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from tinyrl_gen.errors import InputError

HEARTBEAT, GRACE = 2, 15  # seconds between a trial's signs of life, and without one before it counts as lost
FIRST_RUNG = 9  # rounds: a student's distillation, and a little direct search
OPENING_TRIES = 5
PACKAGES = {"psycopg2": "'tinyrl-gen[postgresql]'", "mysqldb": "mysqlclient"}  # of the default drivers


@dataclass(frozen=True)
class Storage:
    url: URL = field(repr=False)
    file: Path | None = None  # if it is ours

    @classmethod
    def local(cls, file: Path) -> "Storage":
        return cls(make_url("sqlite:///search"), file)

    @classmethod
    def shared(cls, given: object) -> "Storage":
        try:
            url = make_url(str(given))
        except (SQLAlchemyError, ValueError):
            raise InputError("--storage must be a database URL, such as postgresql://user@host/name") from None
        if "@" in f"{url.host}{url.database}{url.query}" and url.username:  # the rest of a password would be shown
            raise InputError("--storage has more than one @: write those of a password as %40")
        if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
            raise InputError("processes cannot share a database in memory: give --storage a file or a server")
        return cls(url.set(drivername="postgresql+psycopg2") if url.drivername in ("postgres", "postgresql") else url)

    @contextmanager
    def study(self, name: str) -> Iterator[optuna.Study]:
        """Meanwhile, a failure of the database is one line."""
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(logging.CRITICAL)
        try:
            database = self._opened()
            pruner = SuccessiveHalvingPruner(FIRST_RUNG, reduction_factor=3, bootstrap_count=1)
            try:
                yield optuna.create_study(storage=database, study_name=name, pruner=pruner, load_if_exists=True)
            finally:
                database.remove_session()
                database.engine.dispose()
        except (SQLAlchemyError, StorageInternalError) as error:
            raise self._failure(error) from None
        finally:
            optuna.logging.set_verbosity(verbosity)

    def _opened(self, tries: int = OPENING_TRIES) -> RDBStorage:
        address = self.url.render_as_string(hide_password=False).replace("{", "{{").replace("}", "}}")
        try:
            with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
                return RDBStorage(address, self._engine(), heartbeat_interval=HEARTBEAT, grace_period=GRACE)
        except ImportError:
            package = PACKAGES.get(driver := self.url.get_driver_name(), driver)
            raise InputError(f"--storage needs a package that is missing: pip install {package}") from None
        except (SQLAlchemyError, StorageInternalError, RuntimeError, AssertionError, ValueError) as error:
            is_race = isinstance(error, IntegrityError | AssertionError) or "already exists" in str(error)
            if not (is_race and tries):  # another process may be making the tables
                raise self._failure(error) from None
        time.sleep(1)
        return self._opened(tries - 1)

    def _engine(self) -> dict[str, Any]:
        if self.file:
            return {"creator": self._connection}
        waits = {"sqlite": {"timeout": 60}, "postgresql": {"connect_timeout": 20}}
        return {"pool_pre_ping": True, "connect_args": waits.get(self.url.get_backend_name(), {})}

    def _connection(self) -> sqlite3.Connection:
        connection = sqlite3.connect(str(self.file), timeout=60, check_same_thread=False)
        connection.execute("PRAGMA synchronous = OFF")  # a kill still loses nothing
        return connection

    def _failure(self, error: BaseException) -> InputError:
        while error.__cause__:
            error = error.__cause__
        cause = str(error).strip().partition("\n")[0]
        if self.file:
            return InputError(f"cannot use {self.file} ({cause}): delete it, or choose another --out")
        options = (value for key, values in self.url.normalized_query.items() if "pass" in key for value in values)
        for secret in filter(None, [self.url.password, *options]):
            cause = cause.replace(secret, "***")
        return InputError(f"cannot use the database of --storage: {cause}")
