import os
import shutil
from functools import cache

import pytest
import tinyrl_gen
from hypothesis import HealthCheck, settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("quick", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"a skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def six_rooms(tmp_path_factory):
    """Builds each agent once."""
    return cache(lambda agent: tinyrl_gen.maze(agent=agent, out=tmp_path_factory.mktemp("built") / "maze"))


@pytest.fixture(params=["table", "dqn"])
def built_maze(request, six_rooms):
    return six_rooms(request.param)


@pytest.fixture
def maze_copy(six_rooms, tmp_path):
    """A copy of a built folder, to change."""
    return lambda agent="table": shutil.copytree(six_rooms(agent).folder, tmp_path / "maze")
