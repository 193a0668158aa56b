"""The ids of users and of items. They are int64 or text, and are matched by their text."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.int64]


def id_array(name: str, values: Any) -> NDArray[Any]:
    """The values as int64 if all are whole numbers, and else as objects of type str."""
    # NumPy would drop the zero bytes at the end of a list's strings, and turn its NaN into "nan".
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if array.dtype.kind == "O" and not any(isinstance(value, str) for value in array.flat):
        array = np.array(array.tolist())
    kind = array.dtype.kind
    if kind == "f" and np.all((abs(array) <= 2**53) & (array == np.round(array))):
        return array.astype(np.int64)
    if kind == "i" or (kind == "u" and array.max(initial=0) < 2**63):
        return array.astype(np.int64, copy=False)
    texts = [_text(name, at, value) for at, value in enumerate(array.ravel().tolist())]
    return np.array(texts, object).reshape(array.shape)


def _text(name: str, at: int, value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if value is None or isinstance(value, float | bool) or str(value) in ("<NA>", "NaT"):
        raise ValueError(f"{name}: the id in row {at} is {value}; it must be text or an integer")
    return str(value)


class Ids:
    """The id of each row of one side."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values

    @classmethod
    def of_column(cls, name: str, column: Any) -> tuple["Ids", Numbers]:
        """The distinct ids in the order that gsyrk-import gives them, and each entry's row."""
        given = id_array(name, column)
        if given.dtype.kind == "i":
            values, rows = np.unique(given, return_inverse=True)
            return cls(values), rows.astype(np.int64, copy=False)
        distinct = sorted(set(given.tolist()), key=lambda text: (len(text.encode()), text))
        ids = cls(np.array(distinct, object))
        return ids, ids.rows_of(given)

    @property
    def are_text(self) -> bool:
        return self.values.dtype.kind == "O"

    @cached_property
    def _rows_by_text(self) -> dict[str, int]:
        return {str(value): row for row, value in enumerate(self.values.tolist())}

    @cached_property
    def _order(self) -> NDArray[np.intp]:
        return np.argsort(self.values)

    def rows_of(self, ids: NDArray[Any]) -> Numbers:
        """The row of each of a 1-D id_array, or -1."""
        if self.are_text or ids.dtype.kind == "O":
            find = self._rows_by_text.get
            return np.fromiter((find(str(value), -1) for value in ids.tolist()), np.int64, len(ids))
        places = np.searchsorted(self.values, ids, sorter=self._order)
        rows = self._order[np.minimum(places, len(self.values) - 1)]
        return np.where(self.values[rows] == ids, rows, -1)

    def at(self, rows: Numbers) -> NDArray[Any]:
        """The ids of the rows. A row of -1 gives -1, or None among text."""
        found: NDArray[Any] = self.values[rows]
        found[rows < 0] = None if self.are_text else -1
        return found
