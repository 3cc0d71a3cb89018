"""The six rooms, against values worked out by hand."""

import re

import pytest
from support import GENERATED
from support.c import run_main
from tinyrl_gen.emit import shipped_file_names
from tinyrl_gen.emit.library import build_file_names
from tinyrl_gen.model import Table

EXACT = {
    0: {4: 4},
    1: {3: 3.2, 5: 5},
    2: {3: 3.2},
    3: {1: 4, 2: 2.56, 4: 4},
    4: {0: 3.2, 3: 3.2, 5: 5},
    5: {1: 4, 4: 4, 5: 5},
}


def test_the_policy_takes_shortest_paths_and_knows_their_values(built_maze):
    model = built_maze.saved.model
    p, tolerance = model.name, 0.05 if isinstance(model.function, Table) else 0.25
    for room, doors in EXACT.items():
        action, *values = run_main(
            model,
            f"""
            {p}_value_t values[6];
            {p}_policy_values({room}, values);
            show({p}_policy({room}));
            for (int i = 0; i < 6; i++) show(values[i] / (double)(1 << {p.upper()}_VALUE_FRACTION_BITS));
            """,
            flags=[],
        )
        assert doors[action] == max(doors.values())
        assert {to: values[to] for to in doors} == pytest.approx(doors, abs=tolerance)


@pytest.mark.field_fault("defaults solved the task for some seeds only")
def test_the_learner_finds_the_way_from_nothing_for_every_seed(built_maze):
    model = built_maze.saved.model
    p, steps = model.name, 2000 if isinstance(model.function, Table) else 20_000
    solved = run_main(
        model,
        f"""
        for (uint32_t seed = 0; seed < 100; seed++) {{
            uint32_t restarts = seed;
            {p}_state_t room = 0;
            {p}_init_blank(&learner, seed);
            for (int step = 0; step < {steps}; step++) {{
                const {p}_action_t to = {p}_act(&learner, room);
                {p}_learn(&learner, room, to, to == 5 ? {p.upper()}_REWARD(1) : 0, to,
                          to == 5 ? {p.upper()}_TRUNCATED : {p.upper()}_RUNNING);
                restarts = restarts * 69069u + 1u;
                room = to == 5 ? (restarts >> 16) % 6 : to;
            }}
            #define GO(room) {p}_greedy(&learner, room)
            show(GO(1) == 5 && GO(4) == 5 && GO(5) == 5 && GO(3) != 2);
        }}
        """,
        flags=[],
    )
    assert solved == [1] * 100


def test_the_committed_folders_are_current(built_maze):
    """`make run` writes them again."""
    model = built_maze.saved.model
    for name in [*shipped_file_names(model), *build_file_names(model), "model.json", "recording.npy"]:
        assert (built_maze.folder / name).read_bytes() == (GENERATED / model.name / name).read_bytes(), name


def test_the_committed_readmes_are_current_but_for_what_depends_on_the_compiler(built_maze):
    def portable(folder):
        text = re.sub(r"(?s)\nLinked .*?\n## ", "", (folder / "README.md").read_text(encoding="utf-8"))
        return text.replace(" --agent table", "")

    assert portable(built_maze.folder) == portable(GENERATED / built_maze.saved.model.name)
