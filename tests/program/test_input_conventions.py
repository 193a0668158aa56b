"""The conventions of Seurat, 10x, Octave, R, netCDF, UGRID and Keras."""

import shutil
import subprocess

import h5py
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal
from reading import clean, reads, refuses
from savers import octave_variable, r_logical, save, seurat_sparse, virtual, with_attributes

X = np.arange(1.0, 13).reshape(6, 2)
FIRST_TWO = [[10, 14], [14, 20]]
NEXT = scipy.sparse.csr_matrix(np.roll(np.eye(6), 1, axis=1))  # row l lists l + 1
NA = -(2**31)


def values_of(array, **options):
    """The values of a [K, 1] array as they are read, and the summary."""
    with h5py.File("in.h5", "a") as file:
        count = len(file[array])
        file.require_dataset("each", (count, 1), "i8", data=np.arange(count)[:, None])
    result = reads(f"in.h5 --source {array} --indices each --rhs 1 --force", **options)
    return result.rhs[:, 0], result.summary


@pytest.mark.parametrize("ranks", [1, 3])
def test_h5seurat_is_csc(ranks):
    with h5py.File(save("in.h5seurat", source=X), "a") as file:
        seurat_sparse(file, "graphs/nn", NEXT.multiply(np.arange(1, 7)[:, None]))
    result = reads("in.h5seurat --indices graphs/nn --weights graphs/nn/data", ranks)
    assert_array_equal(result.gram[0], [[9, 12], [12, 16]])
    assert_array_equal(result.gram[5], [[6, 12], [12, 24]])


def test_a_square_10x_matrix_is_csc():
    matrix = NEXT.tocsc()
    members = {f"matrix/{name}": getattr(matrix, name) for name in ("indptr", "indices", "shape")}
    save("in.h5", source=X, **members)
    assert "the file does not say" in reads("in.h5 --indices matrix").summary
    save("in.h5", **{"matrix/barcodes": np.bytes_(list("abcdef"))})
    assert_array_equal(reads("in.h5 --indices matrix --force").gram[0], [[9, 12], [12, 16]])


def test_octave_stores_by_columns_and_counts_from_one():
    with h5py.File("in.h5", "w") as file:
        pages = {"a": [[1.0, 2], [3, 4]], "b": [[0.0, 1], [5, 2]]}
        for name, values in {"source": X, "indices": pages["a"], **pages}.items():
            octave_variable(file, name, values)
    for names in "", "--source source/value --indices indices/value":
        assert_array_equal(reads(f"in.h5 {names}").gram[0], FIRST_TWO)
    assert_array_equal(reads("in.h5 --index-base 0 --force").gram[0], X[1:3].T @ X[1:3])
    for names in "", "--a a/value --b b/value":
        assert_array_equal(reads(f"in.h5 {names} --force", verb="gemm").c[0].T, [[3, 11], [4, 18]])
    assert_array_equal(reads("in.h5 --order row --force", verb="gemm").c[0], [[10, 5], [20, 11]])


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="Octave is not installed")
def test_what_octave_itself_saves():
    script = """source = reshape(1:12, 2, 6); flat = 1:6; offsets = 0:2:6; none = zeros(0, 3);
        s.inner.lists = int32([1 3; 2 4]); mask = [true true; true false]; ridge = 2; text = 'ab';
        S = sparse([1 2 3], [1 1 2], [1 1 5], 6, 2); Z = sparse(6, 2); R = S'; z = [1i 2];
        pages = reshape(1:12, 2, 2, 3); picks = [3 1]; save -hdf5 in.h5"""
    subprocess.run(["octave-cli", "--quiet", "--no-init-file", "--eval", script], check=True)

    def gram(options):
        return reads(f"in.h5 {options} --force").gram

    assert_array_equal(gram("--indices flat --offsets offsets"), clean(X, np.c_[0:6:2, 1:6:2]))
    assert_array_equal(gram("--indices none"), np.zeros((3, 2, 2)))
    assert_array_equal(gram("--indices Z --weights Z/data"), np.zeros((2, 2, 2)))
    assert_array_equal(
        gram("--indices s/inner/lists --weights mask --ridge ridge"),
        clean(X, np.array([[0, 1], [2, -1]]), ridge=2),
    )
    for options in "S --weights S/data", "R.T --weights R/data":
        assert_array_equal(gram(f"--indices {options}"), [FIRST_TWO, 5 * np.outer(X[2], X[2])])
    assert_array_equal(gram("--indices S/value/ridx --offsets S/value/cidx")[0], FIRST_TWO)
    product = reads("in.h5 --a pages --a-indices picks --b mask --force", verb="gemm").c
    assert_array_equal(product.transpose(0, 2, 1), [[[20, 9], [22, 10]], [[4, 1], [6, 2]]])
    refuses("in.h5 --source text", "strings")
    refuses("in.h5 --source z", "complex")


