"""Reading a text log. PyArrow parses it, a block of whole lines at a time, so that memory is
bounded and every row's line is known."""

import codecs
import csv
import io
import itertools
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from . import columns, layout, rows
from .columns import Wanted
from .layout import Given, Layout
from .messages import Refusal, quoted
from .numbers import Ratings

# In characters. A block is also the limit of a line, and of a quoted value.
HEAD, BLOCK = 1 << 16, 1 << 23

# Bytes that the encoding does not have become NUL. That is refused in an id, and harmless in a
# column that is not read.
codecs.register_error("gsyrk-nul", lambda error: ("\0", error.end))  # type: ignore[attr-defined]
csv.field_size_limit(BLOCK)


def read(
    log: io.BufferedReader,
    encoding: str | None,
    wanted: Wanted,
    given: Given,
    ratings: Ratings,
    note: Callable[[str], None],
) -> Iterator[rows.Rows]:
    is_utf16 = log.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = encoding or ("utf-16" if is_utf16 else "utf-8")
    stream = io.TextIOWrapper(log, encoding, "gsyrk-nul")
    text = _whole_lines(stream, HEAD, 1)
    if text.partition("\n")[0].count("\0") > 3 or text.startswith(("PK\3\4", "BZh9")):
        raise Refusal(f"line 1 is not {encoding} text; give --encoding, or save the log as CSV")
    lines = list(io.StringIO(text))
    found = layout.find(lines, wanted, given)
    for line in found.title:
        note(f"note: line {line} is left out as a title: {quoted(lines[line - 1].strip())}")
    for words in columns.describe(wanted, found.chosen, found.header):
        note(words)

    text, line = "".join(lines[found.skip :]), found.skip + 1
    while text := text + _whole_lines(stream, BLOCK, line + text.count("\n")):
        block = Block(text, line, found)
        if not block.parse() or block.may_misuse_quotes():
            block.find_rows(stream)
            block.parse()
        yield block.rows(ratings)
        text, line = "", block.end


def _whole_lines(stream: TextIO, size: int, line: int) -> str:
    """`line` is the number of the first."""
    text = stream.read(size)
    rest = stream.readline(BLOCK)
    if len(rest) == BLOCK:
        line += text.count("\n")
        raise Refusal(f"line {line} is longer than {BLOCK} characters")
    # Files that were joined have their byte-order marks, and DOS's end of file, anywhere.
    text = (text + rest).replace("\ufeff", "").replace("\n\x1a", "\n")
    return text if text[-1:] in ("", "\n") else text + "\n"


class Block:
    """Whole lines of the log, from line `first` up to `end`."""

    def __init__(self, text: str, first: int, found: Layout) -> None:
        self.layout, self.delimiter = found, layout.delimiter_of(found.separator)
        self.text, self.first = self._delimited(text), first
        self.end = first + text.count("\n")
        self.lines: NDArray[np.int64] = np.arange(first, self.end)  # on which each row begins
        self.misfits: list[Any] = []  # PyArrow's account of each row with another width

    def _delimited(self, text: str) -> str:
        return text.replace(self.layout.separator, self.delimiter)

    def parse(self) -> bool:
        """False if `lines` does not fit, because a quoted value goes on past a line's end."""
        names = [str(column) for column in range(self.layout.width)]
        used = [names[column] for column in self.layout.chosen]
        # The last row is empty. It is missing from the table if a quote before it is still open.
        data = (self.text + self.delimiter * (len(names) - 1) + "\n").encode()
        self.misfits.clear()
        self.table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                quote_char=self.layout.quotes and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=self._set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=used, column_types=dict.fromkeys(used, pa.string())
            ),
        )
        return len(self.table) + len(self.misfits) == len(self.lines) + 1

    def may_misuse_quotes(self) -> bool:
        """Whether a value may go on after its closing quote, for which PyArrow drops both."""
        if not self._has_quotes():
            return False
        ends = rf"\n\x{ord(self.delimiter):02x}"
        pattern = rf'(^|[{ends}])"([^"]|"")*" *[^{ends}" ]'
        return bool(pc.match_substring_regex(self.text, pattern).as_py())

    def _has_quotes(self) -> bool:
        return self.layout.quotes and '"' in self.text

    def _set_aside(self, row: object) -> str:
        self.misfits.append(row)
        return "skip"

    def find_rows(self, stream: TextIO) -> None:
        """Sets `lines`, and extends the block to the end of its last row. PyArrow tells no lines,
        and would let a stray quote swallow the rows after it, which Python's reader refuses."""
        extra: list[str] = []

        def further() -> Iterator[str]:
            while line := stream.readline(BLOCK):
                extra.append(self._delimited(line.removesuffix("\n") + "\n"))
                yield extra[-1]

        source = itertools.chain(io.StringIO(self.text), further())
        reader, starts = csv.reader(source, delimiter=self.delimiter, strict=True), [self.first]
        try:
            while starts[-1] < self.end:
                next(reader)
                starts.append(self.first + reader.line_num)
        except csv.Error:
            raise Refusal(
                f"line {starts[-1]}: a value begins with a quote, but does not end with one; "
                "if quotes are part of the values, give --no-quotes"
            ) from None
        self.text += "".join(extra)
        self.lines, self.end = np.array(starts[:-1]), starts[-1]

    def rows(self, ratings: Ratings) -> rows.Rows:
        """Leaves out blank rows, and the header where it comes again."""
        for row in self.misfits:
            if row.text.replace(self.delimiter, "").strip():
                shown = quoted(row.text.replace(self.delimiter, self.layout.separator))
                raise Refusal(
                    f"line {self.lines[row.number - 1]}: the log has {row.expected_columns} "
                    f"columns, but {shown} has {row.actual_columns}"
                )
        lines = np.delete(self.lines, [row.number - 1 for row in self.misfits])
        cells = [self._cleaned(column.combine_chunks()) for column in self.table[:-1].columns]
        left_out = _all_equal(cells, [""] * len(cells))
        if self.layout.repeated:
            left_out |= _all_equal(cells, self.layout.repeated)
        if left_out.any():
            cells, lines = [column.filter(~left_out) for column in cells], lines[~left_out]
        return rows.checked(cells, ratings, lambda at: f"line {lines[at]}")

    def _cleaned(self, column: pa.Array) -> pa.Array:
        """As layout.unpadded, and with the log's own separator where a value has it in quotes."""
        if self._has_quotes():
            column = pc.replace_substring_regex(column, r'^ +"(.*)"\s*$', r"\1")
            column = pc.replace_substring(column, self.delimiter, self.layout.separator)
        return pc.utf8_trim_whitespace(column)


def _all_equal(cells: list[pa.Array], values: list[str]) -> NDArray[np.bool_]:
    matches = map(pc.equal, cells, values)
    return np.asarray(np.all([match.to_numpy(zero_copy_only=False) for match in matches], axis=0))
