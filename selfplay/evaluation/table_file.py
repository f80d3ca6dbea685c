"""Reads a square table of results from a CSV file, as people and spreadsheets save one."""

import csv
import math
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError

MAX_PLAYERS, MAX_BYTES = 1000, 30_000_000
BLANKS = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "none"}
SUMMARIES = {"total", "sum", "mean", "average", "avg"}


class Row(NamedTuple):
    line: int  # its number in the file, for messages
    cells: list[str]


def read_table(path: Path) -> tuple[list[str], Array]:
    """The players' names, and the row's result against the column; NaN where a cell is blank.

    Names may stand above the columns, beside the rows, both or neither.
    """
    rows = _rows(path)
    top = rows[0].cells
    labels = _label_column(rows)
    headed = _has_header(rows, labels)
    body = rows[1:] if headed else rows
    columns = [at for at in range(len(top)) if at != labels]
    if headed and labels is not None:
        body, columns = _paired(path, top, body, columns, labels)
    if len(body) != len(columns):
        raise SelfplayError(
            f"{path} has {len(body)} rows and {len(columns)} columns of results; a table needs one "
            "row and one column for each player"
        )
    names = [top[at] if headed else str(at + 1) for at in columns]
    names = names if labels is None else [cells[labels] for _, cells in body]
    _refuse_repeats(path, names)
    commas = any("," in cells[at] for _, cells in body for at in columns)
    table = [[_number(path, line, cells[at], commas) for at in columns] for line, cells in body]
    return names, np.array(table)


def _rows(path: Path) -> list[Row]:
    """Of equal length, without titles and without empty rows or columns."""
    rows = _parse(path, _lines(path))
    if not rows:
        raise SelfplayError(f"{path} holds no table")
    width = max(len(row.cells) for row in rows)
    while len(rows) > 1 and width > 2 and _is_title(rows[0]):
        rows.pop(0)
    if rows[0].cells == [row.cells[0] for row in rows[1:]] and len(rows) == width:
        rows[0].cells.insert(0, "")  # R leaves out the corner
    for row in rows:
        row.cells.extend([""] * (width - len(row.cells)))
    used = [at for at in range(width) if any(row.cells[at] for row in rows)]
    return [Row(row.line, [row.cells[at] for at in used]) for row in rows]


def _lines(path: Path) -> list[str]:
    """Comments and the like are blanked, not dropped, so that the lines keep their numbers."""
    if path.stat().st_size > MAX_BYTES:
        raise SelfplayError(f"{path} is over {MAX_BYTES:,} bytes, too large for a table")
    try:
        text = unicodedata.normalize("NFKC", path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise SelfplayError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    return ["" if line.startswith(("# ", "sep=", "```")) else line for line in text.split("\n")]


def _delimiter(lines: list[str]) -> str:
    """The first that most lines have. A comma may be a decimal one, so it is tried last."""
    unquoted = [re.sub('"[^"]*"', "", line) for line in lines[-MAX_PLAYERS:] if line.strip()]
    for delimiter in "\t;|,":
        if 2 * sum(delimiter in line for line in unquoted) > len(unquoted):
            return delimiter
    return " "


def _parse(path: Path, lines: list[str]) -> list[Row]:
    reader = csv.reader(lines, delimiter=_delimiter(lines), skipinitialspace=True)
    rows = []
    try:
        for written in reader:
            cells = [_cell(text) for text in written]
            if not any(cells):
                continue
            rows.append(Row(reader.line_num, cells))
            if max(len(cells), len(rows)) > MAX_PLAYERS + 10:  # with room for names and totals
                raise SelfplayError(
                    f"{path} has more than {MAX_PLAYERS:,} players, the most for a table"
                )
    except csv.Error as error:
        raise SelfplayError(f"{path}, line {reader.line_num}: {error}") from None
    return rows


def _is_title(row: Row) -> bool:
    return _is_text(row.cells[0]) and not any(row.cells[1:])


def _cell(text: str) -> str:
    """Our own files put an apostrophe before a name that a spreadsheet would take for a formula."""
    return text.strip()[1:] if re.match("'[-=+@]", text.strip()) else text.strip()


def _label_column(rows: list[Row]) -> int | None:
    """The column that holds the rows' names, if any does."""
    top = rows[0].cells
    below = [row.cells for row in rows[1:]]
    worded = [at for at in range(len(top)) if 2 * sum(_is_text(c[at]) for c in below) > len(below)]
    if worded:  # of several, the one that names the columns
        keys = {name.casefold() for name in top}
        return max(worded, key=lambda at: sum(cells[at].casefold() in keys for cells in below))
    # Names may be numbers, such as episodes. Then they are the same along both edges.
    corner = not top[0] or _is_text(top[0])
    return 0 if corner and sorted(top[1:]) == sorted(cells[0] for cells in below) else None


def _has_header(rows: list[Row], labels: int | None) -> bool:
    top = [cell for at, cell in enumerate(rows[0].cells) if at != labels]
    return len(rows) == len(top) + 1 or 2 * sum(map(_is_text, top)) > len(top)


def _paired(
    path: Path, top: list[str], body: list[Row], columns: list[int], labels: int
) -> tuple[list[Row], list[int]]:
    """Each player's row and column. Totals, and columns without numbers, are left out."""
    by_name = {top[at].casefold(): at for at in columns}
    spare = SUMMARIES - (by_name.keys() & {cells[labels].casefold() for _, cells in body[:-1]})
    body = [row for row in body if row.cells[labels].casefold() not in spare]
    _refuse_repeats(path, [cells[labels] for _, cells in body])
    for line, cells in body:
        if cells[labels].casefold() not in by_name:
            raise SelfplayError(
                f"{path}, line {line}: there is a row for {cells[labels]!r} but no such column; "
                "one line of names must stand above the rows, the same as beside them"
            )
    paired = [by_name[cells[labels].casefold()] for _, cells in body]
    for at in sorted(set(columns) - set(paired)):
        if top[at].casefold() not in spare and any(re.match(r"-?[\d.]", c[at]) for _, c in body):
            raise SelfplayError(f"{path} has a column for {top[at]!r} but no row of its own")
    if not body:
        raise SelfplayError(f"{path} holds names but no results")
    return body, paired


def _refuse_repeats(path: Path, names: list[str]) -> None:
    counts = Counter(name.casefold() for name in names)
    twice = [name for name in names if counts[name.casefold()] > 1 or not name]
    if twice:
        fault = f"lists '{twice[0]}' twice" if twice[0] else "has a row or column without a name"
        raise SelfplayError(f"{path} {fault}")


def _value(cell: str) -> float | None:
    if cell.lower() in BLANKS:
        return math.nan
    text = "".join(cell.split()).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    text = f"-{text[1:-1]}" if text[0] + text[-1] == "()" else text  # an accountant's negative
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None


def _is_text(cell: str) -> bool:
    return _value(cell) is None


def _number(path: Path, line: int, cell: str, commas: bool) -> float:
    """With `commas` in the table, a point may be for thousands too."""
    value = _value(cell)
    if value is None or math.isinf(value):
        raise SelfplayError(f"{path}, line {line}: {cell!r} is not a number such as 0.75 or 75%")
    if commas and re.fullmatch(r"\W?[1-9]\d{0,2}[,.]\d{3}\W?", cell):
        raise SelfplayError(
            f"{path}, line {line}: '{cell}' could be {value:g} or {1000 * value:g}; write numbers "
            "with a decimal point and no thousands separator"
        )
    return value
