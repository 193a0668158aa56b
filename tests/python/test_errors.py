"""Errors name the argument, counts become warnings, and neither outlives its call."""

import gsyrk
import numpy as np
import pytest
from kinds import GRAM, INDICES, SOURCE, WEIGHTS, A, B, C
from scipy.sparse import csr_matrix

FLAT, OFFSETS = INDICES.ravel(), np.arange(0, 64, 9)
SPARSE = csr_matrix(np.ones((20, 20)))
BAD = np.where(np.arange(63).reshape(7, 9) == 22, 20, INDICES)


GRAM_REFUSALS = [
    (ValueError, r"source has shape \[6\]", {"source": SOURCE[0]}),
    (TypeError, "source must be an array of real numbers", {"source": SOURCE + 0j}),
    (TypeError, "source must be an array of real numbers", {"source": None}),
    (ValueError, "source has vectors of length 9000; the limit", {"source": np.ones((20, 9000))}),
    (ValueError, "dim is 7", {"dim": 7}),
    (ValueError, "dim is 0", {"dim": 0}),
    (TypeError, "dim is 2.0", {"dim": 2.0}),
    (ValueError, r"indices has shape \[63\].*offsets", {"indices": FLAT}),
    (ValueError, "indices has shape .* 1-D", {"offsets": OFFSETS}),
    (TypeError, "indices holds booleans", {"indices": INDICES > 3}),
    (ValueError, "indices holds 2.5,", {"indices": np.array([[1, 2.5]])}),
    (ValueError, "indices holds nan", {"indices": np.array([[1, np.nan]])}),
    (ValueError, "indices holds inf", {"indices": np.array([[np.inf]])}),
    (IndexError, "indices: batch 2, position 4: 20 is", {"indices": BAD}),
    (IndexError, r"batch \[2, 1\], position 1: 20 is", {"indices": BAD.reshape(7, 3, 3)}),
    (ValueError, r"ridge has shape \[7\].*\[7, 1\]", {"indices": BAD[:, None], "ridge": BAD[:, 0]}),
    (ValueError, r"center has .*\[7, 1, 6\]", {"indices": BAD[:, None], "center": SOURCE[:7]}),
    (IndexError, "has 20 vectors.* from 1.* pad", {"indices": [[0]], "index_base": 1}),
    (IndexError, "indices: .* 4294967297 is", {"indices": np.array([[2**32 + 1]])}),
    (IndexError, "indices: .* -2 is", {"indices": np.array([[-2]])}),
    (IndexError, "indices: .* 255 is", {"indices": np.array([[255]], "u1")}),
    (ValueError, "indices has a list of length 9000", {"indices": [[0] * 9000], "form": "inner"}),
    (ValueError, "offsets has shape", {"indices": FLAT, "offsets": []}),
    (IndexError, "offsets begin at 9", {"indices": FLAT, "offsets": OFFSETS[1:]}),
    (IndexError, "offsets: batch 1", {"indices": FLAT, "offsets": np.array([0, 9, 3, 63])}),
    (IndexError, "offsets: batch 0", {"indices": FLAT, "offsets": [0, 2**40], "form": "inner"}),
    (ValueError, "offsets holds 0.5", {"indices": FLAT, "offsets": [0, 0.5, 63]}),
    (TypeError, r"indices is a CSC matrix.*tocsr", {"indices": SPARSE.tocsc()}),
    (TypeError, r"indices is a COO matrix.*tocsr", {"indices": SPARSE.tocoo()}),
    (TypeError, r"indices is a BSR matrix.*tocsr", {"indices": SPARSE.tobsr()}),
    (ValueError, r"indices has shape \[20, 7\].* 20 vectors", {"indices": SPARSE[:, :7]}),
    (ValueError, "offsets must be left out", {"indices": SPARSE, "offsets": OFFSETS}),
    (ValueError, "index_base must be left out", {"indices": SPARSE, "index_base": 1}),
    (TypeError, r"weights: .*\.data", {"indices": SPARSE, "weights": SPARSE}),
    (ValueError, "index_base is 2", {"index_base": 2}),
    (ValueError, "pad is 9223372036854775808", {"pad": 2**63}),
    (ValueError, "form is 'both'", {"form": "both"}),
    (ValueError, r"weights has shape \[9, 7\].*\[7, 9\]", {"weights": WEIGHTS.T}),
    (ValueError, "weights is nan", {"weights": np.nan}),
    (ValueError, r"weights is 1e\+39", {"weights": 1e39}),
    (ValueError, "weights goes with form='outer'", {"weights": WEIGHTS, "form": "inner"}),
    (ValueError, "base goes with form='outer'", {"base": GRAM[0], "form": "inner"}),
    (ValueError, r"base has shape \[6, 6\]", {"base": GRAM[0], "dim": 5}),
    (ValueError, r"base is not symmetric: \[1, 0\] is 1,", {"base": np.tri(6)}),
    (ValueError, "base is not symmetric", {"base": np.triu(np.full((6, 6), np.nan))}),
    (ValueError, "center is 'median'", {"center": "median"}),
    (ValueError, r"center has shape \[6\]", {"center": SOURCE[0]}),
    (ValueError, r"center has shape \[7, 9\]", {"center": WEIGHTS}),
    (ValueError, r"center has shape \[7, 3\]", {"center": WEIGHTS[:, :3], "dim": 4}),
    (ValueError, r"center has shape \[\]", {"center": 1}),
    (ValueError, "divide is 2", {"divide": 2}),
    (ValueError, r"ridge has shape \[6\]", {"ridge": SOURCE[0]}),
    (ValueError, "ridge is nan", {"ridge": np.nan}),
    (ValueError, "ridge is 1000", {"ridge": 10**400}),
    (ValueError, r"ridge is 1e\+39", {"ridge": 1e39}),
    (TypeError, "ridge_trace is '1'", {"ridge_trace": "1"}),
    (ValueError, r"rhs has shape \[63\]", {"rhs": FLAT}),
    (ValueError, "rhs goes with form='outer'", {"rhs": 1, "form": "inner"}),
    (ValueError, "also has 'logdet'; this function offers 'mean', 'count'$", {"also": "logdet"}),
    (ValueError, "also has 'mean' twice", {"also": "mean,count,mean"}),
    (ValueError, "also has 1", {"also": [1]}),
    (TypeError, "also is {'mean'}", {"also": {"mean"}}),
    (TypeError, r"out must be a tuple, \(gram, count\)", {"out": GRAM, "also": "count"}),
    (TypeError, "packed is 'no'", {"packed": "no"}),
    (ValueError, "out_type is 'i32'", {"out_type": "i32"}),
    (ValueError, "out_type is", {"out_type": int}),
    (ValueError, "threads is 0", {"threads": 0}),
    (ValueError, "kernel is 'fast'", {"kernel": "fast"}),
    (ValueError, r"out has shape \[7, 6, 6\].*\[7, 21\]", {"out": GRAM, "packed": True}),
    (TypeError, "out holds f64, but the result is f32", {"out": GRAM, "out_type": "f32"}),
    (TypeError, "out holds i64", {"out": GRAM.astype("i8")}),
    (TypeError, "out must be a .* array", {"out": GRAM.tolist()}),
    (TypeError, "out must be a tuple", {"out": GRAM, "rhs": 1}),
]
RESPONSE = SOURCE[:, 0]
RESPONSE_REFUSALS = [
    (ValueError, "response takes the place of rhs", {"rhs": 0}),
    (ValueError, r"response has shape \[7, 9\].* 20 vectors", {"response": WEIGHTS}),
    (ValueError, r"response has shape \[\]", {"response": 7}),
    (ValueError, r"response has shape \[20, 6, 1\]", {"response": SOURCE[:, :, None]}),
    (ValueError, "response .* from 1 to 4096 columns", {"response": SOURCE[:, :0]}),
    (ValueError, "response .* from 1 to 4096 columns", {"response": np.ones((20, 4097))}),
    (ValueError, "response goes with form='outer'", {"form": "inner"}),
]
ROWS = np.ones((7, 2, 6))
EIGH_REFUSALS = [
    (TypeError, "packed", {"packed": True}),
    (ValueError, "length 1025; the limit is 1024", {"source": np.ones((20, 1025))}),
    (ValueError, "vectors is 'smallest'; it must be", {"vectors": "smallest"}),
    (ValueError, "vectors is True; it must be", {"vectors": True}),
    (ValueError, "vectors is 'largest:-1'; it must be", {"vectors": "largest:-1"}),
    (ValueError, "vectors is 'largest:0'; R must be", {"vectors": "largest:0"}),
    (ValueError, "vectors is 'smallest:7'; R .* side, 6", {"vectors": "smallest:7"}),
    (ValueError, "power is inf", {"power": np.inf}),
    (TypeError, "power is '2'", {"power": "2"}),
    (ValueError, "apply needs a power", {"apply": ROWS}),
    (ValueError, r"apply has shape \[7, 6\].*\[7, q, 6\]", {"power": 1, "apply": ROWS[:, 0]}),
    (ValueError, r"apply has shape \[6, 2, 6\]", {"power": 1, "apply": ROWS[1:]}),
    (ValueError, r"apply has shape \[7, 0, 6\]", {"power": 1, "apply": ROWS[:, :0]}),
    (ValueError, r"\[7, 1, q, 6\]", {"indices": INDICES[:, None], "power": 1, "apply": ROWS}),
    (ValueError, "also has 'inverse'", {"also": "inverse"}),
    (TypeError, r"tuple, \(values, vectors, info, power\)", {"power": 1, "out": (None,) * 3}),
    (ValueError, r"out\[1\] must be None", {"vectors": "none", "out": (None, GRAM, None)}),
]
WHOLE = {"a": A.astype("i4"), "b": B.astype("i4")}
GEMM_REFUSALS = [
    (ValueError, r"a has shape \[4\]", {"a": A[0, 0]}),
    (ValueError, r"b has shape \[1, 5, 4, 2\].* 3-D", {"b": B[None], "b_indices": [0]}),
    (ValueError, "b has shape .* 3 columns .* 4 rows", {"trans_a": True}),
    (TypeError, "trans_b is 'N'", {"trans_b": "N"}),
    (ValueError, "order is 'F'", {"order": "F"}),
    (ValueError, "b has shape .* a makes 5 batches", {"b": B[:2]}),
    (ValueError, "b has shape .* a_indices makes 2 batches", {"a_indices": [0, 0]}),
    (ValueError, "b_indices has shape", {"b_indices": INDICES}),
    (ValueError, r"b_indices has shape \[\]", {"b_indices": 0}),
    (ValueError, "c has .* a and b make 5 × 5 batches", {"a": A[:, None], "c": C[:2], "beta": 1}),
    (IndexError, r"b_indices: batch \[1, 0\]: 5 is", {"b_indices": [[0], [5]]}),
    (IndexError, "b_indices: batch 4: -1 is", {"b_indices": [0, 0, 0, 0, -1]}),
    (ValueError, "c is needed", {"beta": 1}),
    (ValueError, "c has shape", {"beta": 1, "c": A}),
    (ValueError, "c has shape .* 5 batches", {"beta": 1, "c": C[:2]}),
    (ValueError, "alpha is inf", {"alpha": np.inf}),
    (ValueError, "alpha is 1e-60", {"alpha": 1e-60}),
    (ValueError, "alpha is 0.5", {**WHOLE, "alpha": 0.5}),
    (ValueError, r"alpha .* 2\^53", {**WHOLE, "alpha": 2**53 + 1}),
    (ValueError, "out_type must be left out", {**WHOLE, "out_type": "f64"}),
    (ValueError, "b holds 2147483648", {**WHOLE, "b": np.full((4, 2), 2**31)}),
    (ValueError, "a and b .* 1 GiB", {"a": np.ones((99, 10**5, 0)), "b": np.ones((0, 10**5))}),
]


