"""Bringing a function's arguments into the form in which they can be traced."""

from typing import Any

import jax
import numpy as np

from .._array import Array
from .._gradients import Arguments
from .._lists import index_array, split_sparse
from .._options import NUMBERS
from .._places import NUMPY
from .._types import type_of
from ._buffers import is_traced
from ._sharding import replicated

_INDICES = {"indices", "offsets", "a_indices", "b_indices"}
_NEEDED = {"source", "indices", "a", "b"}
_TERMS = {"weights", "center", "base", "ridge", "rhs", "response", "prior", "apply", "c"}
_ARRAYS = _INDICES | _NEEDED | _TERMS


def prepared(arguments: Arguments) -> Arguments:
    """The same arguments, with every array as one of JAX's."""
    arguments = dict(arguments)
    if arguments.pop("out", None) is not None:
        raise TypeError("out must be left out, since JAX's arrays cannot be written")
    if "indices" in arguments:
        source = arguments["source"] = _as_array("source", arguments["source"])
        if source.ndim == 2:  # or else the plain function says what is wrong
            lists = arguments["indices"], arguments["offsets"], arguments.get("index_base", 0)
            arguments["indices"], arguments["offsets"] = split_sparse(*lists, len(source))
    for name, value in arguments.items():
        if name not in _ARRAYS and isinstance(value, jax.Array):
            raise TypeError(f"{name} is a JAX array, but it must be static, and it has no gradient")
        is_option = name not in _NEEDED and (value is None or isinstance(value, (str, *NUMBERS)))
        if name in _ARRAYS and not is_option:
            arguments[name] = _as_array(name, value)
    return arguments


def _as_array(name: str, value: Any) -> Any:
    """Narrows 64 bits to 32 as JAX does without x64, unless an index or an integer would change."""
    if isinstance(value, jax.Array):
        if not type_of(value.dtype):
            raise TypeError(f"{name} must be an array of real numbers, not of {value.dtype}")
        return replicated(value)
    if type(value).__module__.startswith("jax.experimental.sparse"):
        raise TypeError(f"{name} is sparse; give a BCSR's .indices, and its .indptr as offsets")
    leaves = jax.tree.leaves(value) if isinstance(value, list | tuple) else []
    if any(map(is_traced, leaves)):
        return jax.numpy.asarray(value)
    array = index_array(value) if name == "indices" else Array(name, value)
    if array.place is not NUMPY:
        raise TypeError(f"{name} is {array.place}; convert it with jax.numpy.from_dlpack")
    wide = NUMPY.convert(array.data, "f64" if array.type == "f128" else array.type)
    with np.errstate(all="ignore"):
        values = wide.astype(jax.dtypes.canonicalize_dtype(wide.dtype), copy=False)
    is_exact = name in _INDICES or wide.dtype.kind in "iu"
    if is_exact and (changed := (values != wide) & ~np.isnan(wide)).any():
        raise ValueError(
            f"{name} holds {wide[changed][0]}, which JAX would change without jax_enable_x64"
        )
    with jax.ensure_compile_time_eval():  # so that under jit its values can still be read
        return jax.device_put(values)
