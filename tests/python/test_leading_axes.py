"""Several leading axes: of the indices, and of gemm's operands, which are broadcast."""

import tracemalloc

import gsyrk
import numpy as np
import pytest
from kinds import SOURCE, A, B, C, outer
from test_layouts import LAYOUTS

RANDOM = np.random.default_rng(0)


def whole(*shape, dtype="f4", random=RANDOM):
    return random.integers(1, 6, shape).astype(dtype)


LEADING = 2, 3, 2
LISTS = whole(*LEADING, 9, dtype="i4")
TERMS = {"weights": whole(*LEADING, 9), "center": whole(*LEADING, 6), "ridge": whole(*LEADING)}
RHS = {"rhs": whole(*LEADING, 9)}
CALLS = [
    (gsyrk.gram, {**TERMS, **RHS, "also": "mean,count"}),
    (gsyrk.gram, {"form": "inner", "packed": True, "ridge": np.ones(1), "center": "mean"}),
    (gsyrk.gram, {**TERMS, "weights": 2, "dim": 4}),
    (gsyrk.solve, {**TERMS, **RHS, "prior": whole(*LEADING, 6), "also": "logdet,inverse"}),
    (gsyrk.solve, {**TERMS, "response": SOURCE[:, :2]}),
    (gsyrk.eigh, {**TERMS, **RHS, "vectors": "largest:2", "power": -1}),
    (gsyrk.eigh, {**TERMS, "vectors": "all", "power": 0.5, "apply": whole(*LEADING, 2, 6)}),
]


