"""One run of the library's trainer.

The trainer works on a thread of its own. So the caller's thread keeps its current GPU, and is free
to take a Ctrl-C, which it passes on by a flag that the trainer reads between pieces of work.
"""

import dataclasses
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from .. import _native
from .cold_start import popularity
from .ids import Ids
from .model import FIGURES, Floats, Model
from .ratings import Ratings, address
from .settings import Device, Settings

Result = TypeVar("Result")
SIDES = ("users", "items")


class Training:
    """A context manager. Its methods are called in turn: open, start_from, epoch and model."""

    def __init__(
        self, settings: Settings, ratings: Ratings, ids: tuple[Ids | None, Ids | None]
    ) -> None:
        self.settings, self.ids, self.sides = settings, ids, [ratings]
        self.rows = ratings.rows, ratings.columns
        self.history: dict[str, list[float]] = {}
        self.epochs = self.best_epoch = self._trainer = 0
        self.is_out_of_patience = False
        self._mean, self._stop, self._thread = 0.0, np.zeros(1, bool), ThreadPoolExecutor(1)

    def __enter__(self) -> "Training":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop[0] = True
        self._thread.submit(lambda: _native.close_trainer(self._trainer))
        self._thread.shutdown()

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """An interrupted call still runs to its end, and later calls follow it."""
        try:
            return self._thread.submit(function, *arguments).result()
        except KeyboardInterrupt:
            self._stop[0] = True
            raise

    def open(self, device: Device, memory: int) -> None:
        self._call(self._open, device.native(), memory)

    def _open(self, config: tuple[bool, int, int], memory: int) -> None:
        self.sides.append(self.sides[0].transposed(config[2]))
        by_user, by_item = (side.native() for side in self.sides)
        self._trainer, alpha, ridge, bias_ridge, self._mean = _native.open_trainer(
            self.settings.native(), config, by_user, by_item, memory, address(self._stop)
        )
        own: Any = {"bias_ridge": bias_ridge} if self.settings.has_biases else {"alpha": alpha}
        self.settings = dataclasses.replace(self.settings, ridge=ridge, **own)

    def _read(self, best: bool, side: int, biases: bool) -> Floats:
        shape = (self.rows[side],) if biases else (self.rows[side], self.settings.dim)
        values = np.empty(shape, np.float32)
        _native.transfer(self._trainer, False, best, side, biases, address(values))
        return values

    def start_from(self, init: Model) -> None:
        if init.settings.dim != self.settings.dim:
            raise ValueError(f"init has dim {init.settings.dim}, and not {self.settings.dim}")
        for side in range(2):
            self._call(self._start_side, init, side)

    def _start_side(self, init: Model, side: int) -> None:
        ours, theirs, count = self.ids[side], init.ids[side], len(init.factors[side])
        if ours and theirs:
            rows = theirs.rows_of(ours.values)
        elif count <= self.rows[side]:
            rows = np.pad(np.arange(count), (0, self.rows[side] - count), constant_values=-1)
        else:
            rule = f"the ratings have {self.rows[side]}, and there are no ids to match them by"
            raise ValueError(f"init has {count} {SIDES[side]}, but {rule}")
        for biases, given in enumerate((init.factors[side], init.biases[side])):
            if given is not None and (self.settings.has_biases or not biases):
                values = self._read(False, side, bool(biases))
                values[rows >= 0] = given[rows[rows >= 0]]
                _native.transfer(self._trainer, True, False, side, bool(biases), address(values))

    def epoch(self) -> dict[str, float]:
        return self._call(self._epoch)

    def _epoch(self) -> dict[str, float]:
        began = time.perf_counter()
        report = _native.epoch(self._trainer)
        if report is None:
            return {}
        named = zip(FIGURES, report, strict=False)
        figures = {name: float(value) for name, value in named if not math.isnan(value)}
        figures["seconds"] = time.perf_counter() - began
        for name, value in figures.items():
            self.history.setdefault(name, []).append(value)
        self.epochs += 1
        self.best_epoch, self.is_out_of_patience = report[-2:]
        return figures

    def model(self) -> Model | None:
        """After the last complete epoch, or the best with patience; None if there is none."""
        return self._call(self._model)

    def _model(self) -> Model | None:
        if not self.epochs:
            return None
        best, has_biases = bool(self.settings.patience), self.settings.has_biases
        return Model(
            self.settings,
            [self._read(best, side, False) for side in range(2)],
            [self._read(best, side, True) if has_biases else None for side in range(2)],
            self._mean if has_biases else 0,
            self.ids,
            self.best_epoch if best else self.epochs,
            self.history,
            popularity(self.sides[1], self.settings.loss),
        ).freeze()
