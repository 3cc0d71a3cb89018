"""Delimited text as a header and batches of rows."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.text import count_lines, lines_of, read_text

MOST_BYTES = 200_000_000
MOST_LINES = 5_000_000
MOST_COLUMNS = 1024
HEADER_LINES = 100  # the header is among the first of these
BATCH_ROWS = 1000


@dataclass(frozen=True)
class Batch:
    lines: list[int]
    columns: list[tuple[str, ...]]


def cell_error(path: Path, line: int, column: int, name: str, problem: str) -> InputError:
    return InputError(f"{path}, line {line}, column {column + 1}{f' ({name})' if name else ''}: {problem}")


@dataclass(frozen=True)
class Sheet:
    path: Path
    delimiter: str
    header_line: int
    header: tuple[str, ...]
    most_rows: int
    text: str = field(default="", repr=False)

    def error(self, line: int, column: int, problem: str) -> InputError:
        return cell_error(self.path, line, column, self.header[column] if column < len(self.header) else "", problem)

    def batches(self) -> Iterator[Batch]:
        rows = self._data_rows()
        while batch := list(islice(rows, BATCH_ROWS)):
            yield Batch([line for line, _ in batch], list(zip(*(row for _, row in batch), strict=True)))

    def _data_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Rows as wide as the header. A device that restarts prints its title and header again."""
        width, lines = len(self.header), lines_of(self.text)
        *titles, header = (_plain(_cells(line, self.delimiter)) for line in islice(lines, self.header_line))
        preamble = {header, *(cells for cells in titles if len(cells) < len(header))}
        suspects = {"", *(cells[0] for cells in preamble if cells)}  # so that most rows cost one look-up
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        end = self.header_line
        try:
            for row in reader:
                line, end = end + 1, self.header_line + reader.line_num
                first = row[0].strip("\ufeff\x1a \t").lower() if row else ""
                if first in suspects and (not (cells := _plain(row)) or cells in preamble):
                    continue
                if first.startswith(("# ", "//", "```")) or (first[:1] == "#" and len(row) != width):
                    continue
                if end > line and (len(row) != width or row[-1].count(self.delimiter) >= width - 1):
                    raise self.error(line, len(row) - 1, "a quotation mark is never closed: close or remove it")
                yield line, row if len(row) == width else self._fitted(line, row)
        except csv.Error as error:
            raise InputError(f"{self.path}, line {end + 1}: {error}: check its quotation marks") from error

    def _fitted(self, line: int, row: list[str]) -> list[str]:
        width = len(self.header)
        if "".join(row[width:]).strip():
            problem = f"this row has {len(row)} cells and the header has {width}: remove a cell or name its column"
            raise self.error(line, width, problem)
        return row[:width] + [""] * (width - len(row))


def read_sheet(path: Path, is_known: Callable[[str], bool]) -> Sheet:
    """The header is the line, and the delimiter the one, that give the most known names."""
    text = read_text(path, MOST_BYTES)
    line_count = count_lines(path, text, MOST_LINES)
    top = [(number, line) for number, line in enumerate(islice(lines_of(text), HEADER_LINES), 1) if line.strip()]
    candidates = []
    for delimiter in ",;\t| ":
        rows = [(number, cells) for number, line in top if any(cells := _cells(line, delimiter))]
        for (number, cells), (_, below) in zip(rows, [*rows[1:], (0, [])], strict=False):
            if len(cells) > 1:
                known = sum(map(is_known, cells[:MOST_COLUMNS]))
                heads_numbers = any(re.fullmatch(r"[-+]?[\d.,]+", cell) for cell in below)
                rank = (known, heads_numbers, delimiter != " ", len(_plain(cells)), -number)
                candidates.append((rank, delimiter, number, cells))
    if not candidates:
        raise InputError(f"{path} holds no table: a log has a header such as state,action,reward, then a row a step")
    _, delimiter, number, header = max(candidates)
    if len(header) > MOST_COLUMNS:
        raise InputError(f"{path} has {len(header):,} columns: keep at most {MOST_COLUMNS:,}")
    header[0] = header[0].lstrip("# ")  # NumPy writes its header as a comment
    if delimiter == " " and not header[0]:
        del header[0]
    return Sheet(path, delimiter, number, tuple(header), line_count, text)


def _cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader)]


def _plain(row: list[str]) -> tuple[str, ...]:
    return tuple(plain for cell in row if (plain := cell.strip("\ufeff\x1a \t").lower()))
