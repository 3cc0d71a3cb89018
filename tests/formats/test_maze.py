"""Maze files are read as people draw and save them."""

import pytest
from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.maze import Grid, read_maze

UP, RIGHT, DOWN, LEFT = 1, 2, 4, 8
PLAIN = "####\n#S.#\n##G#\n"
MOUSE = "o---o---o\n| S     |\no---o   o\n| G     |\no---o---o\n"
MAP = "type octile\nheight 2\nwidth 4\nmap\nGS.T\n@O.W\n"


@pytest.fixture
def read(tmp_path):
    def read(text, goals=(), encoding="utf-8"):
        path = tmp_path / "maze.txt"
        path.write_bytes(text.encode(encoding))
        return read_maze(path, goals)

    return read


def test_a_plain_grid_is_counted_in_characters(read):
    exits = (0, 0, 0, 0, 0, RIGHT, LEFT | DOWN, 0, 0, 0, UP, 0)
    assert read(PLAIN) == Grid(4, 3, exits, frozenset(range(12)) - {5, 6, 10}, frozenset({10}), 5)


def test_micromouse_text_is_counted_in_cells(read):
    assert read(MOUSE) == Grid(2, 2, (RIGHT, LEFT | DOWN, RIGHT, UP | LEFT), frozenset(), frozenset({2}), 0)


def test_g_and_s_are_ground_in_a_moving_ai_map(read):
    exits = (RIGHT, LEFT | RIGHT, LEFT | DOWN, 0, 0, 0, UP, 0)
    assert read(MAP, [(1, 2)]) == Grid(4, 2, exits, frozenset({3, 4, 5, 7}), frozenset({6}), None)


def test_given_goals_replace_those_in_the_file(read):
    assert read(MOUSE, [(0, 1), (1, 1)]).goals == {1, 3}


@pytest.mark.parametrize("clean", [PLAIN, MOUSE, MAP], ids=["plain", "mouse", "map"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n", "  \n\n"),
        lambda text: "  " + text.replace("\n", "\n  "),
        lambda text: f"# Maze 1\n{text}drawn on Monday\n",
        str.lower,
        str.rstrip,
    ],
)
def test_the_way_a_maze_is_saved_changes_nothing(read, clean, saved):
    assert read(saved(clean), [(1, 2 if clean == MAP else 1)]) == read(clean, [(1, 2 if clean == MAP else 1)])


@pytest.mark.parametrize(
    "text",
    [
        "####\n#S #\n##G#",
        "1111\n1S01\n11G1",
        "████\n█S █\n██E█",
        "xxxx\nxs.x\nxxgx",
        "1, 1, 1, 1\n1, S, 0, 1\n1, 1, G, 1",
        "#;#;#;#\n#;S;;#\n#;#;G;#",
        "#\t#\t#\t#\n#\tS\t.\t#\n#\t#\tG\t#",
        "# # # # \n# S . #\n# # G #",
        "1  1  1  1\n1  S  0  1\n1  1  G  1",
    ],
)
def test_other_ways_to_type_a_grid(read, text):
    assert read(text) == read(PLAIN)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_windows_encodings(read, encoding):
    assert read("Labyrinthe étroit\n" + PLAIN, encoding=encoding) == read(PLAIN)


def test_micromouse_cells_may_be_narrow_and_open_to_the_outside(read):
    assert read("+ +-+\n|S  |\n+-+ +\n|G   \n+-+-+") == read(MOUSE)


@pytest.mark.parametrize("post", " .")
def test_a_post_may_be_left_out(read, post):
    assert read(MOUSE.replace("o---o   o", f"o---{post}   o")) == read(MOUSE)


@pytest.mark.parametrize(
    ("text", "goals", "message"),
    [
        ("####\n\n#S.\n##G#", [], "line 3, column 4: this row is 3 wide and the maze is 4"),
        ("####\n#S.  \n##G#", [], "line 2, column 4: this row is 3 wide"),
        ("#####\n#S.#\n##G#", [], "line 1, column 5: this row is 5 wide"),
        ("####\n#S?#\n##G#", [], "line 2, column 3: unexpected '[?]'"),
        (".TT.\n#S.#\n##G#", [], "line 1, column 2: unexpected 'T'"),
        ("1,1,1\n1,7,G", [], "line 2, column 3: unexpected '7'"),
        ("####\n#SS#\n##G#", [], "line 2, column 3: a second start"),
        (MOUSE.replace("| G     |", "| G    |"), [], "line 4, column 9"),
        (MOUSE.replace("| G     |", "| G|    |"), [], "line 4, column 4"),
        (MOUSE.replace("o---o   o", "o- -o   o"), [], "line 3, column 3"),
        (MOUSE[:-10], [], "line 4, column 1: the maze ends without its bottom wall"),
        (MAP.replace("@O.W", "@O."), [(0, 0)], "line 6, column 4"),
        (MAP.replace("height 2", "height 3"), [(0, 0)], "height of 3 and has 2 rows"),
        (MAP, [], "no goal.*--goal ROW,COLUMN"),
        (PLAIN, [(0, 0)], "goal 0,0 is a wall"),
        (PLAIN, [(1, -1)], "goal 1,-1 is outside"),
        ("G" + "." * 256, [], "at most 256 by 256"),
        ("\n", [], "holds no maze"),
    ],
)
def test_a_mistake_is_named_with_its_place(read, text, goals, message):
    with pytest.raises(InputError, match=message):
        read(text, goals)


def test_the_largest_maze_is_read(read):
    assert len(read(("." * 256 + "\n") * 256, [(255, 255)]).exits) == 65536
