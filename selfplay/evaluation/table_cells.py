"""The cells of a table file as people and spreadsheets save one, and the numbers in them."""

import csv
import math
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from selfplay.base.errors import SelfplayError

MAX_PLAYERS, MAX_BYTES = 1000, 30_000_000
PAIRING_CELLS = 5  # two names and a result, between the bars of a Markdown row
BLANKS = {"", "-", "\N{EN DASH}", "\N{EM DASH}", "na", "n/a", "#n/a", "nan", "null", "none"}
#: What crosstables put on the diagonal. One of these may also be a player's name.
CROSS = re.compile(r"[x*#.\N{MULTIPLICATION SIGN}\N{BULLET}\N{BLACK SQUARE}\\/-]+", re.I)
MARKDOWN_RULE = re.compile(r"(?=.*\|)(?=.*--)[\s|:-]+")
HALF = "\N{VULGAR FRACTION ONE HALF}"


class Row(NamedTuple):
    line: int  # its number in the file, for messages
    cells: list[str]


def read_rows(path: Path) -> list[Row]:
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
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise SelfplayError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from None
    text = unicodedata.normalize("NFKC", text.replace(HALF, ".5"))  # 1½ would become 11/2
    return ["" if _is_decoration(line) else line for line in text.split("\n")]


def _is_decoration(line: str) -> bool:
    is_comment = line.startswith("# ") and not re.match(r"#\s+(\||player|name)", line, re.I)
    return is_comment or line.startswith(("sep=", "```")) or bool(MARKDOWN_RULE.fullmatch(line))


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
            most_rows = MAX_PLAYERS**2 if len(cells) <= PAIRING_CELLS else MAX_PLAYERS
            if max(len(cells) - MAX_PLAYERS, len(rows) - most_rows) > 10:  # names and totals
                raise SelfplayError(
                    f"{path} has more than {MAX_PLAYERS:,} players, the most for a table"
                )
    except csv.Error as error:
        raise SelfplayError(f"{path}, line {reader.line_num}: {error}") from None
    return rows


def _is_title(row: Row) -> bool:
    return is_text(row.cells[0]) and not any(row.cells[1:])


def _cell(text: str) -> str:
    """Our own files put an apostrophe before a name that a spreadsheet would take for a formula."""
    cell = re.sub(r"^\*\*(.*[^*].*)\*\*$", r"\1", text.strip())  # Markdown's bold
    return cell[1:] if re.match("'[-=+@]", cell) else cell


def value_of(cell: str) -> float | None:
    if cell.lower() in BLANKS:
        return math.nan
    text = "".join(cell.split()).replace("\N{MINUS SIGN}", "-").replace(",", ".")
    text = f"-{text[1:-1]}" if text[0] + text[-1] == "()" else text  # an accountant's negative
    if text == "1/2":
        return 0.5
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None


def is_text(cell: str) -> bool:
    return value_of(cell) is None


def number(path: Path, line: int, cell: str, commas: bool) -> float:
    """With `commas` in the table, a point may be for thousands too."""
    value = value_of(cell)
    if value is None or math.isinf(value):
        raise SelfplayError(f"{path}, line {line}: {cell!r} is not a number such as 0.75 or 75%")
    if commas and re.fullmatch(r"\W?[1-9]\d{0,2}[,.]\d{3}\W?", cell):
        raise SelfplayError(
            f"{path}, line {line}: '{cell}' could be {value:g} or {1000 * value:g}; write numbers "
            "with a decimal point and no thousands separator"
        )
    return value
