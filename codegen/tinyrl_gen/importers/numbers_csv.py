"""A CSV file of numbers, with or without a header."""

import csv
import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from statistics import mode

import numpy as np

from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.cells import NO_VALUE, Column, DecimalMarks, number, word
from tinyrl_gen.formats.sheet import HEADER_LINES, Sheet
from tinyrl_gen.formats.text import count_lines, read_text
from tinyrl_gen.importers.sizes import check_size
from tinyrl_gen.real import Floats

MOST_BYTES = 50_000_000
MOST_CELLS = 2_000_000
MOST_LINES = 300_000
MOST_COLUMNS = 30_000
DELIMITERS = ";\t|, "
PADDING = "\ufeff\x1a\0 "
REMEDY = "save it as .npy"
INDEX_NAMES = re.compile(r"|unnamed: ?\d+|index|idx|#")
COMMENT = re.compile(r"#(?![A-Z])|//|```")  # but not #N/A
WHOLE = re.compile(r"[-+]?\d+")

Row = tuple[int, list[str]]  # the number of a line, and its cells


@dataclass(frozen=True)
class Grid:
    sheet: Sheet
    lines: list[int]
    columns: list[tuple[str, ...]]
    ends_empty: bool  # every row ends in a delimiter

    @property
    def names(self) -> list[str] | None:
        return [word(name) for name in self.sheet.header] if self.sheet.header_line else None

    @property
    def remarks(self) -> list[int]:
        """The named columns that hold words and no number."""
        return [
            at
            for at, cells in enumerate(self.columns if self.names else ())
            if any(cells) and not any(re.search(r"\d", cell) or _is_number(cell) for cell in cells)
        ]

    def numbers(self, left_out: Container[int]) -> Floats:
        """A row for each line."""
        lines, marks, found = np.array(self.lines, np.int32), DecimalMarks(), []
        for index, cells in enumerate(self.columns):
            if index in left_out:
                continue
            column, text = Column(self.sheet, index, lines, ""), "\n".join(cells)
            marks.note(column, 0, text)
            column.store(slice(0, len(lines)), cells, text)
            found.append(column.numbers(np.ones(len(lines), bool)))
        marks.check(self.sheet.delimiter)
        if not found:
            raise InputError("it has no column of values: check the file")
        return np.column_stack(found)


def read_grid(path: Path) -> Grid:
    count_lines(path, text := read_text(path, MOST_BYTES), MOST_LINES)
    lines = [(at, line) for at, line in enumerate(text.split("\n"), 1) if line.strip(DELIMITERS + PADDING + '"')]
    sample = [(at, line[:10_000]) for at, line in lines[: 2 * HEADER_LINES]]
    delimiter = max(DELIMITERS, key=lambda delimiter: _fit(_rows(sample, delimiter)))
    marks = (
        len(line.split(maxsplit=MOST_CELLS)) if delimiter == " " else line.count(delimiter) + 1 for _, line in lines
    )
    for total in accumulate(marks):
        check_size(total, MOST_CELLS, "cells", REMEDY)
    rows = _rows(lines, delimiter)
    widths = [len(cells) for _, cells in rows[: 2 * HEADER_LINES] if _holds_numbers(cells)]
    if not widths:
        raise InputError("it holds no table of numbers, and is no model of a known kind: check the file")
    width = check_size(mode(reversed(widths)), MOST_COLUMNS, "columns", REMEDY)
    start = next(at for at, (_, cells) in enumerate(rows) if _starts_values(cells, width))
    start += _is_numbered_header(rows[start][1], rows[start + 1 : start + HEADER_LINES])
    line, header = _header(rows[start - 1] if start else (0, []), rows[start][1], width, delimiter)
    width = len(header)
    sheet = Sheet(path, delimiter, line, tuple(header), len(rows))
    body = [(at, cells) for at, cells in rows[start:] if not COMMENT.match(cells[0]) and cells != header]
    for at, cells in body:
        cells += [""] * (line > 0 and len(cells) == width - 1)  # a remark may be left out
        if len(cells) != width:
            problem = f"this row has {len(cells)} cells and the others have {width}: complete or remove it"
            raise sheet.error(at, min(width, len(cells)), problem)
    ends_empty = delimiter != " " and all(row.rstrip(PADDING).endswith(delimiter) for _, row in lines[start:])
    return Grid(sheet, [at for at, _ in body], list(zip(*(cells for _, cells in body), strict=True)), ends_empty)


def _header(above: Row, first: list[str], width: int, delimiter: str) -> Row:
    """The line above the values, unless it is a title. Without one, the line is 0 and the names are empty."""
    line, names = above
    names = names[names[:1] == ["#"] and delimiter == " " :]  # NumPy writes its header as a comment
    has_words = not any(map(_is_number, names))
    if len(names) == width - 1 > 1 and has_words and (are_whole(first[:1]) or not _is_number(first[0])):
        names = ["", *names]  # R leaves out the name of the index
    if len(names) == width or (len(names) > width and has_words and delimiter != " "):
        return line, [names[0].lstrip("# "), *names[1:]]
    return 0, [""] * width


def are_whole(cells: Iterable[str]) -> bool:
    """As they are written."""
    return all(WHOLE.fullmatch(cell) for cell in cells)


def _rows(lines: list[tuple[int, str]], delimiter: str) -> list[Row]:
    found = []
    for at, line in lines:
        line = line.strip(PADDING).rstrip(delimiter + " ")
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) or [""]
        found.append((at, [cell.strip() for cell in cells]))
    return found


def _is_number(cell: str) -> bool:
    """Or a missing one, which is then reported in its place."""
    return number(cell) is not None or bool(cell and NO_VALUE.fullmatch(word(cell)))


def _holds_numbers(cells: list[str]) -> bool:
    """The first cell may be a label, and a few others may be mistyped."""
    values = cells[1:20] or cells
    return 2 * sum(map(_is_number, values)) > len(values) or (len(cells) > 1 and _is_number(cells[0]))


def _starts_values(cells: list[str], width: int) -> bool:
    """A title may hold a number too. A first row that is a little short is reported, not passed over."""
    return _holds_numbers(cells) and (len(cells) == width or (_is_number(cells[0]) and 2 * len(cells) > width))


def _fit(rows: list[Row]) -> tuple[int, int]:
    """How well a delimiter splits the lines."""
    split = [cells[:20] for _, cells in rows if len(cells) > 1]
    return sum(all(map(_is_number, cells[1:])) for cells in split), sum(_is_number(cells[0]) for cells in split)


def _is_numbered_header(cells: list[str], below: list[Row]) -> bool:
    """pandas names columns 0, 1, 2 and so on."""
    labelled = not _is_number(cells[0])
    numbers = cells[labelled:]
    if not below or not any(numbers == [str(first + at) for at in range(len(numbers))] for first in (0, 1)):
        return False
    if labelled and (not cells[0] or _is_number(below[0][1][0])):
        return True
    if not are_whole(cell for _, row in below for cell in row[1:] or row):
        return True
    if len(numbers) > 2:
        raise InputError(f"its first row, {', '.join(cells[:4])}, may be a header or values: add a header of names")
    return False
