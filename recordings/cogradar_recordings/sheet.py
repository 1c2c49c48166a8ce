"""A small table of numbers, as people save it from a spreadsheet or type it.

`csv` splits the cells. This finds the table under its title, and its columns by their headings.
"""

import cmath
import csv
import itertools
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cogradar import ConfigError

MAX_BYTES = 2**20
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
"""Not a spreadsheet's error, such as #REF!"""
_SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|mean|average|avg|median|min|max|count|std)\b")
_INDEX = {"element", "index", "idx", "id", "i", "no", "number", "channel", "ch", "antenna", "#"}
Row = list[str]
Names = Mapping[str, set[str]]
"""For each column, the words that may head it."""


@dataclass(frozen=True)
class Table:
    columns: dict[str, np.ndarray]
    """By name, or with no header as "0", "1" and so on. Complex only where cells are."""
    headings: dict[str, list[str]]
    """The words above each named column, such as its unit."""
    title: str
    """All the text above the numbers, in lower case."""


def read_table(path: Path, *layouts: Names) -> Table:
    """By the first of `layouts` that a header fits. Rows come in the order of any index column."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError("it is over 1 MiB, too large for a table of elements")
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        return _table(max((_split(lines, each) for each in ";\t,| "), key=_fit), layouts)
    except (OSError, csv.Error, ConfigError) as error:
        raise ConfigError(f"{path}: {getattr(error, 'strerror', error)}") from None


def _table(rows: list[Row], layouts: tuple[Names, ...]) -> Table:
    if not (numeric := [line for line, row in enumerate(rows) if _is_numeric(row)]):
        raise ConfigError("no row holds two numbers; save plain ones as CSV in UTF-8")
    above, width = rows[: numeric[0]], len(rows[numeric[0]])
    # NumPy writes "# x y z" above three columns, and there the mark is no column of its own.
    above = [row[1:] if row[:1] == ["#"] and len(row) > width else row for row in above]
    top, places = _header(above, layouts, rows[numeric[0]])
    headings = {
        name: [word for row in above[top:] for cell in row[at : at + 1] for word in _words(cell)]
        for name, at in places.items()
    }
    # Whatever could be a mistyped element stays in, to be refused by its line.
    body = {
        line + 1: row
        for line, row in enumerate(rows)
        if line > top and not (row in above and line > numeric[0]) and _may_be_element(row)
        if _numbers(row) or (numeric[0] < line < numeric[-1] and sum(map(bool, row)) > 1)
    }
    filled = {
        at for row in body.values() for at, cell in enumerate(row) if _number(cell) is not None
    }
    for line, row in body.items() if places else ():
        if _numbers(row[len(above[top]) :]):
            raise ConfigError(f"line {line} has more numbers than the header has columns")
    cells = [cell for row in body.values() for cell in row if _number(cell) is not None]
    comma, point = (next((cell for cell in cells if mark in cell), None) for mark in ",.")
    if comma and point:
        raise ConfigError(f"{comma} and {point} have different decimal marks; use one")

    places = places or {str(order): at for order, at in enumerate(sorted(filled))}
    index = places.pop("index", None)
    columns = {name: _column(body, at) for name, at in places.items()}
    if index is not None and index in filled:
        if len(set(order := _column(body, index))) < len(order):
            raise ConfigError("an element's number is given twice")
        columns = {name: values[order.argsort()] for name, values in columns.items()}
    return Table(columns, headings, " ".join(cell for row in above for cell in row).lower())


def _header(above: list[Row], layouts: tuple[Names, ...], first: Row) -> tuple[int, dict[str, int]]:
    """The header's line, and its columns' places. With none, the title's last line."""
    for line, names in itertools.product(reversed(range(len(above))), layouts):
        places, every = dict[str, int](), {**names, "index": _INDEX}
        for at, words in enumerate(row := list(map(_words, above[line]))):
            if name := next((name for name in every if every[name] & set(words)), None):
                places.setdefault(name, at)
        if len(places.keys() & names.keys()) >= 2:
            if twice := [row[at] for at in places.values() if row.count(row[at]) > 1]:
                raise ConfigError(f"line {line + 1} has two columns called {twice[0][0]:.40}")
            return line, places
    top = len(above) - 1
    while top >= 0 and len(above[top]) == len(first) and _may_be_element(above[top]):
        known = _INDEX.union(*(words for names in layouts for words in names.values()))
        if not _numbers(above[top]):
            if known & set(_words(" ".join(above[top]))) and np.isrealobj(_numbers(first)):
                wanted = ", ".join(dict.fromkeys(itertools.chain(*layouts)))
                raise ConfigError(f"line {top + 1} must name two of {wanted}")
            break
        top -= 1  # It is as wide as the table and holds a number, so it is no title.
    return top, {}


def _split(lines: list[str], separator: str) -> list[Row]:
    rows = []
    for line in lines:  # One at a time, or a title's stray quote would swallow the table.
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        row = [cell.strip() for cell in cells]
        rows.append(row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)])
    return rows


def _fit(rows: list[Row]) -> tuple[int, int, int]:
    """How well a separator did: rows of numbers, with few broken cells and many whole ones."""
    cells = [cell for row in rows if _is_numeric(row) for cell in row if cell]
    return sum(map(_is_numeric, rows)), len(_numbers(cells)) - len(cells), len(cells)


def _number(cell: str) -> complex | float | None:
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace(",", ".")
    text = re.sub(r"(?<=[\d.])[ij](?=\)?$)", "j", re.sub(r" ?([+-]) ?", r"\1", text))
    try:
        value = complex(text) if re.search(r"[\d.]j", text) else float(text)
    except ValueError:
        return None
    return value if cmath.isfinite(value) else None


def _numbers(row: Row) -> list[complex | float]:
    return [value for value in map(_number, row) if value is not None]


def _is_numeric(row: Row) -> bool:
    """Mostly numbers: two, or a complex one. A title may hold some too, but among more words."""
    count = sum(1 + isinstance(value, complex) for value in _numbers(row))
    return count >= 2 and 2 * count >= sum(map(bool, row)) and _may_be_element(row)


def _may_be_element(row: Row) -> bool:
    return any(row) and not (_COMMENT.match(row[0]) or _SUMMARY.match(next(filter(None, row))))


def _words(cell: str) -> list[str]:
    spaced = re.sub(
        r"(?<=[a-z])(?=[A-Z](?![A-Za-z]))|(?<=[a-z]{2})(?=[A-Z])", " ", cell.replace("dB", " db")
    )
    return re.findall(r"[^\W_]+|[#°\"']", spaced.lower())


def _column(body: Mapping[int, Row], at: int) -> np.ndarray:
    cells = {line: "".join(row[at : at + 1]) for line, row in body.items()}
    for line, cell in cells.items():
        if _number(cell) is None:
            found = repr(cell) if cell else "nothing"
            raise ConfigError(f"line {line}, column {at + 1}: {found:.40} is not a number")
    return np.array(_numbers(list(cells.values())))
