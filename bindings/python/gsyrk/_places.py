"""Where arrays live: an array library, and the host or one GPU.

PyTorch and CuPy are never imported here. They are loaded already if one of their arrays is given.
"""

import contextlib
import dataclasses
import functools
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from . import _native
from ._strides import Shape, Strides
from ._types import DTYPE_NAMES

# Where an array begins and ends, and its strides in values unless it is row-major with no gaps.
Layout = tuple[int, int, Strides | None]

HOST = -1
# For each type of array met so far, a quick way to a capsule. It may fail, or give None.
EXPORTERS: dict[type, Callable[[Any], object]] = {np.ndarray: np.ndarray.__dlpack__}


class Place:
    """What a call needs of an array library on one device. This base class is NumPy."""

    library = "NumPy"
    gpu = HOST
    has_values = True  # if not, its arrays are outlines, and a call is described but never run

    def __str__(self) -> str:
        return f"a {self.library} array " + (
            "on the host" if self.gpu < 0 else f"on GPU {self.gpu}"
        )

    def unwrap(self, value: Any) -> Any:
        """The value as a plain array, without a subclass or a gradient, and if possible no copy."""
        if type(value) is np.ndarray:
            return value
        if hasattr(value, "tocsr"):
            raise TypeError("only indices may be a sparse matrix; name its values by .data")
        if isinstance(value, np.ma.MaskedArray) and value.mask.any():
            raise ValueError("some values are masked; say what they stand for with .filled()")
        return np.asarray(value)

    def export(self, data: Any) -> object | None:
        """A DLPack capsule, or None if the values do not lie in memory as DLPack would say."""
        flags, dtype = data.flags, data.dtype
        if not (flags.aligned and dtype.isnative):
            return None
        if dtype.kind == "V":  # ml_dtypes' bfloat16
            data = data.view(np.uint16)
        if not flags.writeable:  # NumPy exports only what may be written, though we will not
            alias = data.__array_interface__
            alias["data"] = alias["data"][0], False
            data = np.asarray(SimpleNamespace(__array_interface__=alias, owner=data))
        capsule: object = data.__dlpack__()
        return capsule

    def layout(self, capsule: object) -> Layout | None:
        """Of what `export` gave. None if the array is not aligned, or runs backwards."""
        return None if capsule is None else _native.layout(capsule)

    def trimmed(self, data: Any, columns: int) -> Any:
        """The first values of each row; or all of them, where that would take a copy."""
        return data[..., :columns]

    def empty(self, shape: tuple[int, ...], element: str) -> Any:
        return np.empty(shape, _numpy_dtype(element))

    def assign(self, target: Any, data: Any) -> None:
        """Converts, broadcasts and copies."""
        with np.errstate(all="ignore"):
            target[...] = data

    def convert(self, data: Any, element: str, shape: tuple[int, ...] | None = None) -> Any:
        """A new row-major array."""
        copy = self.empty(data.shape if shape is None else shape, element)
        self.assign(copy, data)
        return copy

    def full(self, shape: tuple[int, ...], element: str, value: float) -> Any:
        data = self.empty(shape, element)
        self.assign(data, value)
        return data

    def multiples(self, count: int, step: int, element: str) -> Any:
        """The first multiples of a positive step, from 0."""
        return np.arange(0, count * step, step, _numpy_dtype(element))

    def ramp(self, shape: Shape, element: str, first: int, steps: Strides) -> Any:
        """Integers that begin with `first`, and rise by a step along each axis."""
        data = self.full(shape, element, first)
        with self.selected():
            for axis, step in enumerate(steps):
                if step:
                    column = (shape[axis],) + (1,) * (len(shape) - axis - 1)
                    data += self.multiples(shape[axis], step, element).reshape(column)
        return data

    def why_unreadable(self, data: Any) -> str:
        """Empty if Python may read the values, as the next two functions do."""
        return "cannot be captured in a graph" if self.is_capturing() else ""

    def first_changed(self, data: Any, element: str) -> float | None:
        """The first value that an integer type would turn into another, if any."""
        given = self.convert(data, "f64")
        changed = self.convert(self.convert(data, element), "f64") != given
        return float(given[changed][0]) if changed.any() else None

    def longest_list(self, offsets: Any, entries: int) -> int:
        wide = self.convert(offsets, "i64")
        return min(max(int((wide[1:] - wide[:-1]).max()), 0), entries)

    def prepare_output(self, data: Any) -> None:
        """Prepares a caller's array to be overwritten."""
        if not data.flags.writeable:
            raise ValueError("it is read-only")

    def strides(self, data: Any) -> tuple[int, ...]:
        return tuple(data.strides)

    def to_numpy(self, data: Any) -> Any:
        return data

    def from_numpy(self, data: Any) -> Any:
        return data

    def selected(self) -> contextlib.AbstractContextManager[object]:
        """Inside this, the library's operators work on this place's arrays."""
        return contextlib.nullcontext()

    def stream(self) -> int:
        return 0

    def is_capturing(self) -> bool:
        return False


@dataclasses.dataclass(eq=False)
class Outline:
    """An array of which only the shape and type are known, as they are to a compiler."""

    place: Place
    shape: tuple[int, ...]
    dtype: object


