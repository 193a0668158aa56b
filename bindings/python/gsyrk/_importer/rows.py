"""A block of a log's rows, and the rules that its ids and ratings keep in any format."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .messages import Refusal, quoted

Where = Callable[[int], str]  # the place in the log of a block's row, such as "line 7"

NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_DECIMAL_COMMA = r"^([-+]?[0-9]*),([0-9]+([eE][-+]?[0-9]+)?)$"
_THOUSANDS = r"^[-+]?[1-9][0-9]{0,2},[0-9]{3}$"


class Rows(NamedTuple):
    users: pa.Array
    items: pa.Array
    ratings: NDArray[np.float64]


def checked(columns: list[pa.Array], where: Where) -> Rows:
    """From two columns of text, and perhaps a third of text or f64."""
    users, items, *rest = columns
    for role, ids in ("user", users), ("item", items):
        if (at := _first(pc.equal(ids, "").fill_null(True))) >= 0:
            raise Refusal(f"{where(at)}: the {role} is missing")
        if (at := _first(pc.match_substring(ids, "\0"))) >= 0:
            shown = quoted(ids[at].as_py().replace("\0", "\ufffd"))
            raise Refusal(f"{where(at)}: the {role} {shown} is not valid text; see --encoding")
    return Rows(users, items, _ratings(rest[0], where) if rest else np.ones(len(users)))


def _first(flags: pa.Array) -> int:
    return int(pc.index(flags, True).as_py())


def _ratings(column: pa.Array, where: Where) -> NDArray[np.float64]:
    try:
        numbers = column.cast(pa.float64())
    except pa.ArrowInvalid:
        numbers = _as_people_write(column)
    values: NDArray[np.float64] = numbers.to_numpy(zero_copy_only=False)
    if (at := first_outside_f32(values)) is not None:
        remedy = "; --rating chooses another column, or none" * bool(np.isnan(values).all())
        raise Refusal(f"{where(at)}: the rating {_fault(column[at : at + 1], values[at])}{remedy}")
    return values


def _as_people_write(column: pa.Array) -> pa.Array:
    """Takes decimal commas and Unicode's minus. Null for text that is not clearly one number."""
    column = pc.replace_substring(column, "−", "-")
    text = pc.replace_substring_regex(column, _DECIMAL_COMMA, r"\1.\2")
    is_clear = pc.and_not(
        pc.match_substring_regex(text, NUMBER), pc.match_substring_regex(column, _THOUSANDS)
    )
    return pc.if_else(is_clear, text, None).cast(pa.float64())


def first_outside_f32(values: NDArray[np.float64]) -> int | None:
    fits = np.abs(values) <= np.finfo(np.float32).max
    return None if fits.all() else int(fits.argmin())


def _fault(cell: pa.Array, value: Any) -> str:
    text = cell.cast(pa.string())
    if not (written := text[0].as_py()):
        return "is missing"
    if _first(pc.match_substring_regex(text, _THOUSANDS)) == 0:
        readings = written.replace(",", "."), written.replace(",", "")
        return (
            f"{quoted(written)} could be {readings[0]} or {readings[1]}; write it as one of those"
        )
    cause = "is too large for f32" if np.isfinite(value) else "is not a finite number"
    return f"{quoted(written)} {cause}"