def test_na_in_a_file_from_r():
    with h5py.File(save("in.h5", source=X), "a") as file:
        r_logical(file, "flags", [[1], [2], [0]])
        file["counts"] = np.array([[1], [NA], [3]], "i4")
        file["wide"] = np.array([[1], [-(2**63)], [3]], "i8")
        file["padded"] = np.array([[1, 2], [3, NA]], "i4")
    assert_array_equal(values_of("flags")[0], [1, np.nan, 0])
    for name in "counts", "wide":
        values, summary = values_of(name)
        assert_array_equal(values, [1, np.nan, 3])
        assert "R's NA" in summary
    expected = clean(X, np.array([[0, 1], [2, -1]]))
    assert_array_equal(reads("in.h5 --indices padded --index-base 1 --force").gram, expected)
    assert "(saved by R) never holds 0" in reads("in.h5 --indices padded --force").summary
    product = "in.h5 --a counts --b counts --trans-b"
    refuses(product, "R's NA", "--out-type f64", verb="gemm", output="c.h5")
    result = reads(f"{product} --out-type f64 --force", verb="gemm")
    assert_array_equal(result.c[0], np.outer([1, np.nan, 3], [1, np.nan, 3]))
    assert "--order column" in result.summary


def test_na_as_rhdf5_marks_it():
    with_attributes("in.h5", "n", np.array([[NA], [3]], "i4"), **{"rhdf5-NA.OK": 1})
    with_attributes("in.h5", "b", np.array([[-128], [1]], "i1"), **{"storage.mode": "logical"})
    save("in.h5", bytes=np.array([[-128], [1]], "i1"))
    for name, expected in ("n", [np.nan, 3]), ("b", [np.nan, 1]), ("bytes", [-128, 1]):
        assert_array_equal(values_of(name)[0], expected)


def test_na_among_double_indices_marks_itself():
    indices = np.array([[0.0, 1, np.nan]])
    save("in.h5", source=X, nan=indices)
    indices.view("u8")[0, 2] = 0x7FF00000000007A2
    save("in.h5", indices=indices)
    refuses("in.h5 --indices nan", "NaN is not a whole number")
    assert_array_equal(reads("in.h5").gram[0], FIRST_TWO)


@pytest.mark.parametrize("ranks", [1, 3])
def test_na_is_noted_where_nothing_marks_the_file(ranks):
    indices = np.tile(np.array([0, 1], "i4"), (5000, 1))
    pages = np.ones((5000, 2, 2), "i4")
    save("in.h5", source=X, indices=indices, clean=pages, counts=np.array([[1], [NA]], "i4"))
    assert "NA" not in reads("in.h5", ranks).summary
    indices[-1, 1] = pages[-1, 1, 1] = NA
    save("in.h5", padded=indices, pages=pages)
    result = reads("in.h5 --indices padded --force", ranks)
    assert_array_equal(result.gram[-1], np.outer(X[0], X[0]))
    assert result.summary.count("/padded holds -2147483648, which in R is NA") == 1
    values, summary = values_of("counts", ranks=ranks)
    assert_array_equal(values, [1, NA])
    assert "/counts holds -2147483648, which in R is NA" in summary
    result = reads("in.h5 --a pages --b clean --force", ranks, verb="gemm")
    assert_array_equal(result.c, pages.astype("i8") @ np.ones((2, 2), "i8"))
    assert "/pages holds -2147483648" in result.summary


# A type, attributes, stored values, and what netCDF4-python reads them as.
N = np.nan
NETCDF = [
    ("f4", {"valid_range": [0, 99]}, [-9999, 0, 99, 100], [N, 0, 99, N]),
    ("i2", {"valid_min": 0}, [-1, 0, 500], [N, 0, 500]),
    ("f8", {"valid_max": 2.5}, [-1, 2.5, np.inf], [-1, 2.5, N]),
    ("i4", {"valid_range": [0, 9], "valid_min": 5}, [-1, 1, 10], [N, 1, N]),
    ("i2", {"missing_value": [-9, 7], "_FillValue": np.int16(1)}, [-9, 7, 1, 2], [N, N, N, 2]),
    ("i2", {"valid_max": 10, "scale_factor": 4.0}, [10, 11], [40, N]),
    ("i1", {"valid_range": np.int8([1, -6]), "_Unsigned": "true"}, [0, -6, -5], [N, 250, N]),
    ("i1", {"missing_value": np.int8(-1), "_Unsigned": "true"}, [-1, -2], [N, 254]),
    ("f4", {}, [9.969209968386869e36, 1], [N, 1]),  # in a file that was saved with filling off
    ("i2", {"_Unsigned": "true"}, [-32767, -1], [N, 65535]),
    ("u1", {}, [255, 1], [255, 1]),
]


