"""Which of a log's columns hold the user, the item and the rating."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .messages import Refusal, quoted

# What pandas and R call the row numbers that they write before the data.
INDEX_NAMES = ("", "Unnamed: 0")
USER_WORDS, ITEM_WORDS = "user|customer|visitor", "item|movie|product"
_UNLIKELY = {
    "user": f"{ITEM_WORDS}|time|date",
    "item": f"{USER_WORDS}|time|date",
    "rating": f"{USER_WORDS}|{ITEM_WORDS}|timestamp|date",
}


class Wanted(NamedTuple):
    """The names or numbers on the command line."""

    user: str | None
    item: str | None
    rating: str | None

    def names(self) -> set[str]:
        """Those that only a header can explain."""
        given = self.user, self.item, None if self.rating == "none" else self.rating
        return {column for column in given if column is not None and not column.isdecimal()}


def choose(wanted: Wanted, width: int, header: Sequence[str] | None) -> list[int]:
    """The numbers of the user's column, the item's and, if there is one, the rating's."""
    names = header or ()
    first = next((at for at, name in enumerate(names) if name not in INDEX_NAMES), 0)
    chosen: list[int] = []
    for default, (role, given) in enumerate(zip(wanted._fields, wanted, strict=True), first):
        is_absent = default >= width if given is None else given == "none" and given not in names
        if role == "rating" and is_absent:
            break
        column = default if given is None else _find(role, given, names)
        if column >= width:
            raise Refusal(
                f"the {role} is to be column {column}, from 0, but there are only {width}"
            )
        if column in chosen:
            other = wanted._fields[chosen.index(column)]
            raise Refusal(
                f"column {label(column, header)} would be both the {other} and the {role}; "
                f"give both --{other} and --{role}" + " (which may be none)" * (role == "rating")
            )
        chosen.append(column)
    return chosen


def _find(role: str, given: str, names: Sequence[str]) -> int:
    if names.count(given) > 1:
        raise Refusal(f"several columns are named {quoted(given)}; give --{role} a number from 0")
    if given in names:
        return names.index(given)
    if given.isdecimal():
        return int(given)
    found = f"the header has {', '.join(map(quoted, names))}" if names else "there is no header"
    raise Refusal(f"--{role} is {quoted(given)}, but {found}")


def label(column: int, header: Sequence[str] | None) -> str:
    return quoted(header[column]) if header and column < len(header) else str(column)


def describe(wanted: Wanted, chosen: Sequence[int], header: Sequence[str] | None) -> Iterator[str]:
    """Says what was chosen, and warns where a column's name speaks against a default."""
    user, item, *rating = labels = [label(column, header) for column in chosen]
    last = f"the rating is {rating[0]}" if rating else "every rating is 1"
    yield f"the user is column {user}, the item is {item}, and {last}"
    for role, given, name in zip(wanted._fields, wanted, labels, strict=False):
        if given is None and re.search(_UNLIKELY[role], name, re.IGNORECASE):
            yield f"warning: {name} is the {role} only by its place; see --{role}"
