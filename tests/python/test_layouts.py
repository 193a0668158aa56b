"""What the kernels can take is not copied, and the rest is copied, never misread."""

import gsyrk
import numpy as np
import pytest
from gsyrk import _native
from kinds import GRAM, INDICES, SOURCE, WEIGHTS, A, B, C, outer

CENTER, BASE, RIDGE = SOURCE[:7], GRAM[0].astype("f4"), WEIGHTS[:, 0].copy()
TERMS = {"weights": WEIGHTS, "center": CENTER, "base": BASE, "ridge": RIDGE, "rhs": WEIGHTS}
PROBLEMS = [
    {"source": SOURCE, "indices": INDICES, **TERMS},
    {"source": SOURCE, "indices": INDICES.ravel(), "offsets": np.arange(0, 64, 9), "rhs": 1},
]
PRODUCT = {"a": A, "b": B, "c": C, "beta": 2, "a_indices": np.array([1, 1, 0, 4, 2])}


def spaced(kind, array, axis):
    wide = np.repeat(array, 3, axis % array.ndim)
    where = (slice(None),) * (axis % array.ndim) + (slice(1, None, 3),)
    spoiled = np.full_like(wide, 99)
    spoiled[where] = array
    return kind.put(spoiled)[where]


def with_margins(kind, array):
    return kind.put(np.pad(array, 1, constant_values=99))[(slice(1, -1),) * array.ndim]


def transposed(kind, array, first=-2):
    axes = (0, 0) if array.ndim == 1 else (first, -1)
    return kind.put(array.swapaxes(*axes)).swapaxes(*axes)


def backwards(kind, array):
    if kind.xp.__name__ == "torch":
        pytest.skip("PyTorch has no negative strides")
    return kind.put(array[::-1])[::-1]


LAYOUTS = {
    "spaced rows": lambda kind, array: spaced(kind, array, 0),
    "spaced values": lambda kind, array: spaced(kind, array, -1),
    "margins": with_margins,
    "transposed": transposed,
    "fortran": lambda kind, array: transposed(kind, array, 0),
    "backwards": backwards,
}


def unaligned(array):
    return np.frombuffer(b"?" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def in_records(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("mark", "u1")])
    records["value"] = array
    return records["value"]


NUMPY_LAYOUTS = {
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "unaligned": unaligned,
    "records": in_records,
    "lists": np.ndarray.tolist,
    "nothing masked": lambda array: np.ma.array(array, mask=np.zeros(array.shape, bool)),
    "long double": lambda array: array.astype(np.longdouble),
}


def assert_same_results(kind, rearrange):
    def changed(arguments):
        return {k: rearrange(v) if isinstance(v, np.ndarray) else v for k, v in arguments.items()}

    for problem in PROBLEMS:
        results = zip(gsyrk.gram(**changed(problem)), gsyrk.gram(**problem), strict=True)
        for got, expected in results:
            kind.assert_equal(got, expected)
    kind.assert_equal(gsyrk.gemm(**changed(PRODUCT)), A[PRODUCT["a_indices"]] @ B + 2 * C)
    turned = changed({"a": B, "b": A.swapaxes(1, 2).copy(), "trans_b": True, "order": "column"})
    kind.assert_equal(gsyrk.gemm(**turned), A @ B)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_strided_arrays(kind, layout):
    assert_same_results(kind, lambda array: LAYOUTS[layout](kind, array))


@pytest.mark.parametrize("layout", NUMPY_LAYOUTS)
def test_numpys_other_arrays(kind, layout):
    rearrange = NUMPY_LAYOUTS[layout]
    if kind.xp is np:
        assert_same_results(kind, rearrange)
    gram = gsyrk.gram(kind.put(SOURCE), rearrange(INDICES), weights=rearrange(WEIGHTS))
    kind.assert_equal(gram, outer(weights=WEIGHTS), "f4")


