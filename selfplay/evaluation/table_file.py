"""Finds a square table of results among the names, totals and notes of a file."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.table_cells import CROSS, Row, is_text, number, read_rows, value_of
from selfplay.evaluation.table_pairings import is_list_of_pairings, read_pairings

SUMMARIES = {"total", "sum", "mean", "average", "avg", "points", "pts", "score"}
#: Other columns of numbers that a tournament's table has.
NOTES = {"", "#", "no", "nr", "rank", "place", "pos", "seed", "elo", "rating", "rtg", "games", "%"}
NOTES |= {"played", "wins", "draws", "losses", "w", "d", "l", "sb", "tb", "tiebreak", "perf"}


def read_table(path: Path) -> tuple[list[str], Array]:
    """The players' names, and the row's result against the column; NaN where a cell is blank.

    Names may stand above the columns, beside the rows, both or neither.
    """
    rows = read_rows(path)
    if is_list_of_pairings(rows) and not CROSS.fullmatch(rows[-1].cells[1]):
        return read_pairings(path, rows)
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
    return names, _results(path, body, columns)


def _results(path: Path, body: list[Row], columns: list[int]) -> Array:
    written = [[cells[at] for at in columns] for _, cells in body]
    commas = any("," in cell for cells in written for cell in cells)
    in_percent = any(cell.endswith("%") for cells in written for cell in cells)
    for own, cells in enumerate(written):
        if CROSS.fullmatch(cells[own]) or (in_percent and value_of(cells[own]) == 0):
            cells[own] = ""
    lines = zip((row.line for row in body), written, strict=True)
    return np.array([[number(path, line, cell, commas) for cell in cells] for line, cells in lines])


def _label_column(rows: list[Row]) -> int | None:
    """The column that holds the rows' names, if any does."""
    top = rows[0].cells
    below = [row.cells for row in rows[1:]]
    worded = [at for at in range(len(top)) if 2 * sum(is_text(c[at]) for c in below) > len(below)]
    if worded:  # of several, the one that names the columns
        keys = {name.casefold() for name in top}
        return max(worded, key=lambda at: sum(cells[at].casefold() in keys for cells in below))
    # Names may be numbers, such as episodes. Then they are the same along both edges.
    corner = not top[0] or is_text(top[0])
    return 0 if corner and sorted(top[1:]) == sorted(cells[0] for cells in below) else None


def _has_header(rows: list[Row], labels: int | None) -> bool:
    top = [cell for at, cell in enumerate(rows[0].cells) if at != labels]
    # Numbered columns come in order, as results hardly would.
    numbers = [cell for cell in top if cell.isdecimal()]
    is_numbered = len(numbers) > 1 and numbers == _numbers_up_to(len(numbers))
    has_words = 2 * sum(map(is_text, top)) > len(top)
    return len(rows) == len(top) + 1 or has_words or (is_numbered and labels is not None)


def _numbers_up_to(count: int) -> list[str]:
    return [str(at + 1) for at in range(count)]


def _paired(
    path: Path, top: list[str], body: list[Row], columns: list[int], labels: int
) -> tuple[list[Row], list[int]]:
    """Each player's row and column. Totals, and columns without numbers, are left out."""
    by_name = {top[at].casefold(): at for at in columns}
    while body and _is_summary(body, labels, by_name):
        body = body[:-1]
    if not body:
        raise SelfplayError(f"{path} holds names but no results")
    _refuse_repeats(path, [cells[labels] for _, cells in body])
    keys = [cells[labels].casefold() for _, cells in body]
    if not by_name.keys() & set(keys):
        keys = _numbers_of_rows(body, labels)
    for (line, cells), key in zip(body, keys, strict=True):
        if key not in by_name:
            raise SelfplayError(
                f"{path}, line {line}: there is a row for {cells[labels]!r} but no such column; "
                "one line of names or of numbers from 1 must stand above the rows"
            )
    paired = [by_name[key] for key in keys]
    for at in sorted(set(columns) - set(paired)):
        is_spare = top[at].casefold().rstrip(".") in SUMMARIES | NOTES
        if not is_spare and any(re.match(r"-?[\d.]", cells[at]) for _, cells in body):
            raise SelfplayError(f"{path} has a column for {top[at]!r} but no row of its own")
    return body, paired


def _numbers_of_rows(body: list[Row], labels: int) -> list[str]:
    """For numbered columns. Rows go by the numbers beside their names, or else by their order."""
    in_order = _numbers_up_to(len(body))
    for at in reversed(range(labels)):
        written = [cells[at].rstrip(".") for _, cells in body]
        if set(written) == set(in_order):
            return written
    return in_order


def _is_summary(body: list[Row], labels: int, by_name: dict[str, int]) -> bool:
    """Whether the last row sums the others up. A player may be called Average too."""
    name = body[-1].cells[labels].casefold()
    if name not in SUMMARIES or name not in by_name:
        return name in SUMMARIES
    keys = [cells[labels].casefold() for _, cells in body[:-1]]
    columns = [by_name[key] for key in keys if key in by_name.keys() - SUMMARIES]
    players = [cells for _, cells in body[:-1] if cells[labels].casefold() not in SUMMARIES]
    if not columns or len(columns) != len(players):
        return True
    table = np.array([[value_of(cells[at]) for at in columns] for cells in players], float)
    own = np.array([value_of(cells[by_name[name]]) for cells in players], float)
    against_others = np.where(np.eye(len(table)), np.nan, table)
    rounding = 0.011 * np.nanmax(np.abs(own), initial=1)
    for results in (table, against_others):
        sums = np.nansum(results, 1)
        means = sums / np.maximum(1, np.isfinite(results).sum(1))
        if any(np.allclose(own, each, rtol=0, atol=rounding) for each in (sums, means)):
            return True
    return False


def _refuse_repeats(path: Path, names: list[str]) -> None:
    counts = Counter(name.casefold() for name in names)
    twice = [name for name in names if counts[name.casefold()] > 1 or not name]
    if twice:
        fault = f"lists '{twice[0]}' twice" if twice[0] else "has a row or column without a name"
        raise SelfplayError(f"{path} {fault}")
