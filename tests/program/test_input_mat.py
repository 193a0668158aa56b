"""MAT-files from before v7.3, as MATLAB, Octave and SciPy save them."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal
from raw_savers import mat_variable, save_mat
from reading import INDICES, SOURCE, cap_memory, clean, is_same_job, reads, refuses
from savers import save_matlab

ONE_BASED = mat_variable("indices", "double", INDICES.shape[::-1], (INDICES + 1).astype("u1"))


@pytest.fixture
def by_matlab():
    """SciPy's own tests come with files that MATLAB saved, on big-endian machines too."""
    folder = Path(scipy.io.matlab.__file__).parent / "tests/data"
    if not folder.is_dir():
        pytest.skip("SciPy is installed without its tests")
    return folder


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("test3dmatrix_6.1_SOL2", "test3dmatrix"),
        ("test3dmatrix_7.4_GLNX86", "test3dmatrix"),
        ("testdouble_6.1_SOL2", "testdouble"),
        ("testmulti_7.4_GLNX86", "theta"),
        ("testminus_6.5.1_GLNX86", "testminus"),
        ("teststructnest_6.1_SOL2", "teststructnest/one"),
        ("teststruct_7.4_GLNX86", "teststruct/doublefield"),
        ("big_endian", "floats"),
        ("testbool_8_WIN64", "testbools"),
    ],
)
def test_dense_arrays_of_matlab(by_matlab, file, name):
    shutil.copy(by_matlab / f"{file}.mat", "in.mat")
    variable, *fields = name.split("/")
    a = scipy.io.loadmat("in.mat")[variable]
    for field in fields:
        a = a[field].item()
    np.save("eye.npy", np.eye(a.shape[1]))
    c = reads(f"in.mat --a {name} --b eye.npy --order column", verb="gemm").c
    assert_array_equal(c.T, np.atleast_3d(a))


@pytest.mark.parametrize(
    "file", ["testsparse_6.1_SOL2", "testsparsefloat_7.4_GLNX86", "logical_sparse"]
)
def test_sparse_matrices_of_matlab(by_matlab, file):
    shutil.copy(by_matlab / f"{file}.mat", "in.mat")
    name = scipy.io.whosmat("in.mat")[0][0]
    matrix = scipy.io.loadmat("in.mat")[name].toarray()
    x = SOURCE[: len(matrix)]
    np.save("x.npy", x)
    gram = reads(f"in.mat --source x.npy --weights {name}/data").gram
    assert_array_equal(gram, np.einsum("kl,ki,kj->lij", matrix, x, x))


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("testcomplex_7.4_GLNX86", "complex numbers"),
        ("testcell_7.4_GLNX86", "cell array"),
        ("teststring_6.1_SOL2", "MATLAB strings"),
        ("teststructarr_7.4_GLNX86", "struct or object"),
        ("testfunc_7.4_GLNX86", "struct or object"),
        ("teststruct_7.4_GLNX86", "teststruct/doublefield [3, 1] f64"),
        ("malformed1", "damaged MAT-file"),
    ],
)
def test_variables_that_are_no_arrays_of_real_numbers(by_matlab, file, words):
    shutil.copy(by_matlab / f"{file}.mat", "in.mat")
    assert refuses("in.mat", words).startswith("in.mat:")


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")
def test_files_of_octave():
    script = """
        a = reshape(1:24, 2, 3, 4); b = reshape(1:12, 3, 1, 4); text = 'skipped';
        data.source = single([1 2 3; 4 5 6]); data.none = []; data.indices = int16([1 3; 2 3]);
        S = sparse([2 0; 0 0; 5 7]); mask = S > 2;
        save -v6 v6.mat; save -v7 v7.mat
    """
    subprocess.run(["octave-cli", "--eval", script], check=True, capture_output=True)
    a, b = np.arange(1, 25).reshape(4, 3, 2), np.arange(1, 13).reshape(4, 1, 3)
    x = np.array([[1, 4], [2, 5], [3, 6]])
    jobs = [
        ("gemm", "", b @ a),
        ("gram", "--indices data/indices", clean(x, np.array([[0, 1], [2, 2]]))),
        (
            "gram",
            "--indices S --weights S/data",
            np.einsum("kl,ki,kj->lij", [[2, 0], [0, 0], [5, 7]], x, x),
        ),
        ("gram", "--indices mask --weights mask/data", clean(x, np.array([[2], [2]]))),
    ]
    for verb, lists, expected in jobs:
        options = lists and f"{lists} --source data/source"
        result = reads(f"v6.mat {options} --force", verb=verb)
        assert_array_equal(result.c if verb == "gemm" else result.gram, expected)
        is_same_job(f"v7.mat {options}", verb=verb)


