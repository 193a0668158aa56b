"""A block of a log's rows, and the rules that its ids and ratings keep in any format."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .messages import Refusal, quoted
from .numbers import Ratings, Where, first


class Rows(NamedTuple):
    users: pa.Array
    items: pa.Array
    ratings: NDArray[np.float64]


def checked(columns: list[pa.Array], ratings: Ratings, where: Where) -> Rows:
    """From two columns of text, and perhaps a third of text or f64."""
    users, items, *rest = columns
    for role, ids in ("user", users), ("item", items):
        if (at := first(pc.equal(ids, "").fill_null(True))) >= 0:
            raise Refusal(f"{where(at)}: the {role} is missing")
        if (at := first(pc.match_substring(ids, "\0"))) >= 0:
            shown = quoted(ids[at].as_py().replace("\0", "\ufffd"))
            raise Refusal(f"{where(at)}: the {role} {shown} is not valid text; see --encoding")
    return Rows(users, items, ratings.read(rest[0], where) if rest else np.ones(len(users)))