class _Torch(Place):
    library = "PyTorch"

    def __init__(self, device: Any) -> None:
        if device.type not in ("cpu", "cuda"):
            raise TypeError(f"it is on {device}, and gsyrk computes on the CPU or with CUDA")
        self.torch, self.device = sys.modules["torch"], device
        self.gpu = device.index if device.type == "cuda" else HOST
        # Tensor.__dlpack__ costs several times as much, and must be told not to join streams.
        self.to_dlpack = self.torch.utils.dlpack.to_dlpack
        EXPORTERS[self.torch.Tensor] = EXPORTERS[self.torch.nn.Parameter] = self.export

    def unwrap(self, value: Any) -> Any:
        if value.layout is not self.torch.strided or value.is_nested:
            raise TypeError("it must be a dense tensor")
        return value.detach() if value.requires_grad else value

    def export(self, data: Any) -> object | None:
        return None if data.is_neg() else self.to_dlpack(data)

    def empty(self, shape: tuple[int, ...], element: str) -> Any:
        dtype = getattr(self.torch, DTYPE_NAMES[element])
        return self.torch.empty(size=shape, dtype=dtype, device=self.device)  # quicker by keyword

    def assign(self, target: Any, data: Any) -> None:
        target.copy_(data)

    def full(self, shape: tuple[int, ...], element: str, value: float) -> Any:
        return self.empty(shape, element).fill_(value)  # copy_ would read it from the host

    def multiples(self, count: int, step: int, element: str) -> Any:
        return self.torch.arange(0, count * step, step, out=self.empty((count,), element))

    def prepare_output(self, data: Any) -> None:
        if data.requires_grad and self.torch.is_grad_enabled():
            raise ValueError("it requires grad, but out takes no gradient; use torch.no_grad()")
        if not data.is_inference():  # so that a backward pass which saved the old values fails
            self.torch.autograd.graph.increment_version(data)

    def strides(self, data: Any) -> tuple[int, ...]:
        return tuple(data.stride())

    def to_numpy(self, data: Any) -> Any:
        return (data.float() if data.dtype is self.torch.bfloat16 else data).numpy(force=True)

    def from_numpy(self, data: Any) -> Any:
        return self.torch.tensor(data, device=self.device)

    def stream(self) -> int:
        # What Triton and torch.compile call: torch.cuda.current_stream takes microseconds.
        return 0 if self.gpu < 0 else int(self.torch._C._cuda_getCurrentRawStream(self.gpu))

    def is_capturing(self) -> bool:
        if self.gpu < 0:
            return False
        cuda = self.torch.cuda
        if cuda.current_device() == self.gpu:  # selecting it would take microseconds
            return bool(cuda.is_current_stream_capturing())
        with cuda.device(self.gpu):
            return bool(cuda.is_current_stream_capturing())


class _CuPy(Place):
    library = "CuPy"

    def __init__(self, gpu: int) -> None:
        self.cupy, self.gpu = sys.modules["cupy"], gpu
        self.captured: list[Any] = []
        EXPORTERS[self.cupy.ndarray] = self.export

    def unwrap(self, value: Any) -> Any:
        return value

    def export(self, data: Any) -> object | None:
        # CuPy exports backward and odd strides wrongly.
        if not data.flags.c_contiguous and any(s < 0 or s % data.itemsize for s in data.strides):
            return None
        capsule: object = data.__dlpack__(stream=-1)
        return capsule

    def empty(self, shape: tuple[int, ...], element: str) -> Any:
        with self.selected():
            return self.cupy.empty(shape, _numpy_dtype(element))

    def assign(self, target: Any, data: Any) -> None:
        with self.selected():
            self.cupy.copyto(target, data, casting="unsafe")
        if self.is_capturing():  # CuPy would hand out memory that the graph goes on using
            self.captured += target, data

    def multiples(self, count: int, step: int, element: str) -> Any:
        with self.selected():
            data = self.cupy.arange(0, count * step, step, _numpy_dtype(element))
        if self.is_capturing():
            self.captured.append(data)
        return data

    def prepare_output(self, data: Any) -> None:
        pass

    def to_numpy(self, data: Any) -> Any:
        with self.selected():
            return data.get()

    def from_numpy(self, data: Any) -> Any:
        with self.selected():
            return self.cupy.asarray(data)

    def selected(self) -> contextlib.AbstractContextManager[object]:
        device: contextlib.AbstractContextManager[object] = self.cupy.cuda.Device(self.gpu)
        return device

    def stream(self) -> int:
        return int(self.cupy.cuda.get_current_stream(self.gpu).ptr)

    def is_capturing(self) -> bool:
        with self.selected():
            return bool(self.cupy.cuda.get_current_stream().is_capturing())


NUMPY = Place()
_torch_place, _cupy_place = functools.cache(_Torch), functools.cache(_CuPy)


def place_of(value: Any) -> Place:
    """Where a value lies. Anything that is not PyTorch's or CuPy's counts as NumPy's."""
    if type(value) is np.ndarray:
        return NUMPY
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return _torch_place(value.device)
    if (cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray):
        return _cupy_place(value.data.device_id)
    return value.place if isinstance(value, Outline) else NUMPY


@functools.cache
def _numpy_dtype(element: str) -> np.dtype[Any]:
    try:
        return np.dtype(DTYPE_NAMES[element])
    except TypeError:
        raise ValueError(
            "out_type is bf16, which NumPy lacks until ml_dtypes is imported"
        ) from None
