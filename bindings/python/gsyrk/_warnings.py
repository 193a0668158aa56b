"""What a checked call says about the numerical problems that the library has counted."""

import inspect
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._contexts import Counts
from ._options import DIVISORS
from ._types import CODES

Fields = dict[str, Any]

_NO_EIGENVALUES, _NO_POWER, _NO_SOLUTION = 1, 2, 4  # eigh's info, as in gsyrk.h
_LIBRARIES = "gsyrk.", "torch.", "jax."


def warn(text: str) -> None:
    """Names the line that called gsyrk, which may have come through PyTorch's or JAX's own code."""
    frame, level = inspect.currentframe(), 1
    while frame and str(frame.f_globals.get("__name__")).startswith(_LIBRARIES):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, RuntimeWarning, stacklevel=level)


def texts(counts: Counts, fields: Fields, eigh_info: NDArray[Any] | None) -> Iterator[str]:
    """One text for each cause."""
    overflows, undefined, failed, nonfinite = counts
    if overflows:
        yield f"{overflows} values overflowed out_type"
    if undefined:
        yield f"{undefined} batches are NaN, because their weights {_undefined_cause(fields)}"
    # A batch that is undefined has also been flagged, and counted as failed.
    if eigh_info is None:
        yield from _of_solve(nonfinite, failed - nonfinite - undefined, fields)
    else:
        yield from _of_eigh(eigh_info, undefined, fields)


def _undefined_cause(fields: Fields) -> str:
    if fields["divisor"] == DIVISORS["sum"]:
        return "sum to 0 or less and so give no divisor"
    if fields["divisor"] == DIVISORS["sum-1"]:
        return "sum to 1 or less and so give no divisor"
    return "sum to 0 and so give no mean"


def _of_solve(nonfinite: int, indefinite: int, fields: Fields) -> Iterator[str]:
    outcome = "their info is not 0 and their solutions are NaN"
    if nonfinite:
        yield (
            f"{nonfinite} systems hold NaN or Inf, from the source, the rhs or another argument, "
            f"or from an overflow; {outcome}"
        )
    if indefinite > 0:
        yield f"{indefinite} systems are not positive definite; {outcome}{_lost_ridges(fields)}"


def _of_eigh(info: NDArray[Any], undefined: int, fields: Fields) -> Iterator[str]:
    if (count := np.count_nonzero(info & _NO_EIGENVALUES) - undefined) > 0:
        yield (
            f"{count} matrices hold NaN or Inf, from an argument or an overflow, or did not "
            f"converge; their info is {_NO_EIGENVALUES} and their results are NaN"
        )
    if count := np.count_nonzero(info & _NO_POWER):
        exponent = fields["eigh.exponent"]
        cause = "are not positive definite" if exponent < 0 else "have a negative eigenvalue"
        yield (
            f"{count} matrices {cause}, and so have no power {exponent:g}; their info includes "
            f"{_NO_POWER} and their powers are NaN{_lost_ridges(fields)}"
        )
    if count := np.count_nonzero(info & _NO_SOLUTION):
        yield (
            f"{count} systems are not positive definite, or have NaN or Inf in b or x; their info "
            f"includes {_NO_SOLUTION} and their solutions are NaN{_lost_ridges(fields)}"
        )


def _lost_ridges(fields: Fields) -> str:
    """A sentence on each ridge that is too small for the arithmetic to hold."""
    if CODES["f64"] in (fields["source_type"], fields["out_type"]):
        return ""
    return "".join(
        f". {name}={value:g} rounds to 0 in f32; out_type='f64' makes the arithmetic f64"
        for name, value in fields.items()
        if name.startswith("ridge") and isinstance(value, float) and np.float32(value) == 0 != value
    )
