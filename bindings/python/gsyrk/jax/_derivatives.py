"""The functions' rule for reverse mode, from the formulas in gsyrk._gradients."""

import os
import re
from collections.abc import Collection
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero

from .. import _backward, _gradients
from .._gradients import KEPT, Arguments, Arrays, result_names
from .._gradients.engine import element_of
from .._types import FITS_I64
from . import _custom_call
from ._arguments import prepared
from ._buffers import JAX, Buffer, Ramp, dtype_of, is_traced, wrapped
from ._forward import after_check, forward
from ._sharding import varying, varying_axes

# The traced arguments, the results in KEPT, the names of the wanted gradients, and the report.
Residuals = tuple[Arrays, Arrays, Arrays, Any]

_DETERMINISTIC = re.compile(
    r"--xla_gpu_(deterministic|exclude_nondeterministic)_ops(=true|=1)?(\s|$)", re.IGNORECASE
)


def call(operation: str, arguments: Arguments) -> Any:
    """Only the traced arrays go through the rule, so the others keep their values."""
    arguments = prepared(arguments)
    traced = {name: value for name, value in arguments.items() if is_traced(value)}
    if not traced:
        return forward(operation, arguments)[0]
    axes = varying_axes(traced.values())
    function = _with_rule(operation, {k: v for k, v in arguments.items() if k not in traced})
    try:
        return function({name: varying(array, axes) for name, array in traced.items()})
    except NotImplementedError as error:
        if "shard_map" in str(error):
            raise NotImplementedError("gsyrk.jax needs jax.jit around shard_map") from error
        raise


def _with_rule(operation: str, fixed: Arguments) -> Any:
    """A function of the other arguments. Outside jit, JAX may pass numbers or NumPy's arrays."""

    def function(arrays: Arrays) -> Any:
        return forward(operation, fixed | jax.tree.map(jnp.asarray, arrays))[0]

    def keep(primals: Arrays) -> tuple[Any, Residuals]:
        arrays = {name: jnp.asarray(primal.value) for name, primal in primals.items()}
        results, report = forward(operation, fixed | arrays)
        named = _named(operation, fixed | arrays, results)
        kept = {name: named[name] for name in KEPT if name in named}
        # Its keys are static, as the values of a residual would not be.
        wanted = dict.fromkeys(name for name, primal in primals.items() if primal.perturbed)
        return results, (arrays, kept, wanted, report)

    def differentiate(residuals: Residuals, cotangents: Any) -> tuple[Arrays]:
        arrays, kept, wanted, report = residuals
        with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
            found = _gradients_of(operation, fixed | arrays, kept, cotangents, wanted)
        if is_traced(report):
            found = {name: after_check(report, gradient) for name, gradient in found.items()}
        return ({name: found.get(name) for name in arrays},)

    differentiable = jax.custom_vjp(function)
    differentiable.defvjp(keep, differentiate, symbolic_zeros=True)
    return differentiable


def _named(operation: str, arguments: Arguments, results: Any) -> Arrays:
    present = [r for r in results if r is not None] if isinstance(results, tuple) else [results]
    return dict(zip(result_names(operation, arguments), present, strict=True))


def _gradients_of(
    operation: str, arguments: Arguments, kept: Arrays, cotangents: Any, wanted: Collection[str]
) -> Arrays:
    named = _named(operation, arguments, cotangents)
    given = {
        name: cotangent
        for name, cotangent in named.items()
        if not isinstance(cotangent, SymbolicZero) and cotangent.dtype != jax.dtypes.float0
    }
    wanted = [name for name in wanted if jnp.issubdtype(arguments[name].dtype, jnp.floating)]
    if not given or not wanted:
        return {}
    if given.keys() <= {"mean", "logdet"} and arguments.get("form") == "inner":
        # The formulas take the side of ragged lists from the shape of a gradient.
        name, first = next(iter(named.items()))
        given[name] = jnp.zeros(first.shape, first.dtype)
    engine, present = _Engine(), {k: v for k, v in arguments.items() if v is not None}
    if "indices" in present and element_of(present["indices"]) not in FITS_I64:
        # The forward call has checked their values. Under jit, a reshaped copy would have none.
        present["indices"] = engine.cast(present["indices"], "i64")
    if 2**31 <= present.get("pad", 0) < 2**32 and present["indices"].dtype == jnp.uint32:
        # Without x64 the formulas compare indices as int32.
        present |= {
            "indices": present["indices"].view(jnp.int32),
            "pad": int(present["pad"]) - 2**32,
        }
    found = _gradients.gradients(engine, operation, present, kept, given, wanted)
    return {
        name: varying(
            _gradients.fitted(engine, name, gradient, arguments[name]),
            varying_axes([arguments[name]]),
        )
        for name, gradient in found.items()
    }


class _Engine:
    """JAX as a _gradients.Engine."""

    xp = jnp

    def run(self, operation: str, **arguments: Any) -> Any:
        return forward(operation, arguments | {"check": False})[0]

    def backward(self, problem: Arguments, given: Arrays, wanted: Collection[str]) -> Arrays:
        described, shapes = _backward.describe(
            **{name: wrapped(value) for name, value in problem.items()},
            given={name: wrapped(array) for name, array in given.items()},
            deterministic=bool(_DETERMINISTIC.search(os.environ.get("XLA_FLAGS", ""))),
        )
        fields, dtype = (
            {name: f"backward.wanted.{name}" for name in wanted},
            dtype_of(described.real),
        )
        for name, field in fields.items():
            described.call.fields[field] = Buffer(JAX, shapes[name], dtype, Ramp(0), is_result=True)
        found = _custom_call.run(described.call)
        return {name: found[field] for name, field in fields.items()}

    def add_pages(self, pages: Any, indices: Any, count: int) -> Any:
        return jax.ops.segment_sum(pages, indices, count)

    def cast(self, array: Any, element: str) -> Any:
        return array.astype(jax.dtypes.canonicalize_dtype(dtype_of(element)))

    def arange(self, count: int) -> Any:
        return jnp.arange(count)
