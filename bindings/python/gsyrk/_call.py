"""One call of the library: bringing arrays into the form that it takes, and running it."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from . import _contexts, _native
from ._array import Array, named
from ._contexts import Operation
from ._options import KERNELS, choice, flag, float_type, whole
from ._places import NUMPY, Layout, Place
from ._strides import Rule, Shape
from ._types import FITS_I32, FITS_I64, FLOATS, type_of
from ._warnings import texts, warn

# A result's field, shape and type. Without a shape it is not computed, and None takes its place.
Output = tuple[str, tuple[int, ...] | None, str]

_NOWHERE: Layout = 0, 0, None
INDEX_ADVICE = (
    "source has {vectors} vectors, one in each row, counted from {index_base}. Set index_base if "
    'the indices count otherwise, or pad if this one means "no entry"'
)


class Call:
    """A descriptor's fields and the outputs. The call runs where its `first` argument lies.

    Arrays are converted on the same stream as the kernels, so a copy may be freed as soon as those
    are enqueued: PyTorch and CuPy reuse its memory only for later work on that stream.
    """

    RUN_NEEDS = ("operation", "place", "settings", "leading", "staged")  # besides the arrays

    def __init__(
        self, operation: Operation, first: Array, threads: object, kernel: object, check: object
    ) -> None:
        self.operation, self.first, self.place = operation, first, first.place
        self.check = flag("check", check)
        threads = 0 if threads is None else whole("threads", threads, 1, 2**31 - 1)
        self.settings = threads, choice("kernel", kernel, KERNELS), self.check
        self.fields: dict[str, object] = {}
        self.leading: Shape = ()  # the axes of the batches, with which every result begins
        self.inputs: dict[str, str] = {}  # the argument behind each field that is an array
        self.outputs: dict[str, Output] = {}  # by their names as arguments, such as "out[1]"
        self.results: dict[str, Any] = {}  # by their fields
        self.uncopied: dict[str, object] = {}  # the capsules of the caller's own memory, by name
        self.staged: list[tuple[Array, Any]] = []  # outputs, and their temporary arrays
        self.read_values = False  # or only the arrays' types, shapes and strides
        if self.check and self.place.is_capturing():
            raise ValueError("check=True waits, so it cannot be captured in a graph; pass False")

    def set_array(
        self, field: str, array: Array, element: str, takes: Rule | None = None
    ) -> Layout | None:
        """Sets a field to the array and returns its layout; or, if its type or layout will not do,
        sets it to a row-major copy and returns None."""
        if array.place is not self.place:
            array = self.on_this_device(array, element)
        self.inputs[field], place = array.name, array.place
        capsule = place.export(array.data) if array.type == element else None
        layout = place.layout(capsule)
        if layout and (layout[2] is None or (takes and takes(array.shape, layout[2]))):
            self.fields[field] = self.uncopied[array.name] = capsule
            return layout
        self.fields[field] = place.export(place.convert(array.data, element))
        return None

    def on_this_device(self, array: Array, element: str) -> Array:
        """The same values, in memory that the call's stream may read."""
        theirs, ours, first = array.place, self.place, self.first.name
        self.read_values = True
        if theirs.gpu == ours.gpu and theirs.stream() == ours.stream():
            return array
        if theirs.gpu >= 0:
            streams = ", with another current stream" if theirs.gpu == ours.gpu else ""
            raise ValueError(f"{array.name} is {theirs}, but {first} is {ours}{streams}")
        if ours.is_capturing():
            raise ValueError(f"{array.name} must be on the GPU to be captured in a graph")
        plain = NUMPY.convert(theirs.to_numpy(array.data), "f32" if element == "bf16" else element)
        return Array(array.name, ours.from_numpy(plain))

    @contextlib.contextmanager
    def reading(self, array: Array, why: str) -> Iterator[Any]:
        """Yields an array's values for Python to read, which on a GPU means waiting for them."""
        if obstacle := array.place.why_unreadable(array.data):
            raise ValueError(f"{array.name} {obstacle}: {why}")
        self.read_values = True
        with array.place.selected():
            yield array.data

    def as_integers(self, array: Array, element: str) -> Array:
        """Refuses values that i32 or i64 would turn into others."""
        if array.type in (FITS_I32 if element == "i32" else FITS_I64) or not array.place.has_values:
            return array
        with self.reading(array, f"its values are checked; convert them to {element}") as data:
            if (first := array.place.first_changed(data, element)) is not None:
                raise ValueError(f"{array.name} holds {first:.17g}, which is not an {element}")
        return Array(array.name, array.place.convert(data, element))

    def indices(self, array: Array) -> tuple[Array, str]:
        """Checks that the values are whole numbers. Returns them, and the index type to use."""
        if array.type == "bool":
            raise TypeError(f"{array.name} holds booleans; give the positions of the true values")
        return self.as_integers(array, "i64"), "i32" if array.type in FITS_I32 else "i64"

    def set_outputs(self, out: Any, outputs: Sequence[Output]) -> None:
        """Comes after all inputs. `out` is what the caller gave to be written, if anything."""
        if len(outputs) == 1:
            self._set_output("out", out, outputs[0])
            return
        if out is not None and not (isinstance(out, tuple) and len(out) == len(outputs)):
            members = ", ".join(field.partition(".")[2] for field, _, _ in outputs)
            raise TypeError(f"out must be a tuple, ({members})")
        for at, output in enumerate(outputs):
            self._set_output(f"out[{at}]", out and out[at], output)

    def _set_output(self, name: str, given: Any, output: Output) -> None:
        place, (field, shape, element) = self.place, output
        if shape is None:
            if given is not None:
                raise ValueError(f"{name} must be None, since that result is not asked for")
        elif given is None:
            given = place.empty(shape, element)
            self.fields[field] = place.export(given)
        else:
            target = self._target(name, given, shape, element)
            capsule = self.uncopied[name] = place.export(target.data)
            layout = place.layout(capsule)
            if not layout or layout[2] is not None or overlaps(name, self.uncopied):
                del self.uncopied[name]
                capsule = place.export(self._stage(target))
            self.fields[field] = capsule
        self.outputs[name], self.results[field] = output, given

    def start_from(self, field: str, array: Array) -> None:
        """Broadcasts an input, which is set already, into the only output, and reads it there."""
        [(output, result)] = self.results.items()
        target = self.staged[0][1] if self.staged else self.place.unwrap(result)
        self.place.assign(target, array.data)
        self.fields[field], self.read_values = self.fields[output], True

    def _stage(self, target: Array) -> Any:
        """Returns a temporary array to write, which `run` then copies to the target."""
        steps = zip(target.shape, self.place.strides(target.data), strict=True)
        if all(target.shape) and any(extent > 1 and not stride for extent, stride in steps):
            raise ValueError(f"{target.name} is broadcast, so its values share memory")
        fresh = self.place.empty(target.shape, target.type)
        self.staged.append((target, fresh))
        return fresh

    def _target(self, name: str, given: Any, shape: tuple[int, ...], element: str) -> Array:
        target = Array(name, given)
        is_stand_in = target.place is NUMPY and not isinstance(given, np.ndarray)  # as for a list
        if target.place is not self.place or is_stand_in:
            raise TypeError(f"{name} must be {self.place}, as {self.first.name} is")
        target.require_shape(shape, "it must be that of the result")
        if target.type != element:
            raise TypeError(f"{name} holds {target.type}, but the result is {element}")
        prepare_output(self.place, name, given)
        return target

    def run(self) -> Any:
        """Returns the result, or a tuple of them."""
        fields, results = self.fields, tuple(self.results.values())
        try:
            counts = _contexts.run(self.operation, self.place, *self.settings, fields)
        except IndexError as error:
            error.args = (self.explained(str(error)),)
            raise
        for target, fresh in self.staged:
            self.place.assign(target.data, fresh)
        if any(counts):
            info = self.results.get("eigh.info")
            for text in texts(counts, fields, None if info is None else self.place.to_numpy(info)):
                warn(text)
        return results[0] if len(results) == 1 else results

    def explained(self, error: str) -> str:
        """The library's text for a bad index, in the caller's terms."""
        if len(self.leading) > 1 and (batch := re.search(r"(?<=batch )\d+", error)):
            position = [int(at) for at in np.unravel_index(int(batch[0]), self.leading)]
            error = f"{error[: batch.start()]}{position}{error[batch.end() :]}"
        if error.startswith("indices:"):
            error += f": {INDEX_ADVICE.format_map(self.fields)}"
        return error


def prepare_output(place: Place, name: str, out: Any) -> None:
    """As Place.prepare_output, with the argument's name in any error."""
    try:
        place.prepare_output(out)
    except ValueError as error:
        raise named(name, error) from None


def overlaps(output: str, capsules: dict[str, object]) -> bool:
    """Whether an output shares memory with another array, other than by being gemm's c."""
    begin, end, _ = own = _native.layout(capsules[output]) or _NOWHERE
    for name, capsule in capsules.items():
        other = _native.layout(capsule) or _NOWHERE
        if other[0] < end and begin < other[1] and name != output and (name, other) != ("c", own):
            return True
    return False


def chosen_out_type(out_type: object, out: Any) -> str | None:
    """The result's type as `out_type` names it, or else as the first `out` has it, or else None."""
    if out_type is not None:
        return float_type("out_type", out_type)
    first = out[0] if isinstance(out, tuple) and out else out
    held = None if first is None else type_of(getattr(first, "dtype", None))
    return held if held in FLOATS else None
