"""Reads a square table of results from a CSV file, as people and spreadsheets save one."""

import csv
import math
import re
from pathlib import Path

import numpy as np

from selfplay.arrays import Array
from selfplay.errors import SelfplayError

MAX_PLAYERS, MAX_BYTES = 1000, 30_000_000
BLANKS = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "x", "na", "n/a", "#n/a", "nan", "null", "none"}
Row = tuple[int, list[str]]  # a line's number, and its cells


def read_table(path: Path) -> tuple[list[str], Array]:
    """The players' names, and the row's result against the column; NaN where a cell is blank.

    Names may stand above the columns, before the rows, both or neither.
    """
    rows = _rows(path)
    width = max((len(cells) for _, cells in rows), default=0)
    if width > MAX_PLAYERS + 1 or len(rows) > MAX_PLAYERS + 10:
        raise SelfplayError(f"{path} has more than {MAX_PLAYERS:,} players, the most for a table")
    while len(rows) > 1 and width > 2 and not any(rows[0][1][1:]):  # a title
        rows.pop(0)
    if not rows:
        raise SelfplayError(f"{path} holds no table")
    rows = [(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    used = [column for column in range(width) if any(cells[column] for _, cells in rows)]
    rows = [(line, [cells[column] for column in used]) for line, cells in rows]

    header, firsts = _names(path, rows)
    body = [(line, cells[bool(firsts) :]) for line, cells in rows[bool(header) :]]
    table = np.array([[_number(path, line, cell) for cell in cells] for line, cells in body])
    names = firsts or header or [str(at + 1) for at in range(len(table))]
    keys = [name.casefold() for name in names]
    if twice := [name for at, name in enumerate(names) if keys.index(keys[at]) < at]:
        raise SelfplayError(f"{path} lists '{twice[0]}' twice")
    if header and firsts:  # the columns may be in another order
        columns = [name.casefold() for name in header]
        if missing := [name for name in names if name.casefold() not in columns]:
            raise SelfplayError(f"{path} has a row for '{missing[0]}' but no such column: {header}")
        table = table[:, [columns.index(key) for key in keys]]
    return names, table


def _rows(path: Path) -> list[Row]:
    if path.stat().st_size > MAX_BYTES:
        raise SelfplayError(f"{path} is over {MAX_BYTES:,} bytes, too large for a table")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise SelfplayError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    lines = ["" if line.startswith(("#", "sep=")) else line for line in text.split("\n")]
    # The last row is of numbers, where a comma may be a decimal one but nothing else is.
    last = re.sub('"[^"]*"', "", next((line for line in lines[::-1] if re.search(r"\d", line)), ""))
    delimiter = next((each for each in "\t;|," if each in last), " ")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        # Our own files put an apostrophe before a name that a spreadsheet would take for a formula.
        rows = [
            (reader.line_num, [re.sub("^'(?=[-=+@])", "", c.strip()) for c in r]) for r in reader
        ]
    except csv.Error as error:
        raise SelfplayError(f"{path}, line {reader.line_num}: {error}") from None
    return [(line, cells) for line, cells in rows if any(cells)]


def _names(path: Path, rows: list[Row]) -> tuple[list[str], list[str]]:
    """Those above the columns and those before the rows; either may be empty."""
    top, firsts = rows[0][1], [cells[0] for _, cells in rows]
    extra = len(rows) - len(top)
    if extra == 1:
        return top, []
    if extra == -1 and not any(map(_is_text, top[1:])):
        return [], firsts
    if extra == 0 and not top[-1] and top[:-1] == firsts[1:]:  # R leaves out the corner
        return top[:-1], firsts[1:]
    if extra == 0:
        # Names may be numbers, such as episodes; then they are the same along both edges.
        numbered = not top[0] and len(top) > 2 and sorted(top[1:]) == sorted(firsts[1:])
        return (top[1:], firsts[1:]) if numbered or any(map(_is_text, top)) else ([], [])
    raise SelfplayError(
        f"{path} has {len(rows)} rows and {len(top)} columns, names included; a table needs one "
        "row and one column for each player, and nothing else"
    )


def _value(cell: str) -> float | None:
    if cell.lower() in BLANKS:
        return math.nan
    text = "".join(cell.split()).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    text = re.sub(r"^\((.*)\)$", r"-\1", text)  # an accountant's negative
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None


def _is_text(cell: str) -> bool:
    return _value(cell) is None


def _number(path: Path, line: int, cell: str) -> float:
    value = _value(cell)
    if value is None or math.isinf(value):
        raise SelfplayError(f"{path}, line {line}: '{cell}' is not a number such as 0.75 or 75%")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell):
        raise SelfplayError(
            f"{path}, line {line}: '{cell}' could be {value:g} or {1000 * value:g}; write it with "
            "a decimal point and no thousands separator"
        )
    return value
