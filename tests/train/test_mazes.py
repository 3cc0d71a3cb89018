"""From a maze file to C that takes shortest paths, as breadth-first search finds them."""

from dataclasses import replace

import pytest
import tinyrl_gen
from support import needs_arm
from support.builds import SAMPLES, build, refusal, written
from support.files import carved, distances, grid_text, map_text, micromouse_text, scattered, serpentine, wrong_moves
from tinyrl_gen.report.plots.mazes import maze_policy

CENTRE = [(15, 15), (15, 16), (16, 15), (16, 16)]
CONTEST = carved(32, seed=1, loops=40)
CONTEST_TEXT = micromouse_text(CONTEST, 32, {(31, 0): "S"} | dict.fromkeys(CENTRE, "G"))


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    return build("maze", written(tmp_path_factory.mktemp("mazes") / "contest.txt", CONTEST_TEXT))


def test_a_micromouse_maze_gives_a_shortest_path_from_every_cell(contest):
    assert wrong_moves(CONTEST, 32, CENTRE, contest.policy()) == []
    assert contest.report["returns"]["agent"]["mean"] == -distances(CONTEST, CENTRE)[31, 0]


def test_the_picture_follows_the_policy(contest):
    saved = tinyrl_gen.load(contest.folder).saved

    def legend(model):
        return [text.get_text() for text in maze_policy(model, saved.history.maze).legends[0].texts]

    blank = replace(saved.model, weights=saved.model.with_masks_marked((0,) * saved.model.function.size))
    assert legend(saved.model) == [f"Route: {distances(CONTEST, CENTRE)[31, 0]} moves", "Start", "Goal"]
    assert legend(blank) == ["Start", "Goal", "Does not arrive"]


@needs_arm
def test_a_policy_for_32_by_32_cells_fits_400_bytes(contest):
    assert contest.report["cores"]["cortex-m0plus"]["linked"]["policy"]["flash"] <= 400


@pytest.mark.heavy
def test_a_map_gives_a_shortest_path_to_the_nearer_goal(tmp_path):
    maze, goals = scattered(32, seed=2), [(0, 0), (0, 31)]
    assert len(distances(maze, goals)) < len(maze)  # some cells are walled in
    built = build("maze", written(tmp_path / "field.map", map_text(maze, 32)), "--goal", "0,0", "--goal", "0,31")
    assert wrong_moves(maze, 32, goals, built.policy()) == []


# At 256, the path has more moves than a 16-bit value has negative numbers.
@pytest.mark.parametrize("side", [32, pytest.param(256, marks=pytest.mark.heavy)])
def test_one_path_through_every_cell_is_followed_to_its_end(tmp_path, side):
    maze, goal = serpentine(side), (0, side - 1)
    path = written(tmp_path / "long.txt", micromouse_text(maze, side, {(0, 0): "S", goal: "G"}))
    assert distances(maze, [goal])[0, 0] > 1000
    assert wrong_moves(maze, side, [goal], build("maze", path, "--no-learner").policy()) == []


def test_crlf_blank_lines_and_trailing_spaces_give_the_same_model(contest, tmp_path):
    again = build("maze", written(tmp_path / "contest.txt", "\r\n" + CONTEST_TEXT.replace("\n", "  \r\n\r\n")))
    assert again.c_files() == contest.c_files()
    assert (again.folder / "model.json").read_bytes() == (contest.folder / "model.json").read_bytes()


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("S.#.G\n..#..", [], "the goal is unreachable: no path leads to it from the start at 0,0"),
        ("o---o---o\n| S | G |\no---o---o", [], "the goal is unreachable"),
        ("..#.\n..##", ["--goal", "0,3"], "the goal is unreachable: no path leads to it from any cell"),
        ("####\n#S.\n##G#", [], "line 2, column 4"),
    ],
)
def test_a_maze_that_cannot_be_solved_or_read_is_refused(tmp_path, text, options, cause):
    assert cause in refusal("maze", written(tmp_path / "bad.txt", text), *options)


@pytest.mark.heavy
def test_a_network_finds_the_way_through_a_small_grid(tmp_path):
    maze = scattered(6, seed=1)
    path = written(tmp_path / "small.txt", grid_text(maze, 6, {(0, 5): "G"}))
    assert wrong_moves(maze, 6, [(0, 5)], build("maze", path, "--agent", "dqn", "--no-learner").policy()) == []


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("name", "options", "width", "start", "goal", "moves"),
    [
        ("micromouse.txt", [], 5, 20, 12, 18),
        ("grid.txt", [], 9, 10, 52, 10),
        ("movingai.map", ["--goal", "5,0"], 8, 0, 40, 11),
    ],
)
def test_the_samples_take_their_known_moves(tmp_path, name, options, width, start, goal, moves):
    policy, state = build("maze", SAMPLES / "mazes" / name, *options, out=tmp_path / "out").policy(), start
    for _ in range(moves):
        state += (-width, 1, width, -1)[policy(state)]
    assert state == goal
