"""Columns of a sheet as numbers, flags or names, with the place of any cell that is none of these."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from statistics import mode

import numpy as np
from numpy.typing import NDArray

from tinyrl_gen.errors import InputError
from tinyrl_gen.formats.sheet import Sheet, cell_error

Mask = NDArray[np.bool_]

FLAGS = dict.fromkeys(["true", "t", "yes", "y", "on"], 1.0) | dict.fromkeys(["false", "f", "no", "n", "off"], 0.0)
NO_VALUE = re.compile(r"|[-+]?(nan|inf|infinity)|null|n/?a|#.*[!?a]")  # the last: #N/A, #DIV/0! and their like
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\0\x1a\u200b\ufeff]")  # a terminal's colours, and padding
DRESSED = re.compile(r"[-+]?\d+([ ,.']\d{3})*([.,]\d+)? ?\D{0,5}")  # with grouped digits, or a unit
LIST, LIST_MARKS = re.compile(r"(?s)\s*[\[(].*[\])]\s*"), re.compile(r"np\.\w+|[\[\](),;]")
LARGEST = float(np.finfo(np.float32).max)
MOST_WORDS = 1_000_000


class Column:
    """Each cell is a number or a word. An empty cell is the word ""."""

    def __init__(self, sheet: Sheet, index: int, lines: NDArray[np.int32], suffix: str) -> None:
        self.path, self.name = sheet.path, sheet.header[index] + suffix
        self.index, self.lines = index, lines
        self.values = np.zeros(len(lines))  # 0 for a word
        self.codes = np.zeros(len(lines), np.int32)  # 0 for a number
        self.words: dict[str, int] = {}  # to their codes, from 1

    def store(self, rows: slice, cells: Sequence[str], text: str) -> None:
        """`text` is the same cells, one a line."""
        with suppress(ValueError):
            values = np.array(text.replace(",", ".").split("\n") if "," in text else cells, np.float64)
            if (np.abs(values) <= LARGEST).all():
                self.values[rows] = values
                return
        parsed = {cell: self._parse(cell) for cell in dict.fromkeys(cells)}
        self.values[rows], self.codes[rows] = zip(*map(parsed.__getitem__, cells), strict=True)
        if len(self.words) > MOST_WORDS:
            raise self.error(rows.start, f"over {MOST_WORDS:,} different words: leave this column out")

    def _parse(self, cell: str) -> tuple[float, int]:
        if (value := number(cell)) is not None:
            return value, 0
        return 0.0, self.words.setdefault(word(cell), len(self.words) + 1)

    def error(self, row: int, problem: str) -> InputError:
        return cell_error(self.path, int(self.lines[row]), self.index, self.name, problem)

    def refuse(self, bad: Mask, wanted: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            found = list(self.words)[self.codes[row] - 1] if self.codes[row] else name_of(self.values[row])
            cause = f"unexpected {found[:40]!r}" if found else "the cell is empty"
            raise self.error(row, f"{cause}: write {wanted}, or remove the row")

    def holds(self, words: Iterable[str]) -> Mask:
        return np.isin(self.codes, [self.words[found] for found in words if found in self.words])

    def valueless(self) -> Mask:
        return self.holds(filter(NO_VALUE.fullmatch, self.words))

    def is_named(self) -> bool:
        """Words outnumber numbers. Otherwise a word is a bad cell."""
        return bool(np.count_nonzero((self.codes > 0) & ~self.valueless()) > np.count_nonzero(self.codes == 0))

    def numbers(self, needed: Mask) -> NDArray[np.float64]:
        self.refuse(needed & (self.codes > 0), "a finite number")
        return self.values

    def measurements(self, needed: Mask) -> NDArray[np.float64]:
        """Numbers, or a switch's true and false as 1 and 0."""
        return self.flags(needed).astype(np.float64) if self.is_named() and self._has_flags() else self.numbers(needed)

    def flags(self, needed: Mask) -> Mask:
        is_flag = self.holds(FLAGS) | ((self.codes == 0) & np.isin(self.values, (0, 1)))
        self.refuse(needed & ~is_flag, "true or false, or 1 or 0")
        raised: Mask = self.holds(name for name, value in FLAGS.items() if value) | (self.values == 1)
        return raised

    def _has_flags(self) -> bool:
        return not self.words.keys().isdisjoint(FLAGS)

    def names(self, needed: Mask) -> list[str]:
        """Those in use. A number among words is a name too."""
        self.refuse(needed & self.valueless(), "a value")
        used = set(np.unique(self.codes[needed]).tolist())
        numbers = np.unique(self.values[needed & (self.codes == 0)]).tolist()
        return [*map(name_of, numbers), *sorted(name for name, code in self.words.items() if code in used)]

    def positions(self, needed: Mask, names: Sequence[str]) -> NDArray[np.int64]:
        """Where each cell's name comes in `names`."""
        position = {name: index for index, name in enumerate(names)}
        numbers, which = np.unique(self.values, return_inverse=True)
        by_number = np.array([position.get(name_of(value), -1) for value in numbers.tolist()], np.int64)
        by_word = np.array([-1, *(position.get(name, -1) for name in self.words)], np.int64)
        positions = np.where(self.codes > 0, by_word[self.codes], by_number[which])
        self.refuse(needed & (positions < 0), f"one of {', '.join(names[:20])}")
        return positions