def cases(refusals):
    names = [text for _, text, _ in refusals]
    return pytest.mark.parametrize(("error", "text", "changes"), refusals, ids=names)


@cases(GRAM_REFUSALS)
def test_gram_refuses(kind, error, text, changes):
    with pytest.raises(error, match=text):
        gsyrk.gram(**kind.put_all({"source": SOURCE, "indices": INDICES, **changes}))
    kind.assert_equal(gsyrk.gram(kind.put(SOURCE), INDICES), GRAM)


@cases(EIGH_REFUSALS)
def test_eigh_refuses(kind, error, text, changes):
    with pytest.raises(error, match=text):
        gsyrk.eigh(**kind.put_all({"source": SOURCE, "indices": INDICES, **changes}))


@cases(RESPONSE_REFUSALS)
@pytest.mark.parametrize("function", [gsyrk.solve, gsyrk.eigh])
def test_a_response_is_refused(function, error, text, changes):
    with pytest.raises(error, match=text):
        function(SOURCE, INDICES, **{"response": RESPONSE, **changes})


@cases(GEMM_REFUSALS)
def test_gemm_refuses(kind, error, text, changes):
    with pytest.raises(error, match=text):
        gsyrk.gemm(**kind.put_all({"a": A, "b": B, **changes}))


@cases(
    [
        (TypeError, "rhs must be", {"rhs": None}),
        (TypeError, "packed", {"packed": True}),
        (ValueError, "length 1025; the limit is 1024", {"source": np.ones((20, 1025))}),
        (TypeError, r"out\[1\] holds i64", {"out": (None, np.zeros(1, "i8"))}),
        (ValueError, "indices: some values are masked", {"indices": np.ma.masked_less(INDICES, 3)}),
        (ValueError, "indices: .*inhomogeneous.* offsets", {"indices": [[1, 2], [3]]}),
        (TypeError, "indices must .* offsets", {"indices": np.array([[1, 2], [3]], object)}),
        (ValueError, "cublas kernel needs the cuda device", {"kernel": "cublas"}),
        (ValueError, "threads is 5000", {"threads": 5000}),
        (ValueError, r"out\[0\]: it is read-only", {"out": (np.frombuffer(bytes(48))[None], None)}),
    ]
)
def test_solve_refuses(error, text, changes):
    with pytest.raises(error, match=text):
        gsyrk.solve(**{"source": SOURCE, "indices": INDICES[:1], "rhs": 1, **changes})


