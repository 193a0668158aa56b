"""A model's items on a device, and the work that brings users to them."""

import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np

from .. import _native
from .ids import Numbers
from .model import Floats, Model
from .ratings import Ratings, address, slices
from .settings import Device

Result = TypeVar("Result")

# A call takes up to so many users' values, and multiply-adds on each kind of device. That bounds
# its memory, and the wait for a Ctrl-C.
MOST_VALUES, MOST_WORK = 1 << 26, {False: 10**11, True: 10**13}
# Where one step is not exact, it is repeated until the rows change by less than this share.
SETTLED, MOST_STEPS = 1e-5, 300


def _close(is_gpu: bool, server: int, process: int) -> None:
    """The garbage collector may call this anywhere, so it waits for no thread."""
    if not is_gpu:
        _native.close_server(server)
    elif process == os.getpid():
        threading.Thread(target=_native.close_server, args=(server,)).start()


class Server:
    def __init__(self, model: Model, device: Device) -> None:
        self.model, self.device, self.process = model, device, os.getpid()
        self._lock = threading.Lock()
        # A GPU is called from a thread of its own, so that the caller's keeps its current GPU.
        self._thread = ThreadPoolExecutor(1) if device.is_gpu else None
        items, biases = model.factors[1], address(model.biases[1])
        self._server = self._call(
            _native.open_server, device.native(), *items.shape, address(items), biases
        )
        weakref.finalize(self, _close, device.is_gpu, self._server, self.process).atexit = False

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        with self._lock:
            if self._thread is None:
                return function(*arguments)
            running = self._thread.submit(function, *arguments)
            try:
                return running.result()
            finally:  # after Ctrl-C too, since the call writes to the caller's arrays
                wait([running])

    def _users_at_once(self, values: int, work: float) -> int:
        return int(max(min(MOST_VALUES // values, MOST_WORK[self.device.is_gpu] // work), 256))

    def top(
        self, factors: Floats, biases: Floats | None, excluded: Ratings | None, top: int
    ) -> tuple[Numbers, Floats]:
        count, dim = factors.shape
        items, scores = np.empty((count, top), np.int64), np.empty((count, top), np.float32)
        work = len(self.model.factors[1]) * (dim + 16)
        for part in slices(count, self._users_at_once(dim + 3 * top, work)):
            lists = excluded.take(part) if excluded else None
            self._call(
                _native.top,
                self._server,
                lists.native(values=False) if lists else (part.stop - part.start, 0, 0, 0),
                address(factors[part]),
                0 if biases is None else address(biases[part]),
                self.model.mean,
                top,
                address(items[part]),
                address(scores[part]),
            )
        return items, scores

    def fold_in(self, ratings: Ratings) -> tuple[Floats, Floats | None]:
        """The factors and biases that minimise the loss for these users."""
        settings = self.model.settings
        own = settings.bias_ridge if settings.has_biases else settings.alpha
        if settings.ridge is None or own is None:
            raise ValueError("the model's file does not say what loss it was trained with")
        dim, length = settings.dim, len(ratings.indices) // max(ratings.rows, 1)
        factors = np.zeros((ratings.rows, dim), np.float32)
        biases = np.zeros(ratings.rows, np.float32)
        for part in slices(
            ratings.rows, self._users_at_once(dim + length, dim**2 * (length + dim))
        ):
            self._settle(ratings.take(part), factors[part], biases[part])
        if not np.isfinite(factors).all():
            row = np.argmin(np.isfinite(factors).all(axis=1))
            cause = "is not positive definite, or not finite, in f32"
            raise ArithmeticError(f"the system of row {row} {cause}; scale down its ratings")
        return factors, biases if settings.has_biases else None

    def _settle(self, ratings: Ratings, factors: Floats, biases: Floats) -> None:
        has_biases = self.model.settings.has_biases
        settings = self.model.settings.native()
        is_exact = not has_biases and factors.shape[1] <= _native.MAX_SOLVE_SIDE
        for _ in range(1 if is_exact else MOST_STEPS):
            before = factors.copy()
            arrays = ratings.native(), address(factors), address(biases) if has_biases else 0
            self._call(_native.half_step, self._server, *arrays, self.model.mean, settings)
            if not abs(factors - before).max() > SETTLED * abs(factors).max():
                break