@pytest.mark.parametrize(
    ("matlab_class", "dtype", "stored"),
    [("double", "f8", "u1"), ("single", "f4", "i2"), ("int32", "i4", "i1"), ("int8", "i1", "f8")],
)
def test_narrowed_values_are_read_as_in_a_v7_3_file(matlab_class, dtype, stored):
    source = SOURCE - 4 * (stored != "u1")
    summary = reads(
        save_matlab("new.mat", source=source.astype(dtype), indices=INDICES + 1)
    ).summary
    variable = mat_variable("source", matlab_class, [3, 7], source.astype(stored), compress=True)
    save_mat("old.mat", variable, ONE_BASED)
    is_same_job("old.mat")
    assert summary.splitlines()[0] in reads("old.mat").summary


def test_doubles_that_are_stored_as_integers_are_multiplied_as_doubles():
    page = np.array([1, 2, 3, 4], "u1")
    save_mat("in.mat", *(mat_variable(name, "double", [2, 2], page) for name in "ab"))
    c = reads("in.mat --alpha 0.5", verb="gemm").c
    assert c.dtype == "f8"
    assert_array_equal(c[0].T, [[3.5, 7.5], [5, 11]])


def test_a_sparse_matrix_with_spare_room_or_no_entries():
    def sparse(name, indices, offsets, values):
        arrays = np.array(indices, "i4"), np.array(offsets, "i4"), np.array(values, "f8")
        return mat_variable(name, "sparse", [7, 2], *arrays)

    source = mat_variable("source", "single", [3, 7], SOURCE)
    save_mat(
        "in.mat", source, sparse("S", [4, 6, 99], [0, 1, 2], [2, 3]), sparse("Z", [0], [0] * 3, [])
    )
    expected = clean(indices=np.array([[4], [6]]), weights=np.array([[2], [3]]))
    result = reads("in.mat --indices S --weights S/data")
    assert_array_equal(result.gram, expected)
    assert "note" not in result.summary
    assert not reads("in.mat --indices Z --weights Z/data --force").gram.any()


def test_a_large_sparse_matrix_in_one_stream_by_columns_and_by_rows():
    rng = np.random.default_rng(3)
    dense = rng.integers(0, 3, (600, 600)).astype("f8")
    x = rng.integers(0, 5, (600, 2)).astype("f8")
    variables = {"S": scipy.sparse.csc_matrix(dense), "X": x}
    scipy.io.savemat("in.mat", variables, do_compression=True)
    for name, weights in ("S", dense.T), ("S.T", dense):
        gram = reads(f"in.mat --source X.T --indices {name} --weights S/data --force", 2).gram
        assert_array_equal(gram, np.einsum("lk,ki,kj->lij", weights, x, x))


@pytest.mark.parametrize("compress", [False, True])
def test_dimensions_that_claim_more_than_the_values(compress):
    source = mat_variable("source", "double", [2**31 - 1] * 2, SOURCE, compress=compress)
    save_mat("in.mat", source, ONE_BASED)
    refuses("in.mat", "in.mat: ", "does not match its values", preexec_fn=cap_memory)
