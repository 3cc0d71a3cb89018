"""A temporary folder may be mounted so that nothing in it runs."""

import pytest
from support.models import table
from tinyrl_gen.errors import InputError
from tinyrl_gen.runners import agents
from tinyrl_gen.toolchain.compiler import run_built


def test_a_library_that_cannot_be_loaded_names_the_remedy(monkeypatch):
    monkeypatch.setattr(agents, "shared_library", lambda path, *_: path)
    with pytest.raises(InputError, match="TMPDIR"):
        agents.agent_factory(table())


def test_so_does_a_program_that_may_not_run(tmp_path):
    (tmp_path / "harness").touch()
    with pytest.raises(InputError, match="TMPDIR"):
        run_built(tmp_path / "harness", b"", 1)