class DecimalMarks:
    """Either mark is read as decimal. 1,234 may be a thousand instead, unless another cell settles it."""

    THOUSANDS = r"[-+]?[1-9]\d{0,2}[MARK]\d{3} *$"
    DOUBTFUL = rf"(?m)^{THOUSANDS}"
    CERTAIN = rf"(?m)^(?!{THOUSANDS})[-+]?\d*[MARK]\d+([eE][-+]?\d+)? *$"

    def __init__(self) -> None:
        self.certain: set[str] = set()
        self.doubts: dict[str, InputError] = {}

    def note(self, column: Column, first_row: int, text: str) -> None:
        """`text` is a run of the column's cells, one a line."""
        for mark in {".", ","} - self.certain:
            if mark not in text:
                continue
            if re.search(self.CERTAIN.replace("MARK", mark), text):
                self.certain.add(mark)
            elif mark not in self.doubts and (cell := re.search(self.DOUBTFUL.replace("MARK", mark), text)):
                problem = f"{cell[0]!r} may be a decimal or thousands: save the log with decimal points and no grouping"
                self.doubts[mark] = column.error(first_row + text.count("\n", 0, cell.start()), problem)

    def check(self, delimiter: str) -> None:
        usual = "," if delimiter == ";" and "," in self.doubts else "."
        for mark, doubt in self.doubts.items():
            if mark not in (self.certain or {usual}):
                raise doubt


def read_columns(sheet: Sheet, single: Iterable[int], listing: Iterable[int]) -> dict[int, list[Column]]:
    """A column of `listing` may hold lists, such as [0.5, 2]. It then gives a Column for each element."""
    lines, first = np.zeros(sheet.most_rows, np.int32), next(sheet.batches())
    lengths = dict.fromkeys(single, 0) | {index: list_length(first.columns[index]) for index in listing}
    columns = {
        index: [Column(sheet, index, lines, suffix) for suffix in [f"_{at}" for at in range(length)] or [""]]
        for index, length in sorted(lengths.items())
    }
    marks, count = DecimalMarks(), 0
    for batch in sheet.batches():
        rows = slice(count, count := count + len(batch.lines))
        lines[rows] = batch.lines
        for index, group in columns.items():
            whole = batch.columns[index]
            parts = _unpacked(group, rows.start, whole) if lengths[index] else [whole]
            for column, cells in zip(group, parts, strict=True):
                text = "\n".join(cells)
                marks.note(column, rows.start, text)
                column.store(rows, cells, text)
    marks.check(sheet.delimiter)
    for column in chain(*columns.values()):
        column.values, column.codes = column.values[:count], column.codes[:count]
    return columns


def _elements(cell: str) -> list[str]:
    """Of a list or a tuple as Python or NumPy prints it. Anything else has none."""
    return LIST_MARKS.sub(" ", cell).split() if LIST.fullmatch(cell) else []


def list_length(cells: Sequence[str]) -> int:
    """The usual one, if the cells hold lists of numbers; else 0."""
    lists = [_elements(cell) for cell in cells if word(cell) != "none" and not NO_VALUE.fullmatch(word(cell))]
    return mode(map(len, lists)) if is_measured([*chain(*lists[:10])]) else 0


def _unpacked(group: list[Column], first_row: int, cells: Sequence[str]) -> list[tuple[str, ...]]:
    """A cell with no value has none for any element."""
    lists = [_elements(cell) or ([] if re.search(r"\d", cell) else [cell] * len(group)) for cell in cells]
    for row, elements in enumerate(lists, first_row):
        if len(elements) != len(group):
            raise group[0].error(row, f"this is not a list of {len(group)}, as the other rows hold: remove the row")
    return list(zip(*lists, strict=True))


def word(cell: str) -> str:
    """One spelling for cells that look the same, but for their case."""
    return " ".join(unicodedata.normalize("NFKC", INVISIBLE.sub("", cell)).lower().split())


def number(cell: str) -> float | None:
    try:
        value = float(word(cell).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return value if abs(value) <= LARGEST else None


def name_of(value: float) -> str:
    return f"{value + 0.0:.15g}"  # the sum turns -0 into 0


def is_measured(cells: Sequence[str]) -> bool:
    """Most cells that are filled are numbers or flags. A dressed number counts, so that it gets reported."""
    filled = [word(cell) for cell in cells if cell.strip()]
    measured = [cell for cell in filled if cell in FLAGS or number(cell) is not None or DRESSED.fullmatch(cell)]
    return 2 * len(measured) > len(filled)


def is_counting(cells: Sequence[str]) -> bool:
    """It rises with every row, except where it starts again."""
    values = [value for cell in cells if (value := number(cell)) is not None]
    return all(later > earlier or later <= values[0] for earlier, later in pairwise(values))
