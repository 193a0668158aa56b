"""solve's definition in NumPy, and the comparison of an output with it."""

import h5py
import numpy as np
import reference


def systems(source, indices, offsets, rhs, options):
    """Each batch's unknowns, G, G's scale, b and b's scale, without the inner form's padding."""
    known = reference.gram(source, indices, offsets, rhs=rhs, **options)
    flat, r = indices.ravel(), np.broadcast_to(rhs, indices.shape).ravel()
    for batch in range(len(offsets) - 1):
        g, g_scale, b, b_scale = (part[batch] for part in (*known["gram"], *known["rhs"]))
        entries = slice(offsets[batch], offsets[batch + 1])
        places = np.flatnonzero(flat[entries] >= 0)
        if options.get("form") == "inner":
            b, b_scale = r[entries], np.abs(r[entries])
        elif places.size:
            places = np.arange(len(g))
        square = np.ix_(places, places)
        parts = g[square], g_scale[square], b[places], b_scale[places]
        yield places, *(part.astype(float) for part in parts)


def check_batch(got, flagged, system, tolerance, rounding):
    places, g, g_scale, b, b_scale = system
    assert np.isnan(got).all() if flagged else not np.delete(got, places).any()
    if not places.size or not (np.isfinite(g).all() and np.isfinite(b).all()):
        assert flagged == bool(places.size)
        return
    norm = max(np.linalg.norm(g, 2), g_scale.max())
    least = np.linalg.eigvalsh(g)[0]
    if abs(least) <= 2 * tolerance * len(g) * norm:
        return  # rounding decides
    assert flagged == (least < 0)
    if not flagged:
        x = np.linalg.solve(g, b)
        allowed = tolerance * (norm * np.linalg.norm(x) + np.linalg.norm(b_scale)) / least
        assert np.linalg.norm(got[places] - x) <= allowed + rounding(x)


def check(path, source, indices, offsets=None, *, rhs, **options):
    """Asserts that the output is right, within the promised accuracy. Returns what is flagged."""
    if offsets is None:
        offsets = np.arange(len(indices) + 1) * indices.shape[1]
    out_type, tolerance = reference.promise(source, indices, offsets, options)
    with h5py.File(path, "r") as file:
        assert set(file) == {"gsyrk", "solution", "info"}
        assert (reference.type_name(file["solution"]), file["info"].dtype) == (out_type, "i4")
        solutions, flagged = file["solution"][...], file["info"][...] != 0

    def rounding(x):
        sizes = np.maximum(np.abs(x), 2.0**-14 if out_type == "f16" else 0)
        return np.linalg.norm(sizes) * 2.0 ** -(reference.FRACTION_BITS[out_type] + 1)

    for batch in zip(
        solutions, flagged, systems(source, indices, offsets, rhs, options), strict=True
    ):
        check_batch(*batch, tolerance, rounding)
    return flagged
