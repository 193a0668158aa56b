"""Reading the users and the ratings that a trained model is asked about."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._array import Array
from .ids import Ids, Numbers, id_array
from .ratings import Ratings, of_sparse
from .tables import Columns, is_table, of_table


@dataclass(frozen=True)
class Reader:
    user_count: int
    item_count: int
    ids: tuple[Ids | None, Ids | None]
    columns: Columns

    def ratings(
        self, name: str, given: Any, user_ids: Ids | None, rows: set[int]
    ) -> tuple[Ratings, int]:
        """The ratings, and how many were left out. A matrix must have one of `rows` rows."""
        if is_table(given):
            user_ids = user_ids or Ids(np.arange(max(rows)))
            found, _, _, unknown = of_table(name, given, self.columns, user_ids, self._item_ids())
            return found, unknown
        found = of_sparse(name, given)
        if found.rows not in rows or found.columns != self.item_count:
            wanted = " or ".join(f"[{count}, {self.item_count}]" for count in sorted(rows))
            raise ValueError(f"{name} has shape {list(given.shape)}, but must have {wanted}")
        return found, 0

    def _item_ids(self) -> Ids:
        """Without ids, a table names items by their numbers."""
        return self.ids[1] or Ids(np.arange(self.item_count))

    def new_users(self, name: str, given: Any) -> tuple[Ratings, Ids | None]:
        user_ids = None
        if is_table(given):
            found, user_ids, _, _ = of_table(name, given, self.columns, None, self._item_ids())
        else:
            found = self.ratings(name, given, None, set(getattr(given, "shape", ())[:1]))[0]
        found.require_finite(name, (user_ids, self._item_ids()))
        return found, user_ids

    def rows_of(self, users: Any, by_id: bool, guess: bool) -> tuple[Numbers | None, bool]:
        """The users' rows in the shape given, or None for all; and whether they were ids."""
        if users is None:
            return None, by_id
        if hasattr(users, "__cuda_array_interface__") or hasattr(users, "detach"):
            array = Array("users", users)
            users = array.place.to_numpy(array.data)
        given, known = id_array("users", users), self.ids[0]
        are_text = given.dtype.kind == "O"
        if by_id and known and (are_text or not guess or not known.are_text):
            rows = known.rows_of(given.ravel()).reshape(given.shape)
            if (rows < 0).any():
                raise KeyError(f"the model has no user '{given[rows < 0][0]}'; see fold_in")
            return rows, True
        if are_text:
            raise TypeError("users must be numbers from 0, unless the model's ids are used")
        if (outside := (given < 0) | (given >= self.user_count)).any():
            raise IndexError(f"users has {given[outside][0]}, but the model has {self.user_count}")
        return given, False

    def exclusions(self, exclude: Any, rows: Numbers | None) -> Ratings | None:
        if exclude is None:
            return None
        count = self.user_count
        heights = {count} if rows is None or is_table(exclude) else {count, rows.size}
        is_whole_csr = getattr(exclude, "format", None) == "csr" and exclude.shape[0] == count
        if rows is not None and is_whole_csr and rows.size < count // 2:
            # A request for a few users must not cost a pass over all the ratings.
            exclude, heights = exclude[rows.ravel().tolist()], {rows.size}
        found = self.ratings("exclude", exclude, self.ids[0], heights)[0]
        return found if rows is None or found.rows != count else found.take(rows.ravel())
