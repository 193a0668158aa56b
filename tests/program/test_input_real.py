"""Files that other people's programs wrote. Skipped where $GSYRK_DATA is absent."""

import os

import h5py
import numpy as np
import pytest
import scipy.sparse
import scipy.spatial
from launch import DATA
from numpy.testing import assert_array_equal
from reading import clean, reads, refuses
from reference import check
from savers import save


@pytest.fixture(autouse=True)
def data_link(own_folder, data):
    os.symlink(data, "data")


def load(file_name, *names):
    with h5py.File(DATA / file_name) as file:
        return [file[name][()] for name in names]


def random_source(vectors):
    source = np.random.default_rng(0).integers(-8, 9, (vectors, 3)).astype("f4")
    save("in.h5", source=source)
    return source


@pytest.mark.parametrize("ranks", [1, 4])
def test_ann_benchmarks(ranks):
    source, indices = load("knn_data-with-attr.hdf5", "train", "neighbors")
    reads("data/knn_data-with-attr.hdf5 --source train --indices neighbors", ranks)
    check("out.h5", source, indices)


def test_ann_benchmarks_with_no_neighbours():
    result = reads("data/knn_data-nested.hdf5 --source train --indices neighbour_restricted")
    assert_array_equal(result.gram, np.zeros((100, 16, 16)))


def test_anndata():
    graph = "obsp/connectivities"
    source, indices, offsets, weights = load(
        "anndataR_example.h5ad",
        "obsm/X_pca",
        f"{graph}/indices",
        f"{graph}/indptr",
        f"{graph}/data",
    )
    reads(
        f"data/anndataR_example.h5ad --source obsm/X_pca --indices {graph} --weights {graph}/data",
        3,
    )
    check("out.h5", source, indices, offsets=offsets, weights=weights)


def test_skewed_ratings():
    indices, offsets, ratings = load(
        "movietweetings.h5", "films/indices", "films/indptr", "films/data"
    )
    source = random_source(16_554)
    films = "data/movietweetings.h5:/films"
    result = reads(f"in.h5 --indices {films} --weights {films}/data", 3)
    assert_array_equal(result.gram, clean(source, indices, offsets=offsets, weights=ratings))


def test_covariances_of_lidar_points_in_f32_with_no_shift():
    points = load("autzen.h5", "points")[0].astype("f4")
    indices = scipy.spatial.cKDTree(points).query(points, 30)[1]
    save("in.h5", source=points, indices=indices)
    x = points.astype("f8")[indices]
    x -= x.mean(axis=1, keepdims=True)
    gram = reads("in.h5 --center mean --divide n-1").gram
    assert gram.dtype == "f4"
    exact = x.transpose(0, 2, 1) @ x / 29
    spread = np.sqrt(np.einsum("ljj->lj", exact))
    assert np.all(np.abs(gram - exact) <= 4e-6 * spread[:, :, None] * spread[:, None, :])


def test_matlab_compressed_source():
    indices = np.random.default_rng(0).integers(128, size=(9, 32))
    save("in.h5", indices=indices)
    reads("in.h5 --source data/matlab_partial.mat:/var1")
    check("out.h5", *load("matlab_partial.mat", "var1"), indices)


def test_matlab_indices():
    source = random_source(4)
    result = reads("in.h5 --indices data/matlab_array.mat:/a2x2")
    assert_array_equal(result.gram, clean(source, np.array([[0, 3], [2, 1]])))
    assert reads("in.h5 --indices data/matlab_array.mat:/empty --force").gram.shape == (0, 3, 3)


