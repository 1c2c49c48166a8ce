"""A small table of numbers, as people save it from a spreadsheet or type it."""

import csv
import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cogradar import ConfigError
from cogradar.types import FloatArray

MAX_BYTES = 2**20
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
"""Not a spreadsheet's error, such as #REF!"""
_INDEX_WORDS = {"element", "index", "idx", "id", "no", "number", "channel", "ch", "antenna", "#"}


@dataclass(frozen=True)
class Sheet:
    columns: dict[str, FloatArray]
    """By the names that were asked for; by position, as "0", "1" and so on, with no header."""
    headings: dict[str, set[str]]
    """The words above each named column, such as its unit."""
    title: str
    """All the text above the numbers, in lower case."""


def read_sheet(path: Path, names: Mapping[str, set[str]]) -> Sheet:
    """`names` gives the words that may head each column. Rows come in order of any index column."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path}: it is over 1 MiB, too large for a table of elements")
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        rows = max((_split(lines, each) for each in ";\t,| "), key=_numeric_rows)
    except (OSError, csv.Error) as error:
        raise ConfigError(f"{path}: {getattr(error, 'strerror', error)}") from None
    numeric = [number for number, row in enumerate(rows) if _is_numeric(row)]
    if not numeric:
        raise ConfigError(f"{path}: no row holds two numbers; save it as CSV in UTF-8")
    above, width = rows[: numeric[0]], _width(rows[numeric[0]])
    # NumPy writes "# x y z" above three columns, and there the mark is no column of its own.
    above = [row[1:] if row[:1] == ["#"] and _width(row) > width else row for row in above]
    start, places, headings = _header(above, {**names, "index": _INDEX_WORDS}, set(names))
    if (
        not places
        and above
        and _width(above[-1]) == width
        and not _is_entry(above[-1])
        and any(
            _words(cell) & words for cell in above[-1] for words in (*names.values(), _INDEX_WORDS)
        )
    ):
        raise ConfigError(f"{path}: line {len(above)} must name two of {', '.join(names)}")
    while not places and start >= 0 and _width(above[start]) == width and _is_entry(above[start]):
        start -= 1  # It is as wide as the table and holds a number, so it is no title.
    body = {
        number + 1: row
        for number, row in enumerate(rows)
        if number > start and _is_entry(row, numeric[0] <= number <= numeric[-1])
        if not (row in above and number > numeric[0])  # A header that is repeated.
    }
    for line, row in body.items() if places else ():
        if any(_number(cell) is not None for cell in row[_width(above[start]) :]):
            raise ConfigError(f"{path}: line {line} has more numbers than the header has columns")
    if not places:
        filled = {
            place
            for row in body.values()
            for place, cell in enumerate(row)
            if _number(cell) is not None
        }
        places = {str(order): place for order, place in enumerate(sorted(filled))}
    elif "index" in places and any(_cell(row, places["index"]) is None for row in body.values()):
        del places["index"]  # Labels, not numbers.
    _require_one_decimal_mark(path, [cell for row in body.values() for cell in row])

    columns = {name: _column(path, body, place) for name, place in places.items()}
    if (index := columns.pop("index", None)) is not None:
        if len(set(index)) < len(index):
            raise ConfigError(f"{path}: an element's number is given twice")
        columns = {name: values[index.argsort()] for name, values in columns.items()}
    return Sheet(columns, headings, " ".join(lines[: numeric[0]]).lower())


def _split(lines: list[str], separator: str) -> list[list[str]]:
    cells = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines
    )
    return [[cell.strip() for cell in row] for row in cells]


def _number(cell: str) -> float | None:
    try:
        value = float(unicodedata.normalize("NFKC", cell).replace("−", "-").replace(",", "."))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def _width(row: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def _cell(row: list[str], place: int) -> float | None:
    return _number(row[place]) if place < len(row) else None


def _is_numeric(row: list[str]) -> bool:
    """Mostly numbers, and at least two. A title may hold some too, but among more words."""
    numbers = sum(_number(cell) is not None for cell in row)
    return numbers >= 2 and 2 * numbers >= sum(map(bool, row)) and not _COMMENT.match(row[0])


def _numeric_rows(rows: list[list[str]]) -> int:
    return sum(map(_is_numeric, rows))


def _is_entry(row: list[str], within: bool = False) -> bool:
    """Anything that could be a mistyped element, which must not be dropped in silence."""
    if not any(row) or _COMMENT.match(row[0]):
        return False
    return any(_number(cell) is not None for cell in row) or (within and sum(map(bool, row)) > 1)


def _words(cell: str) -> set[str]:
    spaced = re.sub(
        r"(?<=[a-z])(?=[A-Z](?![A-Za-z]))|(?<=[a-z]{2})(?=[A-Z])", " ", cell.replace("dB", " db")
    )
    return set(re.findall(r"[^\W_]+|[#°]", spaced.lower()))


def _header(
    above: list[list[str]], names: Mapping[str, set[str]], needed: set[str]
) -> tuple[int, dict[str, int], dict[str, set[str]]]:
    """The last row that names two of the columns: its number, their places, and their words."""
    for start in reversed(range(len(above))):
        places: dict[str, int] = {}
        for place, cell in enumerate(above[start]):
            if name := next((name for name in names if names[name] & _words(cell)), None):
                places.setdefault(name, place)
        if len(needed & set(places)) >= 2:
            headings = {
                name: {
                    w
                    for row in above[start:]
                    for cell in row[place : place + 1]
                    for w in _words(cell)
                }
                for name, place in places.items()
            }
            return start, places, headings
    return len(above) - 1, {}, {}


def _require_one_decimal_mark(path: Path, cells: list[str]) -> None:
    numbers = [cell for cell in cells if _number(cell) is not None]
    comma, point = (next((cell for cell in numbers if mark in cell), None) for mark in ",.")
    if comma and point:
        raise ConfigError(f"{path}: {comma} and {point} have different decimal marks; use one")


def _column(path: Path, body: Mapping[int, list[str]], place: int) -> FloatArray:
    for line, row in body.items():
        if _cell(row, place) is None:
            found = repr(row[place]) if place < len(row) and row[place] else "nothing"
            raise ConfigError(
                f"{path}: line {line}, column {place + 1}: {found:.40} is not a number"
            )
    return np.array([_cell(row, place) for row in body.values()])
