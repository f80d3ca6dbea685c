"""Reads a square table of results from a CSV file, as people and spreadsheets save one."""

import csv
import math
import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError

MAX_PLAYERS, MAX_BYTES = 1000, 30_000_000
BLANKS = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "none"}
SUMMARIES = {"total", "sum", "mean", "average", "avg"}
Row = tuple[int, list[str]]  # a line's number, and its cells


def read_table(path: Path) -> tuple[list[str], Array]:
    """The players' names, and the row's result against the column; NaN where a cell is blank.

    Names may stand above the columns, beside the rows, both or neither.
    """
    rows = _rows(path)
    top, labels = rows[0][1], _label_column(rows)
    headed = _has_header(rows, labels)
    body = rows[headed:]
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
    if path.stat().st_size > MAX_BYTES:
        raise SelfplayError(f"{path} is over {MAX_BYTES:,} bytes, too large for a table")
    try:
        text = unicodedata.normalize("NFKC", path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise SelfplayError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    lines = ["" if line.startswith(("# ", "sep=", "```")) else line for line in text.split("\n")]
    # A comma may be a decimal one, so it separates only where nothing else does.
    unquoted = [re.sub('"[^"]*"', "", line) for line in lines[-MAX_PLAYERS:] if line.strip()]
    common = (d for d in "\t;|," if 2 * sum(d in line for line in unquoted) > len(unquoted))
    reader = csv.reader(lines, delimiter=next(common, " "), skipinitialspace=True)
    rows, width = list[Row](), 0
    try:
        for written in reader:
            if any(cells := list(map(_cell, written))):
                rows.append((reader.line_num, cells))
                width = max(width, len(cells))
            if max(width, len(rows)) > MAX_PLAYERS + 10:
                raise SelfplayError(
                    f"{path} has more than {MAX_PLAYERS:,} players, the most for a table"
                )
    except csv.Error as error:
        raise SelfplayError(f"{path}, line {reader.line_num}: {error}") from None
    while len(rows) > 1 and width > 2 and not any(rows[0][1][1:]) and _is_text(rows[0][1][0]):
        rows.pop(0)
    if not rows:
        raise SelfplayError(f"{path} holds no table")
    if rows[0][1] == [cells[0] for _, cells in rows[1:]] and len(rows) == width:
        rows[0][1].insert(0, "")  # R leaves out the corner
    rows = [(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    used = [at for at in range(width) if any(cells[at] for _, cells in rows)]
    return [(line, [cells[at] for at in used]) for line, cells in rows]


def _cell(text: str) -> str:
    """Our own files put an apostrophe before a name that a spreadsheet would take for a formula."""
    return text.strip()[1:] if re.match("'[-=+@]", text.strip()) else text.strip()


def _label_column(rows: list[Row]) -> int | None:
    top, below = rows[0][1], [cells for _, cells in rows[1:]]
    worded = [at for at in range(len(top)) if 2 * sum(_is_text(c[at]) for c in below) > len(below)]
    if worded:  # of several, the one that names the columns
        keys = {name.casefold() for name in top}
        return max(worded, key=lambda at: sum(cells[at].casefold() in keys for cells in below))
    # Names may be numbers, such as episodes. Then they are the same along both edges.
    corner = not top[0] or _is_text(top[0])
    return 0 if corner and sorted(top[1:]) == sorted(cells[0] for cells in below) else None


def _has_header(rows: list[Row], labels: int | None) -> bool:
    top = [cell for at, cell in enumerate(rows[0][1]) if at != labels]
    return len(rows) == len(top) + 1 or 2 * sum(map(_is_text, top)) > len(top)


def _paired(
    path: Path, top: list[str], body: list[Row], columns: list[int], labels: int
) -> tuple[list[Row], list[int]]:
    """Each player's row and column. Totals, and columns without numbers, are left out."""
    by_name = {top[at].casefold(): at for at in columns}
    spare = SUMMARIES - (by_name.keys() & {cells[labels].casefold() for _, cells in body[:-1]})
    body = [(line, cells) for line, cells in body if cells[labels].casefold() not in spare]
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
    if twice := [name for name in names if counts[name.casefold()] > 1 or not name]:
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
