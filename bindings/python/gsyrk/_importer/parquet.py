"""Reading a Parquet log, a block of rows at a time."""

import contextlib
import gzip
import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from . import columns, rows
from .columns import Wanted
from .messages import Refusal, quoted
from .numbers import Ratings

MAGIC = b"PAR1"
BLOCK, BUFFER = 1 << 19, 1 << 20  # rows, and the bytes that are read ahead in each column


def read(
    log: io.BufferedIOBase,
    wanted: Wanted,
    ratings: Ratings,
    scratch: Path,
    note: Callable[[str], None],
) -> Iterator[rows.Rows]:
    with contextlib.ExitStack() as stack:
        if isinstance(log, gzip.GzipFile) or not log.seekable():  # Parquet is read from its end
            copy = stack.enter_context(tempfile.TemporaryFile(dir=scratch))
            shutil.copyfileobj(log, copy)
            log = copy
        try:
            file = pyarrow.parquet.ParquetFile(log, buffer_size=BUFFER, pre_buffer=False)
            yield from _blocks(file, wanted, ratings, note)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            raise Refusal(f"its Parquet data cannot be read: {error}") from None


def _blocks(
    file: pyarrow.parquet.ParquetFile, wanted: Wanted, ratings: Ratings, note: Callable[[str], None]
) -> Iterator[rows.Rows]:
    # pandas adds its row numbers as a last column, which must not become the rating.
    header = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    chosen = columns.choose(wanted, len(header), header)
    for words in columns.describe(wanted, chosen, header):
        note(words)
    names, first = [header[column] for column in chosen], 1
    for name in names:
        if header.count(name) > 1:
            raise Refusal(f"several columns are named {quoted(name)}")

    def where(at: int) -> str:
        return f"row {first + at}"

    for block in file.iter_batches(BLOCK, columns=names, use_threads=False):
        cells = zip(Wanted._fields, names, strict=False)
        converted = [_converted(block[name], role, name) for role, name in cells]
        yield rows.checked(converted, ratings, where)
        first += len(block)


def _converted(column: pa.Array, role: str, name: str) -> pa.Array:
    """Ids as text, and ratings as text or f64."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    is_float = pa.types.is_floating(column.type)
    is_number = is_float or pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
    try:
        column.validate(full=True)  # that text is UTF-8
        if role == "rating" and is_number:
            return column.cast(pa.float64(), safe=False)
        # One missing id makes pandas hold all of them as floats.
        return (column.cast(pa.int64()) if is_float else column).cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise Refusal(f"column {quoted(name)} cannot be the {role}: {error}") from None
