"""The arguments that are not tensors, as the one text in which an operator takes them.

The text is that of keywords in a call, as in "ridge=0.1, center='mean'". The dispatcher passes it
on unread, so it is the plain functions that check the values.
"""

import ast
import functools
import operator
from typing import Any

import numpy as np
import torch

from .._options import float_type

FLOATS = {torch.float16: "f16", torch.bfloat16: "bf16", torch.float32: "f32", torch.float64: "f64"}


def encoded(options: dict[str, Any]) -> str:
    return ", ".join([f"{name}={_literal(name, value)}" for name, value in options.items()])


def _literal(name: str, value: Any) -> str:
    if isinstance(value, int | float) and torch.compiler.is_compiling():
        # Another number is then compiled again. The compiler has imported this slow module.
        value = torch.fx.experimental.symbolic_shapes.guard_scalar(value)
    if value is None or type(value) in (bool, int, float, str):
        return f"{value!r}"
    if isinstance(value, tuple | list):
        return "[" + ", ".join([_literal(name, member) for member in value]) + "]"
    if name == "out_type":
        is_known = isinstance(value, torch.dtype) and value in FLOATS
        return f"{FLOATS[value] if is_known else float_type(name, value)!r}"
    if isinstance(value, np.generic):
        return _literal(name, float(value) if isinstance(value, np.floating) else value.item())
    if isinstance(value, str):
        return repr(str.__str__(value))
    if isinstance(value, float):
        return repr(float(value))
    try:
        return repr(int(operator.index(value)))
    except TypeError:
        raise TypeError(f"{name} cannot be a {type(value).__name__}") from None


@functools.lru_cache(maxsize=256)
def decoded(text: str) -> dict[str, Any]:
    """The result is shared, and must not be changed."""
    call: Any = ast.parse(f"options({text})", mode="eval").body
    return {keyword.arg: _value(keyword.value) for keyword in call.keywords}


def _value(node: ast.expr) -> Any:
    text = ast.unparse(node)
    return float(text) if text in ("nan", "inf", "-inf") else ast.literal_eval(node)
