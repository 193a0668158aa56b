"""Ratings from a table with a row for each, such as a DataFrame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .ids import Ids, id_array
from .ratings import Ratings, of_entries

Column = str | int | None


def is_table(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "shape")


@dataclass(frozen=True)
class Columns:
    """Which of a table's columns hold what: each a name, a number from 0, or None for its place."""

    user: Column = None
    item: Column = None
    rating: Column = None

    def read(self, name: str, table: Any) -> tuple[Any, Any, NDArray[np.float64]]:
        """The three columns. A table of two has a rating of 1 in each row."""
        names = list(getattr(table, "column_names", None) or table.columns)
        chosen = [_name_of(name, names, given) for given in (self.user, self.item, self.rating)]
        unused = iter(column for column in names if column not in chosen)
        user, item, rating = (next(unused, None) if it is None else it for it in chosen)
        if user is None or item is None:
            raise ValueError(f"{name} needs a column of users and one of items, but has {names}")
        users, items = (_column(table, column) for column in (user, item))
        try:
            values = np.ones(len(users)) if rating is None else _column(table, rating)
            if values.dtype.kind not in "biufO":
                raise TypeError(f"it holds {values.dtype}")
            return users, items, values.astype(np.float64)
        except (TypeError, ValueError) as error:
            advice = "choose another with rating="
            raise ValueError(
                f"{name}: '{rating}' is no column of ratings ({error}); {advice}"
            ) from None


def _name_of(name: str, names: list[Any], given: Column) -> Any:
    if given is None or given in names:
        return given
    if isinstance(given, int) and 0 <= given < len(names):
        return names[given]
    raise ValueError(f"{name} has no column {given!r}, only {names}")


def _column(table: Any, name: Any) -> NDArray[Any]:
    return np.asarray(table[name].to_numpy())


def of_table(
    name: str,
    table: Any,
    columns: Columns,
    user_ids: Ids | None = None,
    item_ids: Ids | None = None,
) -> tuple[Ratings, Ids, Ids, int]:
    """The ratings, both sides' ids, and how many rows were left out since an id is not among those
    given. A side without given ids takes all that the table has.
    """
    users, items, values = columns.read(name, table)
    sides = [
        (ids, ids.rows_of(id_array(name, column))) if ids else Ids.of_column(name, column)
        for ids, column in ((user_ids, users), (item_ids, items))
    ]
    (user_ids, rows), (item_ids, indices) = sides
    known = (rows >= 0) & (indices >= 0)
    shape = len(user_ids.values), len(item_ids.values)
    ratings = of_entries(shape, rows[known], indices[known], values[known])
    return ratings, user_ids, item_ids, int(np.sum(~known))
