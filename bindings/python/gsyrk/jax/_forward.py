"""A function's results, with the plain function's errors and warnings wherever they can be had."""

import re
from typing import Any

import jax
import numpy as np

from .. import _eigh, _gemm, _gram
from .._call import Call
from .._gradients import Arguments
from .._lists import unused_entries
from .._options import flag
from .._types import CODES, type_of
from .._warnings import Fields, texts, warn
from . import _custom_call
from ._buffers import JAX, is_traced, wrapped

_PLAIN: dict[str, Any] = {
    "gram": _gram.gram,
    "solve": _gram.solve,
    "eigh": _eigh.eigh,
    "gemm": _gemm.gemm,
}
_ERRORS = {"OUT_OF_RANGE": IndexError, "INVALID_ARGUMENT": ValueError}
_REPORT_WORDS = 10  # of 32 bits, in a gs_xla_report


def forward(operation: str, arguments: Arguments) -> tuple[Any, Any]:
    """Takes arguments that are `prepared`. Returns the results, and a checked call's report."""
    check = flag("check", arguments.get("check", True))
    buffers = {name: wrapped(value) for name, value in arguments.items()}
    # The checks that read values are left to the handler, which has them under jit too.
    call = _PLAIN[operation].__wrapped__(**buffers | {"check": False})
    further: dict[str, Any] = {"check": check}
    if operation == "gemm":
        further["count_overflows"] = check
    if "base" in call.fields:
        further["base_type"] = CODES.get(type_of(arguments["base"].dtype) or "", 0)
    if check:
        further["report"] = JAX.empty((_REPORT_WORDS,), "u32")

    found = _run(call, further)
    results = tuple(found.get(field) for field in call.results)
    return results[0] if len(results) == 1 else results, found.get("report")


def after_check(report: Any, array: Any) -> Any:
    """The same values, but XLA must run the checked call for them, even if it needs no result."""
    return jax.numpy.where(
        report[1] >> 31, np.nan, array
    )  # the sign of a count, which is never set


def _run(call: Call, further: dict[str, Any]) -> dict[str, Any]:
    """An eager call that is checked waits for its report."""
    try:
        found = _custom_call.run(call, **further)
        if "report" not in found or is_traced(found["report"]):
            return found
        *counts, last_offset = jax.device_get(found["report"]).view(np.int64).tolist()
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        ours = re.match(r"(\w+): (?s:.*?)gsyrk\.jax: (.*)", str(error))
        if ours and ours[1] in _ERRORS:
            raise _ERRORS[ours[1]](ours[2]) from None
        raise
    fields: Fields = call.fields
    causes = []
    if "offsets" in fields and last_offset < fields["entries"]:
        causes.append(unused_entries(fields["entries"], last_offset))
    if any(counts):
        causes += texts(tuple(counts), fields, jax.device_get(found.get("eigh.info")))
    for text in causes:
        warn(text)
    return found
