"""Which page of each operand a batch of gemm takes.

The library steps through an operand by one stride, or by an index for each batch. An operand whose
leading axes come to no single stride, once they are broadcast, gets indices that are made here.
"""

import math
from typing import Any

from ._array import Array
from ._call import Call
from ._strides import Rule, Shape, Strides, has_rows, has_rows_or_columns, row_major, single_stride
from ._types import CODES


class Pages:
    """Sets a call's fields: first the batches, then the operands, their indices and the output."""

    def __init__(self, call: Call, operands: list[Array], page_indices: dict[str, Any]) -> None:
        self.call, self.index_type = call, "i32"
        self.given: dict[str, Array] = {}  # the caller's indices, by their operand's name
        self.steps: dict[str, Strides] = {}  # of the indices to be made, along each leading axis
        self.addend: Array | None = None  # a c that goes through the output
        names: list[str] = []
        for operand in operands:
            array, axes = operand, operand.shape[:-2]
            if page_indices.get(operand.name) is not None:
                array = self._take_indices(operand, page_indices[operand.name])
                axes = array.shape
            if axes == call.leading:
                continue
            if (leading := _broadcast_shape(call.leading, axes)) is None:
                batches = " × ".join(map(str, call.leading))
                makers = " and ".join(names) + (" make" if len(names) > 1 else " makes")
                raise array.refusal(f"{makers} {batches} batches")
            if leading != call.leading:
                call.leading = leading
                names.append(array.name)
        call.leading = call.leading or (1,)
        call.fields["batches"] = math.prod(call.leading)

    def _take_indices(self, operand: Array, given: Any) -> Array:
        name = operand.name
        indices = Array(f"{name}_indices", given)
        if not indices.shape:
            raise indices.refusal("it must be [L], a page for each batch")
        if len(operand.shape) > 3:
            raise operand.refusal(f"with {name}_indices it must be 3-D, for them to pick from")
        self.call.fields[f"{name}_pages"] = math.prod(operand.shape[:-2])
        self.given[name], needs = self.call.indices(indices)
        if needs == "i64":
            self.index_type = needs
        return indices

    def set_factor(self, operand: Array, element: str) -> None:
        """Sets a or b."""
        fields, name = self.call.fields, operand.name
        strides = self._set_operand(operand, element, has_rows_or_columns)
        stride = sum(strides) if name in self.given else single_stride(self.call.leading, strides)
        if stride is None:
            stride = math.gcd(*strides)
            steps = self.steps[name] = tuple(along // stride for along in strides)
            extents = self.call.leading
            last = sum((extent - 1) * step for extent, step in zip(extents, steps, strict=True))
            fields[f"{name}_pages"] = last + 1
            if last + 1 >= 2**31:
                self.index_type = "i64"
        fields[f"stride_{name}"] = stride

    def set_addend(self, c: Array, element: str, result_type: str) -> None:
        """Sets c, for which the library takes no indices."""
        call = self.call
        call.fields["c_type"] = CODES[element]
        stride = single_stride(call.leading, self._set_operand(c, element, has_rows))
        if stride is None:
            stride, call.fields["ldc"] = c.shape[-2] * c.shape[-1], 0
            if element == result_type:
                # A copy of its own size, since c may be part of `out`.
                self.addend = call.on_this_device(c.broadcast(c.shape, element), element)
            else:  # the output's type would round it
                call.set_array("c", c.broadcast((*call.leading, *c.shape[-2:]), element), element)
        call.fields["stride_c"] = stride

    def _set_operand(self, operand: Array, element: str, takes: Rule) -> Strides:
        """Returns its stride along each leading axis of the result."""
        fields, name, shape = self.call.fields, operand.name, operand.shape
        layout = self.call.set_array(name, operand, element, takes)
        if strides := layout and layout[2]:
            across = -2
            if not has_rows(shape, strides):  # a transposed view
                across, fields[f"trans_{name}"] = -1, not fields[f"trans_{name}"]
            fields[f"ld{name}"] = strides[across] if shape[across] > 1 else 0
        leading = self.call.leading
        if not operand.place.has_values:
            return (0,) * len(leading)
        if len(leading) == 1:  # the usual call, in fewer microseconds
            if len(shape) == 2 or shape[0] < 2:
                return (0,)
            return (strides[0] if strides else shape[1] * shape[2],)
        own = zip(shape[:-2], strides or row_major(shape), strict=False)
        missing = len(leading) + 2 - len(shape)
        return (0,) * missing + tuple(stride if extent > 1 else 0 for extent, stride in own)

    def set_indices(self) -> None:
        call, element = self.call, self.index_type
        call.fields["index_type"] = CODES[element]
        for indices in self.given.values():
            is_whole = indices.shape == call.leading
            whole = indices if is_whole else indices.broadcast(call.leading, element)
            call.set_array(indices.name, whole, element)
        for name, steps in self.steps.items():
            # They are made on the call's device, so nothing waits.
            first = 1 if call.fields["index_base"] else 0
            made = Array(f"{name}_indices", call.place.ramp(call.leading, element, first, steps))
            call.set_array(made.name, made, element)

    def set_output(self, out: Any, page: Shape, element: str) -> None:
        self.call.set_outputs(out, [("gemm.out", (*self.call.leading, *page), element)])
        if self.addend:
            self.call.start_from("c", self.addend)


def _broadcast_shape(first: Shape, second: Shape) -> Shape | None:
    """As numpy.broadcast_shapes, which takes microseconds; None if they do not fit."""
    if not first or not second:
        return first or tuple(second)
    axes = max(len(first), len(second))
    pairs = list(zip(*((1,) * (axes - len(x)) + tuple(x) for x in (first, second)), strict=True))
    if any(x != y and 1 not in (x, y) for x, y in pairs):
        return None
    return tuple(y if x == 1 else x for x, y in pairs)