@pytest.mark.parametrize(
    ("name", "rows"), [("random", 3), ("logical", 5), ("zeros", 20), ("empty", 0)]
)
def test_matlab_sparse(name, rows):
    with h5py.File(DATA / "matlab_sparse.mat") as file:
        stored = {key: member[()] for key, member in file[f"sparse_{name}"].items()}
    source, matrix = random_source(rows), f"data/matlab_sparse.mat:/sparse_{name}"
    indices, weights = (stored.get(key, np.zeros(0)).astype(int) for key in ("ir", "data"))
    expected = clean(source, indices, offsets=stored["jc"].astype(int), weights=weights)
    assert_array_equal(reads(f"in.h5 --indices {matrix} --weights {matrix}/data").gram, expected)


def test_octave():
    assert_array_equal(reads("data/octave.h5").gram[0], [[10, 14], [14, 20]])
    sparse = reads("data/octave.h5 --indices S --weights S/data --force")
    assert_array_equal(sparse.gram, [[[10, 14], [14, 20]], [[25, 30], [30, 36]]])
    for names in "", "--a a/value --b b/value":
        product = reads(f"data/octave.h5 {names} --force", verb="gemm").c
        assert_array_equal(product[0].T, [[3, 11], [4, 18]])


def test_r():
    job = "data/r_hdf5r.h5 --index-base 1 --force"
    for name in "flags", "counts":
        gram = reads(f"{job} --source {name}").gram
        assert np.isnan(gram).any(axis=(1, 2)).tolist() == [True, False, False]
    assert_array_equal(reads(f"{job} --indices padded").gram[1], [[25, 30], [30, 36]])


def test_exodus():
    coord, faces = load("exodus_outCSne8.g", "coord", "connect1")
    refuses("data/exodus_outCSne8.g --source coord --indices connect1", "--source coord.T")
    reads("data/exodus_outCSne8.g --source coord.T --indices connect1", ranks=2)
    check("out.h5", coord.T, faces - 1)


@pytest.mark.parametrize("suffix", ["", ".T"])
@pytest.mark.parametrize(
    ("file_name", "group", "shape"),
    [
        ("10x_v3_matrix.h5", "matrix", (507, 1107)),
        ("anndataR_example.h5ad", "layers/csc_counts", (50, 100)),
    ],
)
def test_csc(file_name, group, shape, suffix):
    members = load(file_name, *(f"{group}/{name}" for name in ("data", "indices", "indptr")))
    matrix = scipy.sparse.csc_matrix(tuple(members), shape)
    rows = (matrix.T if suffix else matrix).tocsr()
    source, name = random_source(rows.shape[1]), f"data/{file_name}:/{group}"
    result = reads(f"in.h5 --indices {name}{suffix} --weights {name}/data", ranks=2)
    expected = clean(source, rows.indices, offsets=rows.indptr, weights=rows.data)
    assert_array_equal(result.gram, expected)


def test_jld2():
    source, offsets = random_source(5), np.array([0, 2, 5])
    save("in.h5", offsets=offsets)
    result = reads(
        "in.h5 --indices data/jld2_test.jld2:/b --offsets offsets --ridge data/jld2_test.jld2:/a"
    )
    assert_array_equal(result.gram, clean(source, np.arange(5), offsets=offsets, ridge=42))


def test_netcdf():
    source, indices = random_source(10), np.arange(10)[:, None]
    save("in.h5", indices=indices)
    reads("in.h5 --ridge data/netcdf_issue1152.nc:/v")
    check("out.h5", source, indices, ridge=load("netcdf_issue1152.nc", "v")[0])


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        ("--ridge data/netcdf_issue1152.nc:/x", "netCDF dimension"),
        ("--source data/matlab_array.mat:/string", "strings"),
        ("--weights data/matlab_sparse.mat:/sparse_complex/data", "complex"),
        ("--source data/anndataR_example.h5ad:/pca", "holds obsm/X_pca [50, 38] f32"),
        ("--source data/jld2_test.jld2:/source", "b [5] i64"),
    ],
)
def test_refused(array, cause):
    save("in.h5", source=np.ones((3, 3)), indices=[[0]])
    refuses(f"in.h5 {array}", cause)