@pytest.mark.parametrize(("kind", "attributes", "stored", "expected"), NETCDF)
def test_netcdf_missing_values(kind, attributes, stored, expected):
    with_attributes("in.h5", "v", np.array(stored, kind)[:, None], **attributes)
    with h5py.File("in.h5", "a") as file:
        file.attrs["_NCProperties"] = np.bytes_("version=2")
    assert_array_equal(values_of("v")[0], expected)


def test_the_default_fill_is_a_number_outside_netcdf():
    save("in.h5", v=np.uint16([[65535], [1]]))
    assert_array_equal(values_of("v")[0], [65535, 1])


@pytest.mark.parametrize(
    "attributes",
    [{"missing_value": "-1.e+34f"}, {"valid_min": 0.5}, {"valid_range": [0, 1e6]}],
)
def test_attributes_that_the_type_cannot_hold_are_noted(attributes):
    with_attributes("in.h5", "v", np.int16([[-1], [0]]), **attributes)
    values, summary = values_of("v")
    assert_array_equal(values, [-1, 0])
    assert f"values of its type, i16: {next(iter(attributes))}." in summary


@pytest.mark.parametrize("kind", ["i4", "i8", "f4"])
def test_missing_indices_are_padding(kind):
    stored = np.array([[0, 1, -999, 5], [2, 3, 4, 77]], kind)
    with_attributes("in.h5", "indices", stored, missing_value=[-999, 3], valid_max=4)
    save("in.h5", source=X)
    assert_array_equal(reads("in.h5").gram, clean(X, np.array([[0, 1], [2, 4]])))


def test_missing_values_of_a_virtual_source_are_noted():
    with_attributes("in.h5", "part", [[-9999.0], [1]], valid_min=0)
    with h5py.File("in.h5", "a") as file:
        virtual(file, "v", (2, 1), "f8", [(2, ".", "part")])
    assert "its sources mark missing values" in values_of("v")[1]
    with h5py.File("in.h5", "a") as file:
        file["v"].attrs["valid_min"] = 0
    values, summary = values_of("v")
    assert_array_equal(values, [N, 1])
    assert "its sources" not in summary


@pytest.mark.parametrize("mark", [{"start_index": 1}, {"start_index": "1"}, {"elem_type": "BAR"}])
def test_a_mesh_says_what_its_indices_count_from(mark):
    with_attributes(save("in.h5", source=X), "indices", [[1, 2, -999]], _FillValue=-999, **mark)
    assert_array_equal(reads("in.h5").gram[0], FIRST_TWO)
    assert_array_equal(reads("in.h5 --index-base 0 --force").gram[0], X[1:3].T @ X[1:3])


def test_start_index_in_gemm_and_in_odd_meshes():
    save("in.h5", source=X, a=X.reshape(3, 2, 2), b=np.eye(2))
    with_attributes("in.h5", "picks", [1], start_index=1)
    with_attributes("in.h5", "odd", [[2, 3]], start_index=2)
    with_attributes("in.h5", "wide", np.ones((3, 40), "i4"), start_index=1)
    refuses("in.h5 --indices odd", "start_index is neither 0 nor 1", "--index-base")
    assert_array_equal(reads("in.h5 --a-indices picks", verb="gemm").c[0], X[:2])
    assert "an element in each column" in reads("in.h5 --indices wide --force").summary


@pytest.mark.parametrize("kind", ["V2", "u2", ">i2"])
def test_bf16_that_an_attribute_names(kind):
    bits = (np.float32([[1.5], [-3]]).view("u4") >> 16).astype("u2")
    stored = bits.view(kind) if kind == "V2" else bits.astype(kind)
    with h5py.File("in.h5", "w") as file:
        file["plain"] = stored
        file.create_dataset("packed", data=stored, compression="gzip", shuffle=True)
        for name in file:
            file[name].attrs["dtype"] = "bfloat16"
        file["unnamed"] = bits.view("V2")
    refuses("in.h5 --source unnamed", "opaque", 'dtype = "bfloat16"')
    for name in "plain", "packed":
        assert_array_equal(values_of(name)[0], [1.5, -3])
