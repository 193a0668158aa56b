"""Finding a text log's separator, its header and its first row from its first lines.

A line is left out only if it cannot be a rating. Where that is in doubt, the user is asked.
"""

import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from . import columns
from .columns import Wanted
from .messages import Refusal, quoted

# Where several fit equally, the first is taken: the later ones also occur inside values.
SEPARATORS = ("::", "\t", ";", "|", ",", " ")
# CSV readers take one ASCII character, so this one stands in for any other separator.
STAND_IN = "\x1f"

_NUMBER = re.compile(r"[-+]?([.,]?\d[\d.,]*(e[-+]?\d+)?|inf(inity)?|nan)", re.IGNORECASE)
_MISSING = re.compile(r"|-|\?|#?n/?a|null|none|\\n", re.IGNORECASE)
_USUAL_NAME = re.compile(
    rf"({columns.USER_WORDS}|{columns.ITEM_WORDS})([ _.-]?(id|name))?|[a-z]+[ _.-]id|[ui]?id",
    re.IGNORECASE,
)


class Given(NamedTuple):
    """What the command line says about the text."""

    separator: str | None
    header: str | None
    quotes: bool


class Layout(NamedTuple):
    separator: str
    quotes: bool
    width: int
    header: list[str] | None
    repeated: list[str]  # the chosen columns' names, if no row of ratings could be taken for them
    title: list[int]  # the lines that were left out above the header or the first row, from 1
    skip: int  # how many lines come before the first row
    chosen: list[int]  # as from columns.choose


class Record(NamedTuple):
    start: int  # its first line, from 0
    end: int
    cells: list[str]

    @property
    def extent(self) -> int:
        """The count of its cells up to the last that is not empty."""
        return max((at + 1 for at, cell in enumerate(self.cells) if cell), default=0)

    @property
    def is_one_cell(self) -> bool:
        return sum(map(bool, self.cells)) == 1

    @property
    def has_numbers(self) -> bool:
        return any(map(_NUMBER.fullmatch, self.cells))

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def delimiter_of(separator: str) -> str:
    return separator if len(separator) == 1 and separator.isascii() else STAND_IN


def find(lines: list[str], wanted: Wanted, given: Given) -> Layout:
    separators = [given.separator] if given.separator else SEPARATORS
    tables = {each: _records(lines, each, given.quotes) for each in separators}
    separator = max(tables, key=lambda each: _fit(tables[each]))
    records = tables[separator]
    if not records:
        raise Refusal("it holds no ratings")
    table = [record for record in records if not record.is_one_cell]
    if not table:
        shown = quoted(lines[records[0].start].rstrip("\n"))
        raise Refusal(f"line {records[0].start + 1}: {shown} has only one column; see --separator")

    width = _commonest(len(record.cells) for record in table)
    usual = _commonest(record.extent for record in table)
    top, *below = table[_place_of_header(table, wanted, range(usual, width + 1)) :]
    filled = min(max(record.extent for record in (top, *below)), width)
    has_header = given.header == "yes" or (
        given.header is None and (wanted.names() or _is_header(top, below, wanted, filled))
    )
    if has_header and len(top.cells) < usual:  # as R's write.table leaves its row names unnamed
        sizes = f"{len(top.cells)} names, but the log has {usual} columns"
        raise Refusal(f"line {top.start + 1}: the header has {sizes}")
    first, header = (top, top.cells) if has_header else (table[0], None)
    title = [record.start + 1 for record in records if record.start < first.start]
    skip, chosen = top.end if has_header else first.start, columns.choose(wanted, filled, header)
    repeated = [top.cell(column) for column in chosen] if header and not top.has_numbers else []
    return Layout(separator, given.quotes, width, header, repeated, title, skip, chosen)


def _place_of_header(table: list[Record], wanted: Wanted, extents: range) -> int:
    """The record that is the header, if there is one. A title may have separators in it too."""
    names = wanted.names()
    named = (at for at, record in enumerate(table) if names and names <= set(record.cells))
    full = (at for at, record in enumerate(table) if record.extent in extents)
    at = next(itertools.chain(named, full), 0)
    usual = [_has_usual_names(record, table) for record in table[at : at + 2]]
    return at + (usual == [False, True] and not names)


def _has_usual_names(top: Record, table: Sequence[Record]) -> bool:
    """A word that other rows have in the same column is a value."""
    rows = [row for row in table if row.cells != top.cells]
    count = sum(
        all(row.cell(column) != cell for row in rows)
        for column, cell in enumerate(top.cells)
        if _USUAL_NAME.fullmatch(cell)
    )
    return count >= (2 if top.has_numbers else 1)


def _records(lines: list[str], separator: str, quotes: bool) -> list[Record]:
    """Those that are not blank."""
    delimiter, records, start = delimiter_of(separator), [], 0
    delimited = (line.replace(separator, delimiter) for line in lines)
    reader = csv.reader(delimited, delimiter=delimiter, quotechar='"' if quotes else None)
    with contextlib.suppress(csv.Error):  # reading the rows will name the line
        for cells in reader:
            records.append(Record(start, reader.line_num, [unpadded(cell) for cell in cells]))
            start = reader.line_num
    return [record for record in records if record.extent]


def unpadded(cell: str) -> str:
    """A CSV reader leaves the quotes on a value that has a space before them."""
    inner = cell.strip()
    return inner[1:-1] if cell[:1] == " " and re.fullmatch(r'".*"', inner) else inner


def _commonest(sizes: Iterable[int]) -> int:
    """In a tie the later wins, since a title comes first."""
    return Counter(reversed(list(sizes))).most_common(1)[0][0]


def _fit(records: list[Record]) -> tuple[int, int]:
    """How many records agree on a width, and how many of three columns that gives."""
    widths = Counter(len(record.cells) for record in records if not record.is_one_cell)
    return max(((count, min(width, 3)) for width, count in widths.items()), default=(0, 0))


def _is_header(top: Record, below: Sequence[Record], wanted: Wanted, width: int) -> bool:
    is_unnamed = top.cells[0] in columns.INDEX_NAMES
    # pandas names columns by their numbers unless it is told otherwise.
    is_numbered = all(cell == str(at) for at, cell in enumerate(top.cells[is_unnamed:]))
    if _has_usual_names(top, below) or (is_unnamed and (is_numbered or not top.has_numbers)):
        return True
    user, item, *rating = columns.choose(wanted, width, None)
    if is_numbered and below:
        return any(not any(_NUMBER.fullmatch(row.cell(at)) for row in below) for at in (user, item))
    if any(_NUMBER.fullmatch(top.cell(column)) for column in (user, item, *rating)):
        return False
    if any(top.cell(column) == row.cell(column) for column in (user, item) for row in below):
        return False
    if rating:
        return not _MISSING.fullmatch(top.cell(rating[0]))
    verdicts = {_looks_like_a_name(top, below, column) for column in (user, item)} - {None}
    if len(verdicts) == 1:
        return bool(verdicts.pop())
    shown = f"{quoted(top.cell(user))} and {quoted(top.cell(item))}"
    raise Refusal(f"line {top.start + 1}: {shown} could be names or ids; give --header yes or no")


def _looks_like_a_name(top: Record, below: Sequence[Record], column: int) -> bool | None:
    """Ids mostly have digits, and names mostly do not. None where that tells nothing."""
    cells = [row.cell(column) for row in below]
    if not all(re.search(r"\d", cell) for cell in cells):
        return None
    if not re.search(r"\d", top.cell(column)):
        return True
    return None if cells and all(map(_NUMBER.fullmatch, cells)) else False
