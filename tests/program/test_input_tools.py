"""Files from h5py, MATLAB, Julia, netCDF and AnnData give what a clean file gives."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading import INDICES, OFFSETS, SOURCE, WEIGHTS, clean, reads
from savers import (
    JLD2_HEADER,
    MATLAB_HEADER,
    anndata_sparse,
    matlab_array,
    matlab_sparse,
    save,
    save_matlab,
    with_attributes,
    with_header,
)

FLAT, FLAT_WEIGHTS = INDICES.ravel(), WEIGHTS.ravel()


@pytest.mark.parametrize("ranks", [1, 3])
def test_matlab_counts_from_one_and_stores_vectors_as_matrices(ranks):
    ridges = np.arange(5.0)
    save_matlab(
        "in.mat",
        source=SOURCE,
        indices=FLAT[:, None] + 1.0,
        offsets=OFFSETS[None, :] * 1.0,
        w=FLAT_WEIGHTS[None, :],
        ridges=ridges[:, None],
    )
    result = reads("in.mat --offsets offsets --weights w --ridge ridges", ranks)
    expected = clean(indices=FLAT, offsets=OFFSETS, weights=FLAT_WEIGHTS, ridge=ridges)
    assert_array_equal(result.gram, expected)
    assert "1-based indices (saved by MATLAB)" in result.summary


def test_matlab_zero_as_padding_and_a_scalar_ridge():
    indices = np.where(INDICES == 2, -1, INDICES)
    save_matlab("in.mat", source=SOURCE, indices=(indices + 1).astype("u2"), ridge=[[2.0]])
    result = reads("in.mat --pad 0 --ridge ridge")
    assert_array_equal(result.gram, clean(indices=indices, ridge=2))
    assert "padding in 3 of 20 entries" in result.summary


def test_index_base_overrides_the_tool():
    save_matlab("in.mat", source=SOURCE, indices=INDICES)
    assert_array_equal(reads("in.mat --index-base 0").gram, clean())


@pytest.mark.parametrize("shape", [(0, 0), (5, 0), (0, 4)])
def test_matlab_empty_arrays_are_not_read_as_their_dimensions(shape):
    save_matlab("in.mat", source=SOURCE, indices=np.zeros(shape), w=np.zeros((0, 0)))
    result = reads("in.mat --weights w")
    assert result.gram.shape == (shape[0], 3, 3)
    assert not result.gram.any()


@pytest.mark.parametrize("ranks", [1, 3])
def test_matlab_sparse_matrix(ranks):
    with with_header("in.mat", MATLAB_HEADER) as file:
        matlab_array(file, "source", SOURCE)
        matlab_sparse(file, "S", len(SOURCE), OFFSETS, FLAT, FLAT_WEIGHTS)
    result = reads("in.mat --indices S --weights S/data", ranks)
    assert_array_equal(result.gram, clean(indices=FLAT, offsets=OFFSETS, weights=FLAT_WEIGHTS))
    assert "a batch per column, 0-based" in result.summary


def test_matlab_sparse_matrix_of_zeros_has_no_indices_or_data():
    with with_header("in.mat", MATLAB_HEADER) as file:
        matlab_array(file, "source", SOURCE)
        matlab_sparse(file, "S", len(SOURCE), [0, 0, 0], [], [])
    assert_array_equal(reads("in.mat --indices S --weights S/data").gram, np.zeros((2, 3, 3)))


def test_jld2_counts_from_one():
    with with_header("in.jld2", JLD2_HEADER) as file:
        file["source"], file["indices"] = SOURCE, INDICES + 1
    result = reads("in.jld2")
    assert_array_equal(result.gram, clean())
    assert "JLD2" in result.summary


def test_jld2_empty_array_keeps_its_shape_in_an_attribute():
    with with_header("in.jld2", JLD2_HEADER) as file:
        file["source"], file["indices"] = SOURCE, h5py.Empty("i8")
        file["indices"].attrs["dimensions"] = [5, 0]
    assert_array_equal(reads("in.jld2").gram, np.zeros((5, 3, 3)))


def test_index_base_comes_from_the_file_that_holds_the_indices():
    with with_header("lists.jld2", JLD2_HEADER) as file:
        file["knn"] = INDICES + 1
    save("in.h5", source=SOURCE, indices=h5py.ExternalLink("lists.jld2", "knn"))
    assert_array_equal(reads("in.h5").gram, clean())


@pytest.mark.parametrize("weights", [None, FLAT_WEIGHTS])
def test_anndata_uses_stored_zeros_as_entries_and_values_only_when_named(weights):
    assert (FLAT_WEIGHTS == 0).any()
    with h5py.File("in.h5ad", "w") as file:
        file["obsm/X_pca"] = SOURCE
        anndata_sparse(file, "obsp/knn", (5, 7), OFFSETS, FLAT, FLAT_WEIGHTS)
    named = "" if weights is None else "--weights obsp/knn/data"
    result = reads(f"in.h5ad --source obsm/X_pca --indices obsp/knn/ {named}")
    assert_array_equal(result.gram, clean(indices=FLAT, offsets=OFFSETS, weights=weights))
    assert "CSR" in result.summary


@pytest.mark.parametrize(("real", "ranks"), [("f4", 1), ("f8", 3)])
def test_netcdf_packing(real, ranks):
    stored = (SOURCE * 30).astype("u1")
    stored[4, 1] = 255
    with_attributes(
        "in.nc",
        "source",
        stored.view("i1"),
        _Unsigned=np.bytes_("true"),
        _FillValue=np.array([-1], "i1"),
        scale_factor=np.array([0.5], real),
        add_offset=np.array([-3], real),
    )
    with_attributes("in.nc", "indices", INDICES, _FillValue=np.int32(6))
    with_attributes("in.nc", "w", (WEIGHTS * 4).astype(">i2"), scale_factor=0.25)
    source = np.where(stored == 255, np.nan, stored * 0.5 - 3)
    result = reads("in.nc --weights w", ranks)
    assert result.gram.dtype == real
    assert_array_equal(
        result.gram, clean(source, np.where(INDICES == 6, -1, INDICES), weights=WEIGHTS)
    )
    assert "_Unsigned scale_factor add_offset _FillValue" in result.summary


@pytest.mark.parametrize(("stored", "fill"), [("f2", -999.1), ("f4", -999.1), ("u1", 200)])
def test_fill_is_nan_in_values_and_padding_in_indices(stored, fill):
    source = SOURCE.astype(stored)
    source[4] = fill
    with_attributes("in.nc", "source", source, _FillValue=fill)
    with_attributes("in.nc", "indices", np.where(INDICES == 2, np.nan, INDICES), _FillValue=np.nan)
    expected = clean(
        np.where(source == source[4, 0], np.nan, SOURCE), np.where(INDICES == 2, -1, INDICES)
    )
    assert_array_equal(reads("in.nc").gram, expected)


def test_netcdf_default_fill_is_nan():
    with h5py.File(save("in.nc", indices=INDICES), "a") as file:
        file.create_dataset("source", (7, 3), "f4", fillvalue=9.969209968386869e36)[:6] = SOURCE[:6]
    assert_array_equal(reads("in.nc").gram, clean(np.vstack([SOURCE[:6], [np.nan] * 3])))


def test_fill_outside_the_stored_type_matches_nothing():
    with_attributes("in.nc", "source", SOURCE.astype("u1"), _FillValue=-1)
    with_attributes("in.nc", "indices", INDICES.astype("u1"), _FillValue=-1)
    assert_array_equal(reads("in.nc").gram, clean())


def test_packed_indices_are_unpacked():
    with_attributes(
        "in.nc", "indices", (2 * INDICES - 20).astype("i1"), scale_factor=0.5, add_offset=10
    )
    assert_array_equal(reads(f"{save('in.nc', source=SOURCE)}").gram, clean())


@pytest.mark.parametrize("ranks", [1, 3])
def test_names_with_spaces_colons_and_other_letters_over_several_files(ranks):
    save("données: 1.h5", **{"a b:c/点": SOURCE})
    save("x:y.h5", **{"k:/nn": INDICES})
    save("w.h5", mean=WEIGHTS)
    result = reads(
        "'données: 1.h5' --source 'a b:c/点' --indices x:y.h5:/k:/nn --weights w.h5:mean", ranks
    )
    assert_array_equal(result.gram, clean(weights=WEIGHTS))


def test_given_centres_keep_their_precision_and_are_trimmed():
    source = np.hstack([SOURCE + 2**22, np.full((7, 1), np.nan)]).astype("f4")
    centers = np.hstack([np.full((5, 3), 2**22 + 0.125), np.full((5, 1), np.nan)])
    save("in.h5", source=source, indices=INDICES, mean=centers)
    assert_array_equal(reads("in.h5 --dim 3 --center /mean").gram, clean(SOURCE - 0.125))


def test_base_that_is_symmetric_to_rounding():
    base = np.array([[4, 1, 0], [1 + 2**-20, 4, 2**-20], [0, 0, 4]], "f4")
    save("in.h5", source=SOURCE, indices=np.zeros((1, 0), "i4"), base=base)
    assert_array_equal(reads("in.h5 --base base").gram[0], (base + base.T) / 2)


@pytest.mark.parametrize("option", ["--weights", "--rhs"])
def test_values_of_another_sparse_matrix_are_noted(option):
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        for name in "users", "films":
            anndata_sparse(file, name, (5, 7), OFFSETS, FLAT, WEIGHTS.ravel())
        file["alias"] = h5py.SoftLink("/users")
        file["plain"] = WEIGHTS.ravel()
    note = "in.h5:/films/data belongs to another sparse matrix than the indices"
    assert note in reads(f"in.h5 --indices users {option} films/data").summary
    for values in "users/data", "./in.h5:/alias/data", "plain":
        assert "belongs to" not in reads(f"in.h5 --indices users {option} {values}").summary


def test_likely_mistakes_are_noted():
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("source", (7, 3), "f4", chunks=(2, 3))[:4] = SOURCE[:4]
        file["source"].attrs["missing_value"] = "none"
        file["indices"] = np.tile(INDICES % 6 + 1, (4, 1))
        file["weights"], file["offsets"] = WEIGHTS, OFFSETS
    summary = reads("in.h5").summary
    for note in (
        "/weights is not used",
        "/offsets is not used",
        "never holds 0",
        "unwritten chunks",
        "missing_value",
    ):
        assert note in summary


def test_entries_after_the_last_offset_are_noted_and_not_checked():
    save("in.h5", source=SOURCE, indices=np.append(FLAT, 99), offsets=OFFSETS)
    result = reads("in.h5 --offsets offsets")
    assert_array_equal(result.gram, clean(indices=FLAT, offsets=OFFSETS))
    assert "the offsets end at 20" in result.summary


def test_a_sound_file_gets_no_notes():
    save("in.h5", source=SOURCE, indices=np.tile(INDICES, (4, 1)), weights=np.tile(WEIGHTS, (4, 1)))
    summary = reads("in.h5 --weights weights").summary
    assert "0-based indices, no padding" in summary
    assert "not used" not in summary
    assert "never holds" not in summary
