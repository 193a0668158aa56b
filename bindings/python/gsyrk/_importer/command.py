"""The command line, and the steps of an import."""

import argparse
import codecs
import contextlib
import gzip
import io
import signal
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn, cast

from .. import __version__
from .columns import Wanted
from .layout import Given
from .messages import Refusal, say

FAILED, REFUSED = 1, 2  # as the gsyrk program exits
DESCRIPTION = """Turns a log of ratings into a sparse matrix of users by items, in an HDF5 file.
LOG is CSV, TSV, MovieLens's :: form or Parquet, gzipped or not. A COLUMN is a name in its header,
or a number from 0."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(f"{message}; see --help")


def parse_arguments(words: Sequence[str]) -> argparse.Namespace:
    parser = Parser("gsyrk-import", description=DESCRIPTION, allow_abbrev=False)
    add = parser.add_argument
    add("log", type=Path, metavar="LOG", help="a file or a pipe")
    add("-o", "--output", type=Path, required=True, help="the HDF5 file to write")
    add("--user", metavar="COLUMN", help="the users' ids (the first column)")
    add("--item", metavar="COLUMN", help="the items' ids (the second)")
    add("--rating", metavar="COLUMN", help="the ratings (the third), or none to make each 1")
    add(
        "--repeats",
        choices=("sum", "last", "mean"),
        default="sum",
        help="what becomes of several rows with one user and item (sum)",
    )
    add("--header", choices=("yes", "no"), help="whether a text log has one (found from the text)")
    add(
        "--separator",
        type=separator,
        metavar="TEXT",
        help="between columns, or tab (found from the text)",
    )
    add(
        "--encoding",
        type=encoding,
        metavar="NAME",
        help="such as cp1252 (UTF-8, or UTF-16 by its byte-order mark)",
    )
    add(
        "--decimal",
        choices=(".", ","),
        metavar="MARK",
        help="a point or a comma; the other one may group thousands (found from the ratings)",
    )
    add("--no-quotes", action="store_true", help='take " as a character like any other')
    add("--force", action="store_true", help="replace OUTPUT if it exists")
    add("--quiet", action="store_true", help="print only errors")
    add("--version", action="version", version=f"gsyrk-import {__version__}")
    return parser.parse_args(words)


def separator(text: str) -> str:
    if not text or set(text) & set('"\r\n'):
        raise ValueError
    return "\t" if text in ("tab", r"\t") else text


def encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ValueError from None
    return codecs.lookup(name).name


@contextlib.contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    """The log's bytes, decompressed. Its name says nothing about its format."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise Refusal(f"cannot read it: {error.strerror}") from None
    with file:
        try:
            is_gzip = file.peek(2).startswith(b"\x1f\x8b")
            yield cast(io.BufferedReader, gzip.GzipFile(fileobj=file)) if is_gzip else file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise Refusal(f"its gzip data is damaged or cut short: {error}") from None


def run(options: argparse.Namespace) -> None:
    try:
        from . import matrix, numbers, output, parquet, text
    except ImportError as error:
        raise Refusal(f"{error}; pip install 'gsyrk[import]' brings what it needs") from None

    def note(words: str) -> None:
        if not options.quiet:
            say(words)

    target = output.checked(options.output, options.log, options.force)
    wanted = Wanted(options.user, options.item, options.rating)
    column = numbers.Ratings(options.decimal)
    with matrix.Matrix(target.parent) as ratings:
        try:
            with opened(options.log) as log:
                if log.peek(4).startswith(parquet.MAGIC):
                    blocks = parquet.read(log, wanted, column, target.parent, note)
                else:
                    given = Given(options.separator, options.header, not options.no_quotes)
                    blocks = text.read(log, options.encoding, wanted, given, column, note)
                for rows in blocks:
                    ratings.add(rows)
            ratings.sort(options.repeats)
        except Refusal as refusal:
            raise Refusal(f"{options.log}: {refusal}") from None
        output.write(target, ratings, options.repeats, options.force)

    if repeats := ratings.rows - ratings.entries:
        done = {"sum": "summed", "last": "replaced by the last", "mean": "averaged"}
        note(
            f"note: {repeats} of {ratings.rows} rows repeat a user and an item; "
            f"each pair's ratings were {done[options.repeats]} (see --repeats)"
        )
    users, items = ratings.shape
    note(f"wrote {options.output}: {ratings.entries} ratings by {users} users of {items} items")


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # ends at once, and without a traceback
    try:
        run(parse_arguments(sys.argv[1:]))
    except (Refusal, OSError, MemoryError) as error:
        say(str(error) or "out of memory")
        sys.exit(REFUSED if isinstance(error, Refusal) else FAILED)
