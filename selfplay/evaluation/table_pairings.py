"""A table of results that is written as rows of two players and the first one's result."""

from pathlib import Path

import numpy as np

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.table_cells import CROSS, MAX_PLAYERS, Row, is_text, number

GAME_RESULTS = {"1-0": "1", "0-1": "0", "1/2-1/2": "0.5", ".5-.5": "0.5", "0.5-0.5": "0.5"}


def is_list_of_pairings(rows: list[Row]) -> bool:
    last = rows[-1].cells
    return len(last) == 3 and is_text(last[0]) and is_text(last[1]) and not is_text(_result(last))


def read_pairings(path: Path, rows: list[Row]) -> tuple[list[str], Array]:
    """As `read_table`. The results of a pair that is listed several times are averaged."""
    if is_text(_result(rows[0].cells)):  # a header
        rows = rows[1:]
    spellings: dict[str, str] = {}
    for row in rows:
        for name in row.cells[:2]:
            spellings.setdefault(name.casefold(), name)
    if len(spellings) > MAX_PLAYERS:
        raise SelfplayError(f"{path} has more than {MAX_PLAYERS:,} players, the most for a table")
    places = {name: at for at, name in enumerate(spellings)}
    firsts, seconds = np.array([[places[n.casefold()] for n in row.cells[:2]] for row in rows]).T
    commas = any("," in row.cells[2] for row in rows)
    results = np.array([number(path, line, _result(cells), commas) for line, cells in rows])
    played = ~np.isnan(results)

    totals = np.zeros((len(places), len(places)))
    counts = np.zeros_like(totals)
    np.add.at(totals, (firsts[played], seconds[played]), results[played])
    np.add.at(counts, (firsts[played], seconds[played]), 1)
    are_shares = bool(((results[played] >= 0) & (results[played] <= 1)).all())
    if are_shares or (results < 0).any():  # then each result also counts for the other side
        totals = totals + (counts.T if are_shares else 0) - totals.T
        counts = counts + counts.T
    return list(spellings.values()), totals / np.where(counts, counts, np.nan)


def _result(cells: list[str]) -> str:
    written = cells[2].replace(" ", "").replace("\N{EN DASH}", "-")
    return "" if CROSS.fullmatch(written) else GAME_RESULTS.get(written, cells[2])
