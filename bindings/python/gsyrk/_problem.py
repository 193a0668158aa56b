"""The arguments that gram, solve and eigh share, as a gsyrk_problem."""

from typing import Any

import numpy as np

from . import _native
from ._array import Array
from ._call import Call, Output
from ._lists import Lists
from ._options import (
    CENTER_GIVEN,
    CENTER_MEAN,
    DIVISORS,
    FORMS,
    NUMBERS,
    choice,
    is_zero,
    names,
    number,
    whole,
)
from ._places import NUMPY
from ._strides import is_table, single_stride
from ._types import AS_FLOAT, CODES, real_type


class Problem:
    """Sets a call's fields: first the source, then the lists, then the terms."""

    def __init__(self, call: Call, dim: object, form: object, out_type: str | None) -> None:
        self.call, fields, source = call, call.fields, call.first
        if len(source.shape) != 2:
            raise source.refusal("it must be [K, M], a vector in each row")
        self.trims = dim is not None
        self.dim = whole("dim", dim, 1, source.shape[1]) if self.trims else source.shape[1]
        fields["form"] = choice("form", form, FORMS)
        self.inner = form == "inner"
        element = AS_FLOAT[source.type]
        self.real = real_type(element, out_type)
        self.out_type = out_type or self.real
        fields["source_type"], fields["out_type"] = CODES[element], CODES[self.out_type]
        fields["vectors"], fields["dim"] = source.shape[0], self.dim
        fields["source_stride"] = self._set_rows("source", source, element)

    def check_form(self, operation: str, **options: object) -> None:
        """Refuses the options that are given, but go with the outer form only."""
        if not self.inner:
            return
        for name, value in options.items():
            given = value is not None and not (name == "base" and is_zero(value))
            if given and _native.is_outer_only(operation, name):
                owner = "" if _native.is_outer_only("solve", name) else f"{operation}'s "
                raise ValueError(f"{owner}{name} goes with form='outer' only")

    def set_lists(
        self,
        indices: Any,
        offsets: Any,
        index_base: object,
        pad: object,
        most: int,
        side: int | None = None,
    ) -> None:
        """`side` is that of ragged lists in the inner form, if it need not be looked for."""
        lists = Lists(self.call, indices, offsets, index_base, pad, self.inner and side is None)
        if side is not None and "offsets" in self.call.fields:
            self.call.fields["length"] = lists.length = side
        self.leading, self.entries = self.call.leading, lists.shape
        self.side = lists.length if self.inner else self.dim
        if self.side > most:  # before any memory is asked for
            cause = "indices has a list" if self.inner else "source has vectors"
            raise ValueError(f"{cause} of length {self.side}; the limit is {most}")

    def set_terms(self, weights: Any, center: Any, divide: object, base: Any, rhs: Any) -> None:
        fields = self.call.fields
        fields["divisor"] = choice("divide", divide, DIVISORS)
        if weights is not None:
            self._set_entries(self._weights(weights))
        if center is not None:
            self._set_center(center)
        if base is not None and not is_zero(base):
            self._set_base(Array("base", base))
        if isinstance(rhs, NUMBERS):
            fields["rhs_value"] = number("rhs", rhs)
        elif rhs is not None:
            self._set_entries(Array("rhs", rhs))

    def set_response(self, response: Any, rhs: Any) -> tuple[int, ...]:
        """Returns the shape of the solution."""
        if response is None:
            return *self.leading, self.side
        if rhs is not None:
            raise ValueError("response takes the place of rhs; give only one of them")
        array, vectors = Array("response", response), self.call.first.shape[0]
        if array.shape[:1] != (vectors,) or len(array.shape) > 2:
            raise array.refusal(f"it must be [K] or [K, q], for the source's {vectors} vectors")
        responses = array.shape[1] if len(array.shape) == 2 else 1
        if not 1 <= responses <= _native.MAX_RESPONSES:
            raise array.refusal(f"it must have from 1 to {_native.MAX_RESPONSES} columns")
        self.call.fields["responses"] = responses
        self.call.set_array("response", array, self.real)
        return *self.leading, *array.shape[1:], self.side

    def set_prior(self, prior: Any, response: Any) -> None:
        if prior is None:
            return
        if self.inner:
            raise ValueError("prior goes with form='outer' only; in the inner form rhs is b itself")
        if response is not None:
            raise ValueError("prior does not go with a response")
        array = Array("prior", prior)
        array.require_shape((*self.leading, self.dim), "it needs a vector for each batch")
        self.call.set_array("prior", array, self.real)

    def set_numbers(self, **numbers: object) -> None:
        """Sets the fields that are plain numbers, and have the names of their arguments."""
        for name, value in numbers.items():
            self.call.fields[name] = number(name, value)

    def set_ridge(self, ridge: Any) -> None:
        if isinstance(ridge, NUMBERS):
            self.call.fields["ridge"] = number("ridge", ridge)
            return
        array, shape = Array("ridge", ridge), self.leading
        if array.shape in ((), (1,)):
            array = array.broadcast(shape, self.real)
        array.require_shape(shape, "it needs one value, or one for each batch")
        self.call.set_array("ridges", array, self.real)

    def further(self, also: object, **own: Output) -> list[Output]:
        """The results that `also` names, of those that all operations offer and this one's own."""
        if also is None:
            return []
        offered: dict[str, Output] = {
            "mean": ("mean.mean", (*self.leading, self.dim), self.out_type),
            "count": ("mean.count", self.leading, "i64"),
            **own,
        }
        return [offered[name] for name in names("also", also, offered)]

    def _weights(self, weights: Any) -> Array:
        if not isinstance(weights, NUMBERS):
            return Array("weights", weights)
        value = number("weights", weights)
        if self.real == "f32" and abs(value) > float(np.finfo(np.float32).max):
            raise ValueError(f"weights is {value:g}, which is too large for f32")
        return Array("weights", self.call.place.full(self.entries, self.real, value))

    def _set_rows(self, field: str, array: Array, element: str) -> int:
        """Sets a field to the first `dim` values of each row, and returns the rows' stride."""
        rows = array.trimmed(self.dim)
        layout = self.call.set_array(field, rows, element, is_table)
        strides = layout and layout[2]
        return (strides and single_stride(rows.shape[:-1], strides[:-1])) or rows.shape[-1]

    def _set_entries(self, array: Array) -> None:
        if not array.shape:
            array = array.broadcast(self.entries, self.real)
        array.require_shape(self.entries, "it needs a value for each of the indices")
        self.call.set_array(array.name, array, self.real)

    def _set_center(self, center: Any) -> None:
        fields = self.call.fields
        if isinstance(center, str) and center == "mean":
            fields["centering"] = CENTER_MEAN
        elif isinstance(center, str):
            raise ValueError(f"center is {center!r}; it must be 'mean' or an array")
        elif not is_zero(center):
            array = Array("center", center)
            columns = max((self.dim, *array.shape[len(self.leading) :])) if self.trims else self.dim
            array.require_shape((*self.leading, columns), "it needs a vector for each batch")
            element = real_type(AS_FLOAT[array.type])
            fields["centering"], fields["center_type"] = CENTER_GIVEN, CODES[element]
            fields["center_stride"] = self._set_rows("centers", array, element)

    def _set_base(self, base: Array) -> None:
        base.require_shape((self.dim, self.dim), "it must be [M, M]")
        if self.call.check:
            self.call.read_values = True
            self._check_symmetry(base)
        self.call.set_array("base", base, self.real)

    def _check_symmetry(self, base: Array) -> None:
        values = NUMPY.convert(base.place.to_numpy(base.data), "f64")
        types = CODES.get(base.type, 0), CODES[self.real]
        if pair := _native.find_asymmetry(NUMPY.export(values), self.dim, *types):
            j, k = pair
            raise ValueError(
                f"base is not symmetric: [{j}, {k}] is {values[j, k]:.9g}, but [{k}, {j}] is "
                f"{values[k, j]:.9g}; if that is noise, pass (base + base.T) / 2"
            )
