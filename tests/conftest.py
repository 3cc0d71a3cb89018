import os
import shutil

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


@pytest.fixture(scope="session", params=["table", "dqn"])
def built_maze(request, tmp_path_factory):
    return tinyrl_gen.build("maze", agent=request.param, out=tmp_path_factory.mktemp("built") / "maze")


@pytest.fixture
def maze_copy(tmp_path):
    """A copy of a committed folder, to change."""
    from support import GENERATED

    return lambda name="maze": shutil.copytree(GENERATED / name, tmp_path / name)
