"""Bad indices, offsets and shapes are refused with their place and a remedy."""

import h5py
import numpy as np
import pytest
from reading import INDICES, OFFSETS, SOURCE, WEIGHTS, refuses
from savers import anndata_sparse, matlab_sparse, save, save_matlab

FLAT = INDICES.ravel()


@pytest.mark.parametrize(
    ("kind", "value", "words"),
    [
        ("i4", 7, ["7 is out of range", "--index-base 1", "--pad 7"]),
        (">i2", -2, ["-2 is out of range"]),
        ("u4", 2**32 - 1, ["4294967295 is out of range", "--pad 4294967295"]),
        ("i8", 2**32 + 1, ["4294967297 is out of range"]),
        ("i8", -(2**63), ["-9223372036854775808 is out of range"]),
        ("u8", 2**64 - 1, ["18446744073709551615 is out of range", "--pad -1"]),
        ("f4", 2.7, ["2.7 is not a whole number"]),
        ("f8", 2 + 2**-51, ["2.0000000000000004 is not a whole number"]),
        ("f8", 2**32 + 1, ["4294967297 is out of range"]),
        ("f8", np.nan, ["NaN is not a whole number"]),
        ("f2", np.inf, ["inf is out of range"]),
    ],
)
def test_bad_index(kind, value, words):
    indices = INDICES.astype(kind)
    indices[3, 2] = value
    save("in.h5", source=SOURCE, indices=indices)
    refuses("in.h5", f"in.h5:/indices: batch 3, position 2: index {words[0]}", *words[1:])


@pytest.mark.parametrize("ranks", [1, 3])
def test_bad_index_far_into_ragged_lists(ranks):
    offsets = np.append(0, np.tile([0, 5, 0, 1], 100_000).cumsum())
    indices = np.zeros(offsets[-1], "i1")
    indices[offsets[399_997] + 4] = 9
    save("in.h5", source=SOURCE, indices=indices, offsets=offsets)
    refuses("in.h5 --offsets offsets", "batch 399997, position 4: index 9 ", ranks=ranks)


def test_zero_among_indices_from_one():
    save_matlab("in.mat", source=SOURCE, indices=INDICES * 1.0)
    refuses("in.mat", "batch 0, position 0: index 0 ", "--index-base 0", "--pad 0")


def test_minus_one_is_no_padding_once_another_value_is():
    save("in.h5", source=SOURCE, indices=INDICES - 1)
    refuses("in.h5 --pad 7", "batch 0, position 0: index -1 ")


def test_transposed_source():
    save("in.h5", source=SOURCE.T, indices=INDICES)
    refuses("in.h5", "index 6 ", "[3, 7]", "transposed")


@pytest.mark.parametrize(
    ("offsets", "cause", "ranks"),
    [
        ([0, 9, 4, 20], "position 2: 4 falls below 9", 3),
        ([0, 4, 21], "position 2: 21 overruns the 20 entries", 1),
        ([0, 2**40, 20], "position 1: 1099511627776 overruns", 1),
        ([0, 4, -1], "position 2: -1 falls", 1),
        ([1, 4, 20], "position 0: 1 is not 0", 1),
        ([0, 2.5, 20], "position 1: 2.5 is not a whole number", 1),
        ([0, np.nan, 20], "position 1: NaN", 1),
        ([], "has shape [0]", 1),
    ],
)
def test_bad_offsets(offsets, cause, ranks):
    save("in.h5", source=SOURCE, indices=FLAT, offsets=offsets)
    refuses("in.h5 --offsets offsets", f"in.h5:/offsets: {cause}", ranks=ranks)


@pytest.mark.parametrize(
    ("option", "values", "words"),
    [
        ("weights", WEIGHTS.T, ["[4, 5]", "[5, 4]", "transpose"]),
        ("rhs", WEIGHTS.ravel(), ["[20]", "[5, 4]"]),
        ("center", np.ones((5, 4)), ["[5, 4]", "[5, 3]"]),
        ("ridge", np.ones(4), ["[4]", "[5]"]),
        ("base", np.eye(4), ["[4, 4]", "[3, 3]"]),
        ("base", np.eye(3) + 1e-3 * np.eye(3, k=-2), ["not symmetric", "[2, 0] is 0.001"]),
        ("base", np.where(np.eye(3, k=1), np.nan, 1), ["not symmetric", "NaN"]),
        ("indices", FLAT, ["[20]", "--offsets"]),
        ("indices", INDICES > 2, ["booleans"]),
        ("source", SOURCE[:, :2], ["--dim can be at most 2"]),
    ],
)
def test_array_that_does_not_fit(option, values, words):
    save("in.h5", source=SOURCE, indices=INDICES, bad=values)
    dim = "--dim 3" if option == "source" else ""
    refuses(f"in.h5 --{option} bad {dim}", "in.h5:/bad: ", *words)


def test_offsets_with_a_matrix_of_indices():
    save("in.h5", source=SOURCE, indices=INDICES, offsets=OFFSETS)
    refuses("in.h5 --offsets offsets", "in.h5:/indices: ", "must be 1-D")


@pytest.mark.parametrize(
    ("shape", "encoding", "options", "words"),
    [
        ((5, 7), "bsr_matrix", "", ["BSR", ".tocsr()"]),
        ((6, 7), "unknown", "", ["[6, 7]", "describes 5 rows"]),
        ((5, 8), "csr_matrix", "", ["8 columns", "[7, 3]"]),
        ((5, 7), "csr_matrix", "--offsets S/indptr", ["leave out --offsets"]),
        ((5, 7), "csr_matrix", "--index-base 1", ["leave out --index-base"]),
        ((5, 7), "csr_matrix", "--weights S", ["dense array", "data [20] f32"]),
    ],
)
def test_bad_sparse_matrix(shape, encoding, options, words):
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        anndata_sparse(file, "S", shape, OFFSETS, FLAT, WEIGHTS.ravel(), encoding)
    refuses(f"in.h5 --indices S {options}", "in.h5:/S: ", *words)


def test_matlab_sparse_matrix_of_another_height():
    with h5py.File(save("in.mat", source=SOURCE), "a") as file:
        matlab_sparse(file, "S", 9, OFFSETS, FLAT, WEIGHTS.ravel())
    refuses("in.mat --indices S", "in.mat:/S: has 9 rows")
