from functools import cache

import pytest
import tinyrl_gen
from tinyrl_gen.envs.catalog import open_problem
from tinyrl_gen.options import Options
from tinyrl_gen.train.trainers import trainer_for


@pytest.fixture
def problem_file(tmp_path):
    def write(text):
        path = tmp_path / "task.toml"
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def trained():
    """The model that `build` would emit, without the time that its checks and plots take."""

    def train(given, **options):
        problem = open_problem(given)
        trainer = trainer_for(problem, Options.parse({"name": "task"} | options).over(problem.options))
        trainer.run(lambda *_: None)
        return trainer.model()

    return train


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """Builds each example once."""
    return cache(lambda name: tinyrl_gen.build(name, out=tmp_path_factory.mktemp("built") / name))
