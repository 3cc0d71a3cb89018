"""A maze file as a grid: micromouse text, a MovingAI map or a plain grid."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from tinyrl_gen.errors import InputError
from tinyrl_gen.formats import drawing
from tinyrl_gen.formats.drawing import Row
from tinyrl_gen.formats.text import count_lines, read_text

MOST_SIDE = 256
MOST_BYTES = 4_000_000
MOST_LINES = 10_000
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))  # up, right, down, left

WALLS, FLOORS, START, GOALS = "#X1█", ". 0_", "S", "GE"
MAP_WALLS, MAP_FLOORS = "@OTW", ".GS"
POSTS = "O+"


@dataclass(frozen=True)
class Grid:
    width: int
    height: int
    exits: tuple[int, ...]  # of each state, row * width + column: bit 0 up, 1 right, 2 down, 3 left
    blocked: frozenset[int]  # wall cells, which have no exits; a micromouse maze has none
    goals: frozenset[int]
    start: int | None


def read_maze(path: Path, goals: Sequence[tuple[int, int]] = ()) -> Grid:
    """`goals` are (row, column) from 0, and replace those in the file."""
    count_lines(path, text := read_text(path, MOST_BYTES), MOST_LINES)
    grid = _grid(path, drawing.rows_of(path, text))
    if goals:
        return replace(grid, goals=frozenset(_goal_state(path, grid, *goal) for goal in goals))
    if not grid.goals:
        raise InputError(f"{path} has no goal: give one with --goal ROW,COLUMN, counted from 0 at the top left")
    return grid


def _grid(path: Path, rows: list[Row]) -> Grid:
    for index, row in enumerate(rows):
        if row.cells.strip().lower() == "map" and (size := _declared_size(rows[:index])):
            return _moving_ai(path, rows[index + 1 :], *size)
    rows = drawing.without_captions(rows, WALLS + FLOORS + START + GOALS + POSTS + "-|")
    if not rows:
        raise InputError(f"{path} holds no maze: draw one with # for walls, . for floor and G for the goal")
    rows = drawing.unindented(rows)
    if rows[0].cells[0].upper() in POSTS:
        return _micromouse(path, rows)
    return _plain(path, drawing.without_separators(rows))


def _declared_size(header: list[Row]) -> tuple[int, int] | None:
    sizes = dict(re.findall(r"\b(width|height)\s+(\d{1,9})\b", " ".join(row.cells for row in header).lower()))
    return (int(sizes["width"]), int(sizes["height"])) if len(sizes) == 2 else None


def _moving_ai(path: Path, rows: list[Row], width: int, height: int) -> Grid:
    _check_size(path, width, height)
    rows = drawing.without_captions(rows, MAP_WALLS + MAP_FLOORS)
    if not rows or len(rows) != height:
        raise InputError(f"{path} declares a height of {height} and has {len(rows)} rows: make them agree")
    rows = drawing.rectangle(drawing.unindented(rows), width)
    return _from_cells(rows, MAP_WALLS, MAP_FLOORS, "a MovingAI map has . G S for ground and @ O T W for obstacles")


def _plain(path: Path, rows: list[Row]) -> Grid:
    width = drawing.usual_width(rows)
    _check_size(path, width, len(rows))
    rows = drawing.rectangle(rows, width)
    grid = _from_cells(
        rows, WALLS, FLOORS + START + GOALS, "use # for walls, . for floor, S for the start and G for goals"
    )
    return _marked(grid, rows, cell_width=1)


def _from_cells(rows: list[Row], walls: str, floors: str, remedy: str) -> Grid:
    width, height = len(rows[0].cells), len(rows)
    cells = [row.expect(column, walls + floors, remedy) for row in rows for column in range(width)]
    blocked = frozenset(state for state, cell in enumerate(cells) if cell in walls)

    def is_open(row: int, column: int, down: int, right: int) -> bool:
        return row * width + column not in blocked and (row + down) * width + column + right not in blocked

    return Grid(width, height, _exits(width, height, is_open), blocked, frozenset(), None)


def _micromouse(path: Path, rows: list[Row]) -> Grid:
    """Lines of posts and lines of cells take turns. A cell is as wide as the first two posts are apart."""
    first_cell = re.match(r".[- ]+", rows[0].cells)
    pitch = first_cell.end() if first_cell else 4
    length = drawing.usual_width(rows[::2])
    width, height = length // pitch, len(rows) // 2
    _check_size(path, width, height)
    rows = drawing.rectangle(rows, length)
    for index, row in enumerate(rows):
        (_check_cells if index % 2 else _check_posts)(row, pitch)
    if length % pitch != 1:
        raise rows[0].error(length, "the row ends without a post: add o or +")
    if len(rows) % 2 == 0 or height == 0:
        raise rows[-1].error(0, "the maze ends without its bottom wall: add a line of posts below")

    def is_open(row: int, column: int, down: int, right: int) -> bool:
        line = rows[2 * row + 1 + down].cells
        return line[column * pitch + 1 if down else (column + (right > 0)) * pitch] == " "

    grid = Grid(width, height, _exits(width, height, is_open), frozenset(), frozenset(), None)
    return _marked(grid, rows[1::2], pitch)


def _check_posts(row: Row, pitch: int) -> None:
    for position in range(len(row.cells)):
        if position % pitch == 0:
            row.expect(position, POSTS + " .", "a post, o or +, belongs here")
        else:
            allowed = "- " if position % pitch == 1 else row.cells[position - 1]
            row.expect(position, allowed, "between two posts, write only - or only spaces")


def _check_cells(row: Row, pitch: int) -> None:
    for position in range(len(row.cells)):
        if position % pitch == 0:
            row.expect(position, "| ", "below a post, write | or a space")
        else:
            row.expect(position, " ." + START + GOALS, "a cell holds spaces, S or G")


def _exits(width: int, height: int, is_open: Callable[[int, int, int, int], bool]) -> tuple[int, ...]:
    return tuple(
        sum(
            1 << action
            for action, (down, right) in enumerate(MOVES)
            if 0 <= row + down < height and 0 <= column + right < width and is_open(row, column, down, right)
        )
        for row, column in product(range(height), range(width))
    )


def _marked(grid: Grid, rows: list[Row], cell_width: int) -> Grid:
    """The grid with the start and the goals that its rows show."""
    start, goals = None, set()
    for index, row in enumerate(rows):
        for mark in re.finditer(f"[{START}{GOALS}]", row.cells.upper()):
            state = index * grid.width + mark.start() // cell_width
            if mark[0] != START:
                goals.add(state)
            elif start is None:
                start = state
            else:
                raise row.error(mark.start(), "a second start: keep one S")
    return replace(grid, goals=frozenset(goals), start=start)


def _check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MOST_SIDE:
        raise InputError(f"{path} is {width} wide and {height} high: cut it to at most {MOST_SIDE} by {MOST_SIDE}")


def _goal_state(path: Path, grid: Grid, row: int, column: int) -> int:
    if not (0 <= row < grid.height and 0 <= column < grid.width):
        limits = f"rows are 0 to {grid.height - 1} and columns 0 to {grid.width - 1}"
        raise InputError(f"the goal {row},{column} is outside {path}: {limits}")
    if (state := row * grid.width + column) in grid.blocked:
        raise InputError(f"the goal {row},{column} is a wall in {path}: give ROW,COLUMN of an open cell, from 0")
    return state