@pytest.mark.parametrize("axis", range(3))
def test_broadcast_arrays(kind, axis):
    def repeated(array):
        one = array.take([0], axis % array.ndim)
        return kind.xp.broadcast_to(kind.put(one), array.shape), np.broadcast_to(one, array.shape)

    got, plain = zip(*map(repeated, (SOURCE, INDICES, WEIGHTS)), strict=True)
    kind.assert_equal(gsyrk.gram(*got[:2], weights=got[2]), outer(*plain))
    (a, b, c), plain = zip(*map(repeated, (A, B, C)), strict=True)
    kind.assert_equal(gsyrk.gemm(a, b, c=c, beta=1), plain[0] @ plain[1] + plain[2])


def test_products_of_any_slices(kind):
    """Axes of one value may have any stride, so pages of one row or column are tried often."""
    random = np.random.default_rng(0)
    values = random.integers(0, 6, (9, 9, 9)).astype("f4")
    theirs = kind.put(values)

    def operand(*shape):
        axes, steps = random.integers(0, 3, 2).tolist(), random.choice([1, 1, 2], 3).tolist()
        where = tuple(slice(1, 1 + n * step, step) for n, step in zip(shape, steps, strict=True))
        return theirs.swapaxes(*axes)[where], values.swapaxes(*axes)[where]

    for _ in range(200):
        batches, m, k, n = random.integers(1, 4, 4).tolist()
        shapes = (m, k), (k, n), (m, n)
        (a, b, c), plain = zip(*(operand(batches, *shape) for shape in shapes), strict=True)
        kind.assert_equal(gsyrk.gemm(a, b, c=c, beta=1), plain[0] @ plain[1] + plain[2])


def test_overlapping_windows():
    windows = np.lib.stride_tricks.sliding_window_view(SOURCE.ravel(), 6)
    assert np.array_equal(gsyrk.gram(windows, INDICES), outer(windows))
    assert np.array_equal(gsyrk.gemm(windows, SOURCE.T)[0], windows @ SOURCE.T)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_any_type_serves_as_indices_and_as_source(kind, dtype):
    lists = (kind.put(array.astype(dtype)) for array in (INDICES.ravel(), np.arange(0, 64, 9)))
    gram = gsyrk.gram(kind.put(SOURCE.astype(dtype)), *lists)
    kind.assert_equal(gram, GRAM, "f8" if dtype in ("u4", "i8", "u8", "f8") else "f4")


def test_booleans_serve_as_values(kind):
    gram = gsyrk.gram(kind.put(SOURCE > 2), INDICES, weights=kind.put(WEIGHTS > 1))
    kind.assert_equal(gram, outer(SOURCE > 2, weights=WEIGHTS > 1), "f4")


def test_the_largest_u64_is_padding_only_when_named(kind):
    padded = np.where(WEIGHTS == 1, -1, INDICES)
    source, unsigned = kind.put(SOURCE), kind.put(padded.astype("u8"))
    kind.assert_equal(gsyrk.gram(source, unsigned, pad=-1), outer(indices=padded))
    with pytest.raises(ValueError, match=r"indices holds 1\.8446"):
        gsyrk.gram(source, unsigned)


@pytest.mark.parametrize(
    ("types", "result"),
    [
        ("f2 f2 f2", "f4"),
        ("f2 f4 f8", "f8"),
        ("i4 f4 f4", "f8"),
        ("u1 f2 i2", "f4"),
        ("i1 i8 i4", "i8"),
        ("i2 i2 f4", "f4"),
    ],
)
def test_mixed_products(kind, types, result):
    a, b, c = (kind.put(x.astype(t)) for x, t in zip((A, B, C), types.split(), strict=True))
    kind.assert_equal(gsyrk.gemm(a, b, c=c, beta=-1), A @ B - C, result)


def test_bf16_from_ml_dtypes():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    gram = gsyrk.gram(SOURCE.astype(bfloat16), INDICES, out_type="bf16")
    assert gram.dtype == bfloat16
    assert np.array_equal(gram, GRAM.astype(bfloat16))


