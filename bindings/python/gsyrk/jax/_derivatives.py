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
from . import _custom_call
from ._arguments import prepared, varying, varying_alike, varying_axes
from ._buffers import JAX, Buffer, Ramp, dtype_of, is_traced, wrapped
from ._forward import forward

_DETERMINISTIC = re.compile(
    r"--xla_gpu_(deterministic|exclude_nondeterministic)_ops(=true|=1)?(\s|$)", re.IGNORECASE
)


def call(operation: str, arguments: Arguments) -> Any:
    """Only the traced arrays go through the rule, so the others keep their values."""
    arguments = prepared(arguments)
    traced = {name: value for name, value in arguments.items() if is_traced(value)}
    if not traced:
        return forward(operation, arguments)
    fixed = {name: value for name, value in arguments.items() if name not in traced}

    def function(arrays: Arrays) -> Any:
        return forward(operation, fixed | arrays)

    def keep(primals: Arrays) -> tuple[Any, tuple[Arrays, Arrays, Arrays]]:
        arrays = {name: primal.value for name, primal in primals.items()}
        results = forward(operation, fixed | arrays)
        named = _named(operation, fixed | arrays, results)
        # Its keys are static, as the values of a residual would not be.
        wanted = dict.fromkeys(name for name, primal in primals.items() if primal.perturbed)
        return results, (arrays, {name: named[name] for name in KEPT if name in named}, wanted)

    def differentiate(residuals: tuple[Arrays, Arrays, Arrays], cotangents: Any) -> tuple[Arrays]:
        arrays, kept, wanted = residuals
        found = _gradients_of(operation, fixed | arrays, kept, cotangents, wanted)
        return ({name: found.get(name) for name in arrays},)

    differentiable = jax.custom_vjp(function)
    differentiable.defvjp(keep, differentiate, symbolic_zeros=True)
    return differentiable(varying_alike(traced))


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
    found = _gradients.gradients(engine, operation, present, kept, given, wanted)
    return {
        name: varying(
            _gradients.fitted(engine, name, gradient, arguments[name]),
            varying_axes(arguments[name]),
        )
        for name, gradient in found.items()
    }


class _Engine:
    """JAX as a _gradients.Engine."""

    xp = jnp

    def run(self, operation: str, **arguments: Any) -> Any:
        return forward(operation, arguments | {"check": False})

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