def test_out_may_not_be_broadcast(kind):
    with pytest.raises(ValueError, match="out is broadcast|out: it is read-only"):
        gsyrk.gram(
            kind.put(SOURCE), INDICES, out=kind.xp.broadcast_to(kind.put(GRAM[0]), (7, 6, 6))
        )


def test_rounding_in_the_base_passes_and_its_lower_triangle_counts(kind):
    base = GRAM[0].astype("f4")
    noisy = kind.put(np.tril(base) + np.triu(base, 1) * np.float32(1 + 1e-6))
    kind.assert_equal(gsyrk.gram(kind.put(SOURCE), INDICES, base=noisy), GRAM + base)


OVERFLOW = {"source": np.full((1, 1), 300.0), "indices": [[0]], "out_type": "f16"}
NO_MEAN = {"source": SOURCE, "indices": [[0, 1]], "weights": [[1, -1]], "center": "mean"}
SINGULAR = {"source": SOURCE, "indices": INDICES[:, :2], "rhs": 1}
SOLVABLE = {**SINGULAR, "ridge": 1}
RANK_TWO = {"source": SOURCE, "indices": INDICES[:, :2]}
LARGE_PRODUCT = {"a": np.full((2, 9, 9), 300, "f2"), "b": np.eye(9, dtype="f2") * 300}
COUNTED = [
    (gsyrk.gram, OVERFLOW, "1 values overflowed out_type"),
    (gsyrk.gram, NO_MEAN, "1 batches are NaN"),
    (gsyrk.solve, SINGULAR, "7 systems are not positive definite; .* NaN$"),
    (gsyrk.solve, {**SINGULAR, "ridge": 1e-50, "source": SOURCE.astype("f4")}, "1e-50 rounds to 0"),
    (gsyrk.solve, {**SOLVABLE, "source": SOURCE * np.nan}, "7 systems hold NaN or Inf"),
    (gsyrk.solve, {**SOLVABLE, "rhs": np.full((7, 2), np.nan)}, "7 systems hold NaN or Inf"),
    (gsyrk.solve, {**SOLVABLE, **NO_MEAN}, "1 batches are NaN, because their weights sum to 0"),
    (gsyrk.gram, {**RANK_TWO, "weights": -1, "divide": "sum"}, "7 batches .* sum to 0 or less"),
    (gsyrk.solve, {**SOLVABLE, "weights": 0.5, "divide": "sum-1"}, "7 batches .* to 1 or less"),
    (gsyrk.eigh, OVERFLOW, "1 values overflowed out_type"),
    (gsyrk.eigh, {**NO_MEAN, "rhs": 1, "power": -1}, "1 batches are NaN"),
    (gsyrk.eigh, {**SOLVABLE, "source": SOURCE * np.nan, "power": 2}, "7 matrices hold NaN or Inf"),
    (gsyrk.eigh, {**RANK_TWO, "power": -0.5}, "7 matrices are not positive definite.* power -0.5"),
    (gsyrk.eigh, {**RANK_TWO, "power": 0.5, "ridge": -1}, "7 matrices have a negative eigenvalue"),
    (gsyrk.eigh, SINGULAR, "7 systems are not positive definite.* includes 4"),
    (gsyrk.gemm, {**LARGE_PRODUCT, "out_type": "f16"}, "162 values overflowed"),
    (gsyrk.gram, {"source": SOURCE, "indices": FLAT, "offsets": OFFSETS[:-1]}, "end at 54"),
]


@pytest.mark.parametrize(("function", "arguments", "text"), COUNTED)
def test_a_count_is_one_warning_at_the_callers_line(kind, function, arguments, text):
    arguments = kind.put_all(arguments)
    function(**arguments, check=False)
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match=text) as caught:
            function(**arguments)
        assert [warning.filename for warning in caught] == [__file__]


def test_unchecked_faults_show_in_the_result_and_in_no_later_call(kind):
    source = kind.put(SOURCE)
    expected = np.where(np.arange(7)[:, None, None] == 2, np.nan, GRAM)
    kind.assert_equal(gsyrk.gram(source, kind.put(BAD), check=False), expected)
    solution, info = gsyrk.solve(**kind.put_all(SINGULAR), check=False)
    assert np.isnan(kind.get(solution)).all()
    assert kind.get(info).all()
    kind.assert_equal(gsyrk.gram(source, INDICES), GRAM)


def test_a_failed_call_leaves_no_count_behind(kind):
    source = kind.put(SOURCE)
    with pytest.raises(IndexError):
        gsyrk.solve(source, BAD[:, 3:5], rhs=1)
    kind.assert_equal(gsyrk.gram(source, INDICES), GRAM)
