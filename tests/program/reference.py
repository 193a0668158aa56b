"""gram's definition in NumPy, and the comparison of an output with it."""

import ctypes

import h5py
import numpy as np

WIDE = np.longdouble
FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}


def save(path, **arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file[name] = array
    return path


def type_name(dataset):
    size = dataset.id.get_type().get_size()
    return "bf16" if dataset.id.get_type().get_fields()[4] == 7 else f"f{8 * size}"


def load(path, name="gram"):
    """A dataset's values. bf16 comes as f32."""
    with h5py.File(path, "r") as file:
        return file[name][...]


def same_bits(first, second):
    """Whether two outputs hold the same datasets of results, bit for bit."""
    with h5py.File(first, "r") as a, h5py.File(second, "r") as b:
        return set(a) == set(b) and all(
            a[name].shape == b[name].shape and a[name][...].tobytes() == b[name][...].tobytes()
            for name in set(a) - {"gsyrk"}
        )


def xxh3(data, seed):
    function = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    function.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
    function.restype = ctypes.c_uint64
    return function(data, len(data), seed)


def divisor(w, divide):
    """d for a list whose entries have these weights; NaN where the batch has no matrix."""
    if divide in ("sum", "sum-1") and len(w):
        d = w.sum() - (divide == "sum-1")
        return d if d > 0 else np.nan
    return max({"n": len(w), "n-1": len(w) - 1}.get(divide, 1), 1)


def one_batch(x, w, r, *, form, center, divide, base, ridge, ridge_trace):
    """G, its scale, b and its scale, for the vectors x of a list without its padding."""
    if isinstance(center, str):
        for _ in range(2):  # the second pass removes the rounding of the first
            x = x - (w @ x / w.sum() if w.sum() else np.nan)
    elif center is not None:
        x = x - center[: x.shape[1]]
    d = divisor(w, divide)
    if form == "inner":
        s = x @ x.T / d
        diagonal = np.diag(s)
        if isinstance(center, str):
            diagonal = np.full(len(x), diagonal.max(initial=0))
    else:
        s = (x.T * w) @ x / d + (0 if base is None else base)
        diagonal = np.abs(w) @ x**2 / d + (0 if base is None else np.abs(np.diag(base)))
    if ridge_trace:
        ridge = ridge + ridge_trace * (np.trace(s) if np.trace(s) > 0 else 1)
    root = np.sqrt(diagonal + abs(ridge) + ridge_trace * diagonal.sum())
    return s + np.diag(np.full(len(s), ridge)), np.outer(root, root), r @ x, np.abs(r) @ np.abs(x)


def gram(source, indices, offsets=None, *, weights=None, rhs=None, center=None, ridge=0, **options):
    """{dataset: (values, scale)}. Indices count from 0 and pad with -1; keywords are options."""
    options = {"form": "outer", "divide": None, "base": None, "ridge_trace": 0, **options}
    packed = options.pop("packed", False)
    wide = WIDE if source.dtype == np.float64 or options.pop("out_type", "") == "f64" else float
    options.pop("out_type", None)
    source = source[:, : options.pop("dim", None)]
    if offsets is None:
        offsets = np.arange(len(indices) + 1) * indices.shape[1]
    batches, dim = len(offsets) - 1, source.shape[1]
    longest = np.diff(offsets).max(initial=indices.shape[1] if indices.ndim == 2 else 0)
    side = longest if options["form"] == "inner" else dim
    w = np.broadcast_to(1 if weights is None else weights, indices.shape).astype(wide).ravel()
    r = np.broadcast_to(0 if rhs is None else rhs, indices.shape).astype(wide).ravel()
    ridges = np.broadcast_to(ridge, batches).astype(wide)
    g, g_scale = np.zeros((2, batches, side, side), wide)
    b, b_scale = np.zeros((2, batches, dim), wide)
    flat = indices.ravel()
    for batch in range(batches):
        kept = np.flatnonzero(flat[offsets[batch] : offsets[batch + 1]] >= 0)
        entries = offsets[batch] + kept
        where = np.ix_(kept, kept) if options["form"] == "inner" else ...
        with np.errstate(all="ignore"):
            g[batch][where], g_scale[batch][where], b[batch], b_scale[batch] = one_batch(
                source[flat[entries]].astype(wide),
                w[entries],
                r[entries],
                center=center[batch] if isinstance(center, np.ndarray) else center,
                ridge=ridges[batch],
                **options,
            )
    if packed:
        rows, columns = np.tril_indices(side)
        g, g_scale = g[:, rows, columns], g_scale[:, rows, columns]
    return {"gram": (g, g_scale), **({} if rhs is None else {"rhs": (b, b_scale)})}


def promise(source, indices, offsets, options):
    """The output's type, and the tolerance of the job's longest sums."""
    stored = "f64" if source.dtype == np.float64 else "f32"
    out_type = options.get("out_type", stored)
    terms = indices.shape[1] if offsets is None else np.diff(offsets).max(initial=0)
    if options.get("form") == "inner":
        terms = options.get("dim", source.shape[1])
    tolerances = (1e-14, 1e-13) if "f64" in (stored, out_type) else (4e-6, 1e-5)
    return out_type, tolerances[int(terms > 64)]


def check(path, source, indices, offsets=None, **options):
    """Asserts that the output at `path` is the reference's, within the promised accuracy."""
    out_type, tolerance = promise(source, indices, offsets, options)
    expected = gram(source, indices, offsets, **options)
    with h5py.File(path, "r") as file:
        assert set(file) == {"gsyrk", *expected}
        for name, (values, scale) in expected.items():
            assert (file[name].shape, type_name(file[name])) == (values.shape, out_type)
            got = file[name][...]
            finite = np.isfinite(values)
            assert np.array_equal(np.isfinite(got), finite), f"/{name}: NaN or Inf in other places"
            allowed = tolerance * scale[finite]
            if out_type != "f64" and (out_type != "f32" or source.dtype == np.float64):
                size = np.maximum(np.abs(got[finite]), 2.0**-14 if out_type == "f16" else 0)
                allowed += size.astype(float) * 2.0 ** -(FRACTION_BITS[out_type] + 1)
            excess = np.abs(got[finite] - values[finite]) - allowed
            assert np.all(excess <= 0), f"/{name} is off by {excess.max()} more than is allowed"
            if got.ndim == 3:
                assert np.array_equal(got, got.transpose(0, 2, 1), equal_nan=True)
