"""A repeated call follows a plan, and gives what it would have given without."""

import itertools

import gsyrk
import numpy as np
import pytest
from gsyrk import _plans
from kinds import GRAM, INDICES, SOURCE, WEIGHTS, A, B, C, outer
from test_layouts import LAYOUTS, NUMPY_LAYOUTS, PROBLEMS, PRODUCT


@pytest.fixture
def followed(monkeypatch):
    """The plans that calls have followed."""
    plans, run = [], _plans.Plan.bound
    monkeypatch.setattr(
        _plans.Plan, "bound", lambda plan, *rest: plans.append(plan) or run(plan, *rest)
    )
    return plans


def warmed(function, *arguments, **options):
    for _ in range(4):
        results = function(*arguments, **options, check=False)
    return results


def listed(results):
    return results if isinstance(results, tuple) else (results,)


FITS = {"source": SOURCE, "indices": INDICES, "response": SOURCE[:, :2].copy(), "ridge": 1}
CALLS = [
    *itertools.product([gsyrk.gram, gsyrk.solve, gsyrk.eigh], PROBLEMS),
    (gsyrk.solve, {**FITS, "also": ("inverse", "count", "logdet")}),
    (gsyrk.eigh, {**FITS, "power": -0.5, "apply": GRAM[:, :2].astype("f4"), "also": ["mean"]}),
    (gsyrk.gemm, PRODUCT),
    (gsyrk.gemm, {"a": np.stack([A, A + 1]), "b": B[0]}),
    (gsyrk.solve, {**FITS, "indices": INDICES.reshape(7, 1, 3, 3)}),
]


@pytest.mark.parametrize(("function", "arguments"), CALLS)
def test_a_plan_serves_other_arrays_of_the_same_description(kind, followed, function, arguments):
    others = {
        name: value + 1 if getattr(value, "dtype", None) == "f4" else value
        for name, value in arguments.items()
    }
    expected = function(**kind.put_all(others))
    outs = warmed(function, **kind.put_all(arguments))
    warmed(function, **kind.put_all(arguments), out=outs)
    followed.clear()
    for out in {}, {"out": outs}:
        results = function(**kind.put_all(others), **out, check=False)
        for got, values in zip(listed(results), listed(expected), strict=True):
            if values is None:
                assert got is None
            else:
                kind.assert_equal(got, kind.get(values))
    assert len(followed) == 2
    assert all(got is out for got, out in zip(listed(results), listed(outs), strict=True))


def test_other_layouts_types_and_options_do_not_share_a_plan(kind):
    indices = kind.put(INDICES)
    sources = [kind.put(SOURCE.astype(dtype)) for dtype in ("f4", "i4", "f2", "i2", "f8")]
    sources += [layout(kind, SOURCE) for name, layout in LAYOUTS.items() if name != "backwards"]
    if kind.xp is np:
        sources += [layout(SOURCE) for layout in NUMPY_LAYOUTS.values()]
    for source, dim in itertools.product(sources, (6, 2)):
        kind.assert_equal(gsyrk.gram(source, indices, dim=dim, check=False), GRAM[:, :dim, :dim])
        kind.assert_equal(warmed(gsyrk.gram, source, indices, dim=dim), GRAM[:, :dim, :dim])
    with pytest.raises(TypeError, match=r"dim is 2\.0"):
        gsyrk.gram(sources[0], indices, dim=2.0, check=False)


def test_the_order_of_also_is_part_of_a_plan(kind):
    lists = kind.put(SOURCE), kind.put(INDICES)
    assert warmed(gsyrk.gram, *lists, also=("mean", "count"))[1].shape == (7, 6)
    assert warmed(gsyrk.gram, *lists, also=("count", "mean"))[1].shape == (7,)


def test_one_array_for_two_arguments_does_not_tie_them(kind):
    a, other = kind.put(A), kind.put(A + 1)
    warmed(gsyrk.gemm, a, a, trans_b=True)
    got = gsyrk.gemm(a, other, trans_b=True, check=False)
    kind.assert_equal(got, A @ (A + 1).swapaxes(1, 2))


def test_values_that_are_looked_at_are_looked_at_each_time(kind):
    source, flat = kind.put(SOURCE), kind.put(INDICES.ravel())
    for offsets, side in ([0, 30, 63], 33), ([0, 3, 63], 60):
        gram = warmed(gsyrk.gram, source, flat, kind.put(offsets), form="inner")
        assert gram.shape == (2, side, side)
    for ridge in 1, 2:
        gram = warmed(gsyrk.gram, source, kind.put(INDICES), ridge=kind.put(np.float32(ridge)))
        kind.assert_equal(gram, GRAM + ridge * np.eye(6))
    warmed(gsyrk.gram, source, kind.put([[1.0]]))
    with pytest.raises(ValueError, match=r"indices holds 1\.5"):
        gsyrk.gram(source, kind.put([[1.5]]), check=False)


def test_out_may_come_to_overlap_an_input(kind, followed):
    pages = np.random.default_rng(0).integers(0, 6, (3000, 4, 4)).astype("f4")
    a = kind.put(pages)
    warmed(gsyrk.gemm, a, a[0], out=kind.put(pages))
    kind.assert_equal(gsyrk.gemm(a, a[0], out=a, check=False), pages @ pages[0])

    a, b, c = map(kind.put, (A, B, C))
    warmed(gsyrk.gemm, a, b, c=c, beta=1, out=kind.put(C))
    followed.clear()
    kind.assert_equal(gsyrk.gemm(a, b, c=c, beta=1, out=c, check=False), A @ B + C)
    assert followed


def test_out_may_come_to_be_read_only():
    out = np.zeros_like(GRAM)
    warmed(gsyrk.gram, SOURCE, INDICES, out=out)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="out: it is read-only"):
        gsyrk.gram(SOURCE, INDICES, out=out, check=False)


def test_tensors_may_come_to_be_negated_sparse_or_to_require_grad(tensors):
    source, indices, weights = map(tensors.put, (SOURCE, INDICES, WEIGHTS))
    warmed(gsyrk.gram, source, indices, weights=weights)
    for other, sign in (weights._neg_view(), -1), (weights.clone().requires_grad_(), 1):
        got = gsyrk.gram(source, indices, weights=other, check=False)
        tensors.assert_equal(got, sign * outer(weights=WEIGHTS))
    with pytest.raises(TypeError, match="weights: it must be a dense tensor"):
        gsyrk.gram(source, indices, weights=weights.to_sparse(), check=False)


def test_a_checked_call_checks_every_time(kind):
    source, good, bad = map(kind.put, (SOURCE, INDICES[:6].reshape(2, 3, 9), INDICES[:6] + 1))
    lists, base = kind.put(INDICES[0]), kind.put(np.eye(6, dtype="f4"))
    for _ in range(3):
        gsyrk.gram(source, good)
        gsyrk.gram(source, lists, kind.put([0, 9]))
        gsyrk.gram(source, good, base=base)
        with pytest.warns(RuntimeWarning, match="not positive definite") as caught:
            gsyrk.solve(source, good, rhs=1, ridge=-1000)
        assert caught[0].filename == __file__
    with pytest.raises(IndexError, match=r"batch \[\d, \d\].* source has 20 vectors"):
        gsyrk.gram(source, 20 * bad.reshape(2, 3, 9))
    with pytest.raises(IndexError, match="offsets begin at 1"):
        gsyrk.gram(source, lists, kind.put([1, 9]))
    base[0, 1] = 5
    with pytest.raises(ValueError, match="base is not symmetric"):
        gsyrk.gram(source, good, base=base)
