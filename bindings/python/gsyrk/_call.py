"""One call of the library: bringing arrays into the form that it takes, and running it."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from . import _contexts, _native
from ._array import Array, named
from ._options import KERNELS, choice, flag, float_type, whole
from ._places import NUMPY
from ._types import FITS_I32, FITS_I64, FLOATS, SIZES, type_of

Strides = tuple[int, ...]
# Whether the kernels take an array of this shape with these strides, none of them negative.
Layout = Callable[[tuple[int, ...], Strides], bool]

_WARNINGS = (
    "{} values overflowed out_type",
    "{} batches are NaN, because their weights sum to 0 and so give no mean",
    "{} systems are not positive definite; their info is not 0 and their solutions are NaN",
)


class View(NamedTuple):
    """Memory that the library can use. The capsule keeps it alive."""

    capsule: object
    begin: int
    end: int
    strides: Strides | None  # in values; None if row-major with no gaps


class Call:
    """Copies are made on the stream that the kernels follow on, so they may be dropped as soon as
    those are enqueued: PyTorch and CuPy hand their memory out again only to that stream."""

    def __init__(self, leader: Array, threads: object, kernel: object, check: object) -> None:
        self.leader, self.place = leader, leader.place
        self.threads = 0 if threads is None else whole("threads", threads, 1, 2**31 - 1)
        self.kernel, self.check = choice("kernel", kernel, KERNELS), flag("check", check)
        self.fields: dict[str, object] = {}
        self.views: list[View] = []
        self.replaceable: View | None = None  # an input that an output may be, whole
        self.outputs: list[object] = []
        self.staged: list[tuple[Array, Any]] = []
        if self.check and self.place.is_capturing():
            raise ValueError("check=True waits, so it cannot be captured in a graph; pass False")

    def give(self, field: str, array: Array, element: str, takes: Layout | None = None) -> View:
        """Sets a field to the array, or to a copy if its type, place or layout will not do."""
        if array.place is not self.place:
            array = self._fetch(array, element)
        view = _view(array, takes) if array.type == element else None
        if view is None:
            view = _dense_view(array, array.place.convert(array.data, element))
        self.fields[field] = view.capsule
        self.views.append(view)
        return view

    def _fetch(self, array: Array, element: str) -> Array:
        """The same values, in memory that the call's stream may read."""
        theirs, ours, leader = array.place, self.place, self.leader.name
        if theirs.gpu == ours.gpu and theirs.stream() == ours.stream():
            return array
        if theirs.gpu >= 0:
            streams = ", with another current stream" if theirs.gpu == ours.gpu else ""
            raise ValueError(f"{array.name} is {theirs}, but {leader} is {ours}{streams}")
        if ours.is_capturing():
            raise ValueError(f"{array.name} must be on the GPU to be captured in a graph")
        plain = NUMPY.convert(theirs.to_numpy(array.data), "f32" if element == "bf16" else element)
        return Array(array.name, ours.from_numpy(plain))

    @contextlib.contextmanager
    def reading(self, array: Array, why: str) -> Iterator[Any]:
        """For looking at an array's values, which on a GPU means waiting for them."""
        if array.place.is_capturing():
            raise ValueError(f"{array.name} cannot be captured in a graph: {why}")
        with array.place.selected():
            yield array.data

    def exactly(self, array: Array, element: str) -> Array:
        """Refuses values that i32 or i64 would turn into others."""
        if array.type in (FITS_I32 if element == "i32" else FITS_I64):
            return array
        convert = array.place.convert
        with self.reading(array, f"its values are checked; convert them to {element}") as data:
            integers = convert(data, element)
            given = convert(data, "f64")
            changed = convert(integers, "f64") != given
            if changed.any():
                first = float(given[changed][0])
                raise ValueError(f"{array.name} holds {first:.17g}, which is not an {element}")
        return Array(array.name, integers)

    def indices(self, array: Array) -> tuple[Array, str]:
        """The array, fit to be converted, and the type to convert it to."""
        if array.type == "bool":
            raise TypeError(f"{array.name} holds booleans; give the positions of the true values")
        return self.exactly(array, "i64"), "i32" if array.type in FITS_I32 else "i64"

    def output(self, name: str, given: Any, shape: tuple[int, ...], element: str) -> Any:
        """Adds an output, after all inputs, and returns what the caller is to get."""
        target = None if given is None else self._target(name, given, shape, element)
        view = None if target is None else _view(target, None)
        if view is None or self._overlaps(view):
            fresh = self.place.empty(shape, element)
            self.outputs.append(self.place.export(fresh))
            if target is None:
                return fresh
            self.staged.append((target, fresh))
        else:
            self.outputs.append(view.capsule)
            self.views.append(view)
        return given

    def _overlaps(self, view: View) -> bool:
        for other in self.views:
            in_place = other is self.replaceable and other[1:] == view[1:]
            if other.begin < view.end and view.begin < other.end and not in_place:
                return True
        return False

    def _target(self, name: str, given: Any, shape: tuple[int, ...], element: str) -> Array:
        target = Array(name, given)
        if target.place is not self.place or (
            self.place is NUMPY and not isinstance(given, np.ndarray)
        ):
            raise TypeError(f"{name} must be {self.place}, as {self.leader.name} is")
        target.require_shape(shape, "it must be that of the result")
        if target.type != element:
            raise TypeError(f"{name} holds {target.type}, but the result is {element}")
        strides = self.place.strides(target.data)
        if (
            0 in strides
            and 0 not in shape
            and any(shape[a] > 1 for a, s in enumerate(strides) if not s)
        ):
            raise ValueError(f"{name} is broadcast, so its values share memory")
        try:
            self.place.claim(given)
        except ValueError as error:
            raise named(name, error) from None
        return target

    def run(self, operation: _contexts.Operation) -> None:
        settings = self.place, self.threads, self.kernel, self.check
        counts = _contexts.run(operation, *settings, self.fields, *self.outputs)
        for target, fresh in self.staged:
            self.place.assign(target.data, fresh)
        if any(counts):
            for count, text in zip(counts, _WARNINGS, strict=True):
                if count:
                    warnings.warn(text.format(count), RuntimeWarning, stacklevel=3)


def has_rows(shape: tuple[int, ...], strides: Strides) -> bool:
    """Whether the last two axes are rows that have no gaps inside and do not overlap."""
    rows, columns = shape[-2:]
    return (columns == 1 or strides[-1] == 1) and (rows == 1 or strides[-2] >= columns)


def chosen_out_type(out_type: object, out: Any) -> str | None:
    """As the caller names it, or else as the array for the result has it."""
    if out_type is not None:
        return float_type("out_type", out_type)
    held = None if out is None else type_of(getattr(out, "dtype", None))
    return held if held in FLOATS else None


def pair(out: object, names: str) -> tuple[Any, Any]:
    if out is None:
        return None, None
    if not isinstance(out, tuple) or len(out) != 2:
        raise TypeError(f"out must be a tuple, ({names})")
    return out


def _view(array: Array, takes: Layout | None) -> View | None:
    capsule = array.place.export(array.data)
    if capsule is None:
        return None
    view = View(capsule, *_native.layout(capsule))
    strides = view.strides
    laid_out = strides is None or (takes and min(strides) >= 0 and takes(array.shape, strides))
    return view if laid_out and view.begin % SIZES[array.type] == 0 else None


def _dense_view(array: Array, data: Any) -> View:
    capsule = array.place.export(data)
    return View(capsule, *_native.layout(capsule))
