"""The rows of a maze file as cells that remember their line and column."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tinyrl_gen.errors import InputError

REAL = r"[01](?:\.0+[eE]\+00|[eE]\+00|\.0+)"  # 0 or 1, from an array of floats


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: str  # one character each, trailing spaces included
    columns: Sequence[int]  # of each cell, from 1

    def error(self, cell: int, problem: str) -> InputError:
        column = self.columns[cell] if cell < len(self.columns) else self.columns[-1] + 1
        return InputError(f"{self.path}, line {self.line}, column {column}: {problem}")

    def expect(self, cell: int, allowed: str, remedy: str) -> str:
        """The cell in upper case."""
        if (found := self.cells[cell].upper()) not in allowed:
            raise self.error(cell, f"unexpected {self.cells[cell]!r}: {remedy}")
        return found


def rows_of(path: Path, text: str) -> list[Row]:
    lines = enumerate(text.replace("\N{NO-BREAK SPACE}", " ").splitlines(), 1)
    return [Row(path, number, line, range(1, len(line) + 1)) for number, line in lines if line.strip(" \t,;`\x1a")]


def without_captions(rows: list[Row], alphabet: str) -> list[Row]:
    """Drops titles and comments above and below. A row with a slip of the finger stays, to be reported."""

    def is_caption(text: str) -> bool:
        cells = [cell.strip(' "') for cell in re.split("[,;\t]", text.upper())]
        if 2 * sum(len(cell) == 1 and cell in alphabet for cell in cells) > len(cells):
            return False
        marks = re.sub(r"[\s,;]", "", text.upper())
        foreign = [mark for mark in marks if mark not in alphabet]
        return len(set(foreign)) > 1 and len(foreign) >= len(marks) / 4 and bool(re.search(r"[^\W\d_]{2}", text))

    first = next((index for index, row in enumerate(rows) if not is_caption(row.cells)), len(rows))
    last = next((index for index in reversed(range(len(rows))) if not is_caption(rows[index].cells)), 0)
    return rows[first : last + 1]


def unindented(rows: list[Row]) -> list[Row]:
    indent = min(len(row.cells) - len(row.cells.lstrip()) for row in rows)
    return [replace(row, cells=row.cells[indent:], columns=row.columns[indent:]) for row in rows]


def without_separators(rows: list[Row]) -> list[Row]:
    """Joins cells that have commas, semicolons, tabs or spaces between them."""
    for separator in ",;\t":
        if all(separator in row.cells.rstrip(" \t") for row in rows):
            return [_split(row, separator) for row in rows]
    if all(re.fullmatch(rf"{REAL}( {REAL})+", row.cells) and "e" in row.cells for row in rows):
        return [_split(row, " ") for row in rows]
    gap = re.match(r"\S( +)", rows[0].cells)
    if gap and all(re.fullmatch(rf"\S({gap[1]}\S)+", row.cells.rstrip()) for row in rows):
        return [_split(row, gap[1]) for row in rows]
    return rows


def _split(row: Row, separator: str) -> Row:
    cells, columns, position = "", [], 0
    for field in row.cells.split(separator):
        cell = field.strip(' \t"') or " "  # a spreadsheet's empty cell is floor
        if len(cell) > 1 and not re.fullmatch(REAL, cell):
            raise row.error(position, f"{cell!r} is not a cell: write one character for each")
        cells += cell[0]
        columns.append(row.columns[0] + position)
        position += len(field) + len(separator)
    return replace(row, cells=cells, columns=columns)


def usual_width(rows: list[Row]) -> int:
    return Counter(len(row.cells.rstrip()) for row in rows).most_common(1)[0][0]


def rectangle(rows: list[Row], width: int) -> list[Row]:
    """Rows of exactly this width. Trailing spaces fill a row only where spaces are part of the drawing."""
    draws_with_spaces = any(" " in row.cells.rstrip() for row in rows)
    for row in rows:
        length = len(row.cells.rstrip())
        if length > width or (len(row.cells) if draws_with_spaces else length) < width:
            problem = f"this row is {length} wide and the maze is {width}: make all rows the same width"
            raise row.error(min(length, width), problem)
    return [replace(row, cells=row.cells[:width]) for row in rows]
