"""Running a call that has been described over buffers, as a custom call of XLA.

Its attributes are the call's fields, as bindings/python/xla_call.h says. Without x64 JAX has no
int64, so the library then reads and writes each one as a pair of int32.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .. import _contexts, _native
from .._call import INDEX_ADVICE, Call
from .._strides import Shape
from ._buffers import Buffer, Ramp
from ._sharding import varying, varying_axes

if jax.__version_info__ < (0, 10):
    raise ImportError(f"gsyrk.jax needs JAX 0.10 or later, and this is {jax.__version__}")

# An exported program must not meet the handler of another release, whose fields may differ.
TARGET = f"gsyrk_{_native.VERSION}"

for _platform, _handler in _native.xla_handlers().items():
    jax.ffi.register_ffi_target(TARGET, _handler, platform=_platform)


class _Slot(NamedTuple):
    """A buffer without its array."""

    shape: Shape
    dtype: np.dtype[Any]
    ramp: Ramp | None


class _Program(NamedTuple):
    """All that is static in a custom call."""

    operands: tuple[_Slot, ...]
    results: tuple[_Slot, ...]
    aliases: tuple[tuple[int, int], ...]  # from an operand to the result that begins as it
    attributes: tuple[tuple[str, Any], ...]


def run(call: Call, **further: Any) -> dict[str, Any]:
    """Returns the results by their fields. `further` has attributes that are not fields."""
    fields = {**call.fields, **further}
    buffers = dict.fromkeys(value for value in fields.values() if isinstance(value, Buffer))
    operands = [buffer for buffer in buffers if buffer.values is not None]
    results = [buffer for buffer in buffers if buffer.is_result]
    # A buffer that is both keeps its later number, which is the result's.
    numbers = {buffer: number for number, buffer in enumerate(operands + results)}
    if not jax.config.jax_enable_x64:
        _refuse_64_bits(call)

    threads, kernel, _ = call.settings
    attributes = {
        "function": call.operation.__name__,
        "threads": _contexts.usable_threads(threads),
        "kernel": kernel,
        "leading": call.leading,
        "advice": f": {INDEX_ADVICE.format_map(fields)}" if "indices" in fields else "",
        **{name: numbers[v] if isinstance(v, Buffer) else v for name, v in fields.items()},
    }
    program = _Program(
        tuple(map(_slot, operands)),
        tuple(map(_slot, results)),
        tuple(
            (at, results.index(buffer)) for at, buffer in enumerate(operands) if buffer.is_result
        ),
        tuple(attributes.items()),
    )
    arrays = [None if isinstance(buffer.values, Ramp) else buffer.values for buffer in operands]
    written = dict(zip(results, _launch(program, arrays), strict=True))
    return {name: written[v] for name, v in fields.items() if isinstance(v, Buffer) and v.is_result}


def _refuse_64_bits(call: Call) -> None:
    for field, buffer in call.fields.items():
        if not isinstance(buffer, Buffer):
            continue
        if buffer.dtype == np.float64 or (field == "gemm.out" and buffer.dtype == np.int64):
            name = call.inputs.get(field, "the result")
            raise TypeError(f"{name} is needed as {buffer.dtype}, so jax_enable_x64 must be set")


def _slot(buffer: Buffer) -> _Slot:
    ramp = buffer.values if isinstance(buffer.values, Ramp) else None
    return _Slot(buffer.shape, np.dtype(buffer.dtype), ramp)  # type: ignore[call-overload]


@functools.partial(jax.jit, static_argnums=0, inline=True)
def _launch(program: _Program, arrays: list[Any]) -> list[Any]:
    """It is compiled even for an eager call, so that new arrays are on the others' device."""
    operands = [_operand(*pair) for pair in zip(program.operands, arrays, strict=True)]
    axes = varying_axes(operands)
    results = zip(program.results, _custom_call(program, operands), strict=True)
    return [varying(array[..., 0] if _is_paired(slot) else array, axes) for slot, array in results]


def _is_paired(slot: _Slot) -> bool:
    return bool(jax.dtypes.canonicalize_dtype(slot.dtype) != slot.dtype)


def _operand(slot: _Slot, array: Any) -> Any:
    shape, dtype = slot.shape, jax.dtypes.canonicalize_dtype(slot.dtype)
    if slot.ramp:
        array = jnp.full(shape, slot.ramp.first, dtype)
        for axis, step in enumerate(slot.ramp.steps):
            array += step * jax.lax.broadcasted_iota(dtype, shape, axis)
    low = jnp.broadcast_to(array.astype(dtype), shape)
    if not _is_paired(slot):
        return low
    return jnp.stack([low, jnp.zeros_like(low) if array.dtype == np.uint32 else low >> 31], -1)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _custom_call(program: _Program, operands: list[Any]) -> Any:
    results = [
        jax.ShapeDtypeStruct((*slot.shape, 2), np.int32)
        if _is_paired(slot)
        else jax.ShapeDtypeStruct(slot.shape, slot.dtype)
        for slot in program.results
    ]
    attributes = {name: _attribute(value) for name, value in program.attributes}
    return jax.ffi.ffi_call(
        TARGET, results, vmap_method="sequential", input_output_aliases=dict(program.aliases)
    )(*operands, **attributes)


def _differentiate_again(*_: Any) -> Any:
    """The first derivatives have a rule of their own, and do not come here."""
    raise NotImplementedError("gsyrk.jax has no second derivatives")


_custom_call.defjvp(_differentiate_again)


def _attribute(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return np.array(value, np.int64)
    return np.float64(value) if isinstance(value, float) else np.int64(value)
