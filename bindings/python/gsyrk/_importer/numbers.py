"""Reading a log's column of ratings, with numbers as people write them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .messages import Refusal, quoted

Where = Callable[[int], str]  # the place in the log of a block's row, such as "line 7"

_OTHER_MARK = {".": ",", ",": "."}
_THOUSANDS = "[1-9][0-9]{0,2}"


def first(flags: pa.Array) -> int:
    return int(pc.index(flags, True).as_py())


def first_outside_f32(values: NDArray[np.float64]) -> int | None:
    fits = np.abs(values) <= np.finfo(np.float32).max
    return None if fits.all() else int(fits.argmin())


def _fits(text: pa.Array, mark: str) -> pa.Array:
    """Whether each is a number with this decimal mark. The other mark may group its thousands."""
    whole = f"([0-9]+|{_THOUSANDS}([{_OTHER_MARK[mark]}][0-9]{{3}})+)"
    digits = f"({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)"
    return pc.match_substring_regex(text, f"^[-+]?{digits}([eE][-+]?[0-9]+)?$")


def _has_two_readings(text: pa.Array, mark: str) -> pa.Array:
    return pc.match_substring_regex(text, f"^[-+]?{_THOUSANDS}[{mark}][0-9]{{3}}$")


def _readings(written: str) -> str:
    decimal, whole = written.replace(",", "."), written.replace(",", "").replace(".", "")
    return f"{quoted(written)} could be {decimal} or {whole}"


def _plain(text: pa.Array, mark: str) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(text, _OTHER_MARK[mark], ""), mark, ".")


class Ratings:
    """Reads one block of the column after another.

    Unless the decimal mark is given, each value shows its own. Only those like 1.250 and 1,250 do
    not. The first has a decimal point, unless any value in the column has a decimal comma.
    """

    def __init__(self, mark: str | None) -> None:
        self.mark = mark
        # The first value of each kind, as its place and its text.
        self.with_comma: tuple[str, str] | None = None
        self.in_doubt: tuple[str, str] | None = None

    def read(self, column: pa.Array, where: Where) -> NDArray[np.float64]:
        """From text or f64."""
        numbers = column if pa.types.is_floating(column.type) else self._of_text(column, where)
        values: NDArray[np.float64] = numbers.to_numpy(zero_copy_only=False)
        if (at := first_outside_f32(values)) is not None:
            fault = self._fault(column[at : at + 1], values[at])
            if np.isnan(values).all() and "--decimal" not in fault:
                fault += "; --rating chooses another column, or none"
            raise Refusal(f"{where(at)}: the rating {fault}")
        if self.in_doubt and self.with_comma:
            (place, written), (other_place, other) = self.in_doubt, self.with_comma
            raise Refusal(
                f"{place}: the rating {_readings(written)}, since {other_place} has "
                f"{quoted(other)}; if points group thousands, give --decimal ,"
            )
        return values

    def _of_text(self, column: pa.Array, where: Where) -> pa.Array:
        """Null for text that is not clearly one number."""
        text = pc.replace_substring(column, "−", "-")
        if self.mark:
            plain = pc.if_else(_fits(text, self.mark), _plain(text, self.mark), None)
            return plain.cast(pa.float64())

        def example(flags: pa.Array) -> tuple[str, str] | None:
            return (where(at), column[at].as_py()) if (at := first(flags)) >= 0 else None

        self.in_doubt = self.in_doubt or example(_has_two_readings(text, "."))
        try:
            return text.cast(pa.float64())
        except pa.ArrowInvalid:
            point = _fits(text, ".")
        comma = pc.and_not(_fits(text, ","), point)
        self.with_comma = self.with_comma or example(comma)
        point = pc.and_not(point, _has_two_readings(text, ","))
        plain = pc.if_else(comma, _plain(text, ","), pc.if_else(point, _plain(text, "."), None))
        return plain.cast(pa.float64())

    def _fault(self, cell: pa.Array, value: Any) -> str:
        text = cell.cast(pa.string())
        if not (written := text[0].as_py()):
            return "is missing"
        if np.isfinite(value):
            return f"{quoted(written)} is too large for f32"
        if self.mark:
            return f"{quoted(written)} is not a finite number with --decimal {self.mark}"
        if first(_has_two_readings(text, ",")) == 0:
            return f"{_readings(written)}; give --decimal , or --decimal ."
        return f"{quoted(written)} is not a finite number"