@pytest.fixture
def addresses(monkeypatch):
    """Where the library was told that the arrays of the latest call are."""
    seen = []

    def spy(function):
        def call(context, stream, check, fields, *outputs):
            arrays = [value for value in fields.values() if not isinstance(value, int | float)]
            seen[:] = [_native.layout(array)[0] for array in (*arrays, *outputs)]
            return function(context, stream, check, fields, *outputs)

        return call

    for name in "gram", "gemm":
        monkeypatch.setattr(_native, name, spy(getattr(_native, name)))
    return seen


def test_usable_arrays_are_not_copied(kind, addresses):
    problem = kind.put_all(PROBLEMS[0])
    problem["source"], problem["center"] = with_margins(kind, SOURCE), spaced(kind, CENTER, 0)
    results = gsyrk.gram(**problem)
    assert sorted(addresses) == sorted(map(kind.address, (*problem.values(), *results)))

    a, b, c = with_margins(kind, A), transposed(kind, B), kind.put(C)
    gsyrk.gemm(a, b, c=c, beta=1, out=c)
    assert addresses == list(map(kind.address, (a, b, c, c)))


def test_read_only_arrays_and_memory_maps_are_not_copied(addresses):
    np.save("source.npy", SOURCE)
    source, indices = np.load("source.npy", mmap_mode="r"), np.frombuffer(INDICES.tobytes(), "i4")
    out = np.lib.format.open_memmap("gram.npy", "w+", "f4", (7, 4, 4))
    assert gsyrk.gram(source, indices.reshape(7, 9), dim=4, out=out) is out
    assert addresses == [array.ctypes.data for array in (source, indices, out)]
    assert np.array_equal(np.load("gram.npy"), GRAM[:, :4, :4])
    assert not source.flags.writeable


@pytest.mark.parametrize("layout", [*LAYOUTS, "plain"])
def test_out_of_any_layout(kind, layout):
    def blank(array):
        return LAYOUTS.get(layout, type(kind).put)(kind, np.full_like(array, 7))

    for function in gsyrk.gram, gsyrk.solve:
        expected = function(**kind.put_all(PROBLEMS[0]))
        outs = tuple(blank(kind.get(array)) for array in expected)
        results = function(**kind.put_all(PROBLEMS[0]), out=outs)
        for got, out, values in zip(results, outs, expected, strict=True):
            assert got is out
            kind.assert_equal(out, kind.get(values))
    c = LAYOUTS.get(layout, type(kind).put)(kind, C)
    kind.assert_equal(gsyrk.gemm(kind.put(A), kind.put(B), c=c, beta=3, out=c), A @ B + 3 * C)


def test_out_sets_the_type_and_may_be_big_endian_or_half_given():
    out = np.zeros((7, 6, 6), ">f8")
    gram, rhs = gsyrk.gram(SOURCE + np.float32(2**20), INDICES, rhs=1, out=(out, None))
    assert gram is out
    assert rhs.dtype == "f8"
    assert np.array_equal(out, outer(SOURCE + 2**20))


def test_out_may_overlap_an_input(kind):
    pages = np.random.default_rng(0).integers(0, 6, (3000, 4, 4)).astype("f4")
    picks = np.random.default_rng(1).integers(0, 12000, (3000, 3))
    a = kind.put(pages)
    kind.assert_equal(
        gsyrk.gram(a.reshape(-1, 4), picks, out=a), outer(pages.reshape(-1, 4), picks)
    )
    a = kind.put(pages)
    kind.assert_equal(gsyrk.gemm(a, a[0], out=a), pages @ pages[0])
    for where in slice(0, -1), slice(1, 2):
        a, c = kind.put(pages[1:]), kind.put(pages)
        got = gsyrk.gemm(a, a, c=c[where], beta=1, out=c[1:])
        kind.assert_equal(got, pages[1:] @ pages[1:] + pages[where])
