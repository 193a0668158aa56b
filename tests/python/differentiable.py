"""Small problems with every real argument, for the tests of gradients."""

import numpy as np

VECTORS, DIM, BATCHES, LENGTH = 9, 3, 5, 4
LISTS = ["fixed", "padded", "ragged", "axes"]
# The padded lists are the ragged ones. One is empty, and one has two places of padding.
_PRESENT = np.array([[1, 1, 1, 1], [1, 0, 1, 1], [0, 0, 0, 0], [0, 1, 0, 1], [1, 1, 1, 0]], bool)
# A list has distinct vectors, so that its eigenvalues are distinct. Lists share them.
_INDICES = np.array([[0, 1, 2, 3], [8, 2, 4, 1], [5, 0, 7, 3], [2, 6, 0, 8], [4, 7, 1, 5]])


def lists(kind):
    if kind == "ragged":
        return {"indices": _INDICES[_PRESENT], "offsets": np.cumsum([0, *_PRESENT.sum(1)])}
    if kind == "axes":
        return {"indices": _INDICES[:4].reshape(2, 2, LENGTH).astype("i4")}
    return {"indices": np.where(_PRESENT | (kind == "fixed"), _INDICES, -1)}


def problem(kind, options):
    """The arguments, as NumPy arrays. In `options`, True stands for an array of the usual shape, a
    tuple for one of that shape, and for `response` and `apply` a number counts their rows."""
    random, arguments = np.random.default_rng(0), lists(kind)
    entries = arguments["indices"].shape
    leading = (BATCHES,) if kind == "ragged" else entries[:-1]
    dim = options.get("dim", DIM)
    side = LENGTH if options.get("form") == "inner" else dim
    shapes = {"source": (VECTORS, DIM), "weights": entries, "rhs": entries, "response": (VECTORS,)}
    shapes |= {"center": (*leading, DIM), "prior": (*leading, dim), "ridge": leading}
    shapes["base"] = dim, dim
    for name, value in {"source": True, **options}.items():
        by_count = {"apply": (*leading, value, side), "response": (VECTORS, value)}
        shape = (shapes if value is True else by_count).get(name, value)
        if not isinstance(shape, tuple):
            arguments[name] = value
        elif name in ("weights", "ridge"):
            arguments[name] = np.array(random.uniform(0.8, 2, shape))
        elif name == "base":
            factor = random.normal(size=shape)
            arguments[name] = factor @ factor.T + np.eye(dim)
        else:
            arguments[name] = np.array(random.normal(size=shape))
    return arguments


_TERMS = {"weights": True, "base": True, "ridge": True}
_INNER = {"form": "inner", "ridge": True}
CASES = {
    "gram": ("gram", {}),
    "gram-all": ("gram", _TERMS | {"center": True, "rhs": True, "ridge_trace": 0.3, "divide": "n"}),
    "gram-mean": ("gram", {"weights": True, "center": "mean", "divide": "sum", "also": "mean"}),
    "gram-other-mean": ("gram", {"weights": True, "center": True, "also": ["count", "mean"]}),
    "gram-packed": ("gram", _TERMS | {"packed": True, "ridge_trace": 0.2, "divide": "sum-1"}),
    "gram-numbers": ("gram", {"weights": (), "rhs": (), "ridge": ()}),
    "gram-python-numbers": ("gram", {"weights": 2.0, "rhs": 3, "ridge": 0.5}),
    "gram-dim": ("gram", {"dim": 2, "center": True, "base": True, "also": "mean"}),
    "gram-inner": ("gram", _INNER | {"center": True, "ridge_trace": 0.3, "divide": "n-1"}),
    "gram-inner-packed": ("gram", _INNER | {"center": "mean", "packed": True, "also": "mean"}),
    "solve": ("solve", {"rhs": 1, "ridge": 0.5}),
    "solve-all": ("solve", _TERMS | {"center": True, "rhs": True, "ridge_trace": 0.3}),
    "solve-prior": ("solve", {"rhs": (), "prior": True, "ridge": (1,), "also": "mean"}),
    "solve-response": ("solve", _TERMS | {"response": True, "center": "mean", "divide": "sum"}),
    "solve-responses": ("solve", _TERMS | {"response": 2, "divide": "n", "dim": 2}),
    "solve-many-responses": ("solve", _TERMS | {"response": 5}),
    "solve-logdet": ("solve", _TERMS | {"rhs": True, "also": "logdet", "ridge_trace": 0.1}),
    "solve-inverse": ("solve", _TERMS | {"response": 2, "center": "mean", "also": "mean,inverse"}),
    "solve-inner": ("solve", _INNER | {"rhs": True, "center": "mean", "ridge_trace": 0.2}),
    "solve-inner-also": ("solve", _INNER | {"rhs": (), "also": "logdet,inverse,mean"}),
    "eigh": ("eigh", _TERMS | {"center": True, "ridge_trace": 0.1}),
    "eigh-values": ("eigh", _TERMS | {"vectors": "none", "center": "mean", "also": "mean"}),
    "eigh-largest": ("eigh", _TERMS | {"vectors": "largest:2", "rhs": True, "prior": True}),
    "eigh-prior": ("eigh", {"ridge": True, "vectors": "none", "prior": True, "also": "mean"}),
    "eigh-smallest": ("eigh", _TERMS | {"vectors": "smallest:1", "response": 2}),
    "eigh-root": ("eigh", _TERMS | {"power": 0.5, "vectors": "all"}),
    "eigh-apply": ("eigh", _TERMS | {"power": -0.5, "apply": 2}),
    "eigh-cube": ("eigh", {"power": 3, "weights": -0.5, "base": True}),
    "eigh-inner": ("eigh", _INNER | {"rhs": True}),
    "eigh-inner-power": ("eigh", _INNER | {"power": -1.5, "vectors": "largest:1"}),
    "eigh-inner-apply": ("eigh", _INNER | {"power": 0.5, "apply": 1}),
}

# The leading axes of a, b and c, or for a and b the indices of three pages.
PRODUCTS = {
    "pages": ((3,), (3,), (3,)),
    "matrices": ((), (), ()),
    "shared-a": ((), (3,), (1,)),
    "shared-b": ((2, 3), (1,), (3,)),
    "shared-in-two-axes": ((1, 1), (2, 3), ()),
    "broadcast": ((3, 1), (2,), (2, 1, 1)),
    "a-indices": ([2, 0, 2, 2], (), (4,)),
    "both-indices": ([[1], [1], [0]], [2, 0], ()),
}


def product(name, order="row", trans_a=False, trans_b=False, index_base=0):
    random, by_columns = np.random.default_rng(0), order == "column"
    arguments = {"order": order, "trans_a": trans_a, "trans_b": trans_b, "alpha": 1.5, "beta": -2}
    pages = (2, 3), (3, 4), (2, 4)
    turns = trans_a != by_columns, trans_b != by_columns, by_columns
    for operand, axes, page, turned in zip("abc", PRODUCTS[name], pages, turns, strict=True):
        is_indexed = isinstance(axes, list)
        if is_indexed:
            arguments |= {f"{operand}_indices": np.add(axes, index_base), "index_base": index_base}
        shape = ((3,) if is_indexed else axes) + (page[::-1] if turned else page)
        arguments[operand] = random.normal(size=shape)
    return arguments
