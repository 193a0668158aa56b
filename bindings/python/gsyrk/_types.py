"""Element types, by the library's names for them."""

import functools

import numpy as np

CODES = {"f16": 1, "bf16": 2, "f32": 3, "f64": 4, "i32": 5, "i64": 6}  # gsyrk_type
SIZES = {"f16": 2, "bf16": 2, "f32": 4, "f64": 8, "i32": 4, "i64": 8}
FLOATS = ("f16", "bf16", "f32", "f64")

# What NumPy, PyTorch and CuPy call each type, and the smallest float type that holds it.
_TYPES = {
    "f16": ("float16", "f16"),
    "bf16": ("bfloat16", "bf16"),
    "f32": ("float32", "f32"),
    "f64": ("float64", "f64"),
    "f128": ("float128", "f64"),
    "bool": ("bool", "f16"),
    "i8": ("int8", "f16"),
    "u8": ("uint8", "f16"),
    "i16": ("int16", "f32"),
    "u16": ("uint16", "f32"),
    "i32": ("int32", "f64"),
    "u32": ("uint32", "f64"),
    "i64": ("int64", "f64"),
    "u64": ("uint64", "f64"),
}
DTYPE_NAMES = {short: name for short, (name, _) in _TYPES.items()}
AS_FLOAT = {short: holder for short, (_, holder) in _TYPES.items()}
FITS_I32 = frozenset({"bool", "i8", "u8", "i16", "u16", "i32"})
FITS_I64 = FITS_I32 | {"u32", "i64"}
INTEGERS = FITS_I64 | {"u64"}


@functools.cache
def type_of(dtype: object) -> str | None:
    """None for a dtype that does not hold real numbers."""
    name = dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")
    return next((short for short, known in DTYPE_NAMES.items() if known == name), None)


def real_type(*types: str | None) -> str:
    """The type of the arithmetic among these float types."""
    return "f64" if "f64" in types else "f32"