def listed(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize(("function", "options"), CALLS)
def test_results_have_the_leading_axes_of_the_indices(kind, function, options):
    arguments = {"source": SOURCE, "indices": LISTS, **options}
    flat = {
        name: value.reshape(12, *value.shape[3:]) if np.shape(value)[:3] == LEADING else value
        for name, value in arguments.items()
    }
    expected = [kind.get(result) for result in listed(function(**kind.put_all(flat)))]
    expected = [values.reshape(LEADING + values.shape[1:]) for values in expected]
    outs = tuple(kind.put(np.zeros_like(values)) for values in expected)
    results = listed(function(**kind.put_all(arguments)))
    function(**kind.put_all(arguments), out=outs if len(outs) > 1 else outs[0])
    for got, out, values in zip(results, outs, expected, strict=True):
        kind.assert_equal(got, values)
        kind.assert_equal(out, values)


@pytest.mark.parametrize("layout", [*LAYOUTS, "wide rows"])
def test_centres_of_any_layout(kind, layout):
    center = TERMS["center"]
    if layout == "wide rows":
        given = kind.put(np.concatenate([center, center + 9], -1))[..., :6]
    else:
        given = LAYOUTS[layout](kind, center)
    x = SOURCE[LISTS] - center[..., None, :]
    kind.assert_equal(gsyrk.gram(kind.put(SOURCE), LISTS, center=given), x.swapaxes(-1, -2) @ x)


def test_an_empty_leading_axis(kind):
    kind.assert_equal(gsyrk.gram(kind.put(SOURCE), LISTS[:, :0]), np.zeros((2, 0, 2, 6, 6)))
    kind.assert_equal(gsyrk.gemm(kind.put(A[:, None]), kind.put(B[:0])), np.zeros((5, 0, 3, 2)))
    kind.assert_equal(gsyrk.gram(kind.put(SOURCE), np.zeros(0, "i4")), outer()[:0])


@pytest.mark.parametrize("dtype", ["f4", "f2", "i4"])
def test_gemm_broadcasts_any_views_as_matmul_does(kind, dtype):
    random = np.random.default_rng(0)

    def operand(leading, *page):
        own = [extent if random.random() < 0.6 else 1 for extent in leading]
        shape = [*own[random.choice([0, 0, 1, 3]) :], *page]
        values = whole(*(2 * extent for extent in shape), dtype=dtype, random=random)
        if random.random() < 0.4:
            values = values[tuple(map(slice, shape))].copy()
            return kind.put(values), values
        axes = random.integers(0, len(shape), 2).tolist()
        steps = random.choice([1, 1, 2], len(shape)).tolist()
        where = tuple(slice(0, n * step, step) for n, step in zip(shape, steps, strict=True))
        return kind.put(values.swapaxes(*axes).copy()).swapaxes(*axes)[where], values[where]

    for _ in range(150):
        m, k, n, *leading = random.integers(1, 4, 3 + random.integers(5)).tolist()
        operands = (operand(leading, *page) for page in ((m, k), (k, n), (m, n)))
        (a, b, c), plain = zip(*operands, strict=True)
        expected = plain[0] @ plain[1] + 2 * plain[2]
        expected = expected[None] if expected.ndim == 2 else expected
        options = {"c": c, "beta": 2, "index_base": int(random.integers(2))}
        kind.assert_equal(gsyrk.gemm(a, b, **options), expected)


@pytest.mark.parametrize("dtype", ["f4", "f2"])
def test_heads_that_lie_side_by_side(kind, dtype):
    """As in attention, with pages large enough for the tensor cores."""
    queries, keys = whole(2, 256, 3, 64, dtype=dtype), whole(2, 256, 1, 64, dtype=dtype)
    got = gsyrk.gemm(kind.put(queries).swapaxes(1, 2), kind.put(keys).swapaxes(1, 2), trans_b=True)
    kind.assert_equal(got, np.einsum("bshd,btgd->bhst", queries.astype("f4"), keys.astype("f4")))


def test_pages_by_columns_and_page_indices_are_broadcast(kind):
    a, b, picks = kind.put(A), kind.put(B), np.array([[4], [0], [4]])
    got = gsyrk.gemm(b[:, None], a, order="column", c=kind.put(C), beta=1)
    kind.assert_equal(got, A @ B[:, None] + C)
    kind.assert_equal(gsyrk.gemm(a, b, a_indices=picks + 1, index_base=1), A[picks] @ B)
    got = gsyrk.gemm(a, b, a_indices=kind.put(picks), b_indices=[1, 2])
    kind.assert_equal(got, A[picks] @ B[[1, 2]])


def test_a_broadcast_c_is_not_rounded_and_may_be_part_of_out(kind):
    a, b, expected = kind.put(A[:, None]), kind.put(B), A[:, None] @ B
    got = gsyrk.gemm(a + 1000, b * 0 + 1, c=kind.put(0 * C - 4001), beta=1, out_type="f16")
    kind.assert_equal(got, A[:, None] @ (0 * B + 1) - 1, "f2")
    for check in True, False, False, False:
        values = whole(5, 5, 3, 2)
        out = kind.put(values)
        assert gsyrk.gemm(a, b, c=out[:, :1], beta=1, out=out, check=check) is out
        kind.assert_equal(out, expected + values[:, :1])


@pytest.mark.parametrize("given", [False, True])
def test_broadcast_operands_are_not_repeated_in_memory(given):
    a, b, c = whole(30, 1, 16, 256), whole(30, 256, 16), whole(30, 1, 16, 16)
    expected = a @ b + c
    out = np.zeros_like(expected) if given else None
    tracemalloc.start()
    got = gsyrk.gemm(a, b, c=c, beta=1, out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(got, expected)
    assert peak < (0.2 if given else 1.2) * expected.nbytes


def test_a_broadcast_product_can_be_captured(gpu):
    a, b, c, out = map(gpu.put, (A[:, None], B, C, A[:, None] @ B))
    gsyrk.gemm(a, b, c=c, beta=1)
    with gpu.captured() as replay:
        gsyrk.gemm(a, b, c=c, beta=1, out=out, check=False)
    c += 1
    replay()
    gpu.assert_equal(out, A[:, None] @ B + C + 1)
