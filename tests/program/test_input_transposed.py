"""An array that is named with .T gives what its transpose gives, however it is stored."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading import INDICES, SOURCE, WEIGHTS, clean, reads, refuses, run
from savers import save, save_matlab, virtual

STORAGE = [
    {},
    {"chunks": True},
    {"chunks": True, "compression": "gzip", "shuffle": True},
    {"chunks": True, "compression": "lzf"},
]


def store(file, name, values, rng):
    """Saves the transpose, in a random way."""
    stored = values.swapaxes(-1, -2)
    options = dict(STORAGE[rng.integers(len(STORAGE))])
    if options:
        options["chunks"] = tuple(int(rng.integers(n // 8, n)) + 1 for n in stored.shape)
    file.create_dataset(name, data=stored, **options)


def test_every_role():
    centers = np.arange(15.0).reshape(5, 3)
    base = SOURCE.T @ SOURCE
    save("in.h5", x=SOURCE.T, i=INDICES.T, w=WEIGHTS.T, c=centers.T, b=base, r=np.arange(5.0))
    options = "--source x.T --indices i.T --weights w.T --center c.T --base b.T --ridge r.T"
    result = reads(f"in.h5 {options} --rhs in.h5:/w.T", ranks=2)
    save("plain.h5", x=SOURCE, i=INDICES, w=WEIGHTS, c=centers, b=base, r=np.arange(5.0))
    again = run(f"plain.h5 {options.replace('.T', '')} --rhs w -o out.h5")
    assert "nothing to compute" in again.stderr
    expected = clean(weights=WEIGHTS, center=centers, base=base, ridge=np.arange(5.0))
    assert_array_equal(result.gram, expected)


@pytest.mark.parametrize("seed", range(6))
def test_sources_and_indices_in_any_storage(seed):
    """The sources are larger than a tile, and the longest larger than a region."""
    rng = np.random.default_rng(seed)
    vectors, dim = [(40_000, 37), (300, 700), (70_001, 3)][seed % 3]
    source = rng.integers(0, 9, (vectors, dim)).astype(["u1", "f2", ">f4", "f8", "i2", "f4"][seed])
    indices = rng.permutation(vectors)[: vectors // 10 * 10].reshape(10, -1)
    with h5py.File("in.h5", "w") as file:
        store(file, "source", source, rng)
        store(file, "indices", indices, rng)
    used = dim if seed < 3 else dim - 1
    gathered = source[indices][..., :used].astype("f8")
    result = reads(f"in.h5 --source source.T --indices indices.T --dim {used}")
    assert_array_equal(result.gram, gathered.transpose(0, 2, 1) @ gathered)


@pytest.mark.parametrize("seed", range(4))
def test_pages(seed):
    rng = np.random.default_rng(seed)
    pages, m, k = [(9000, 3, 5), (3, 300, 500), (40, 1, 7), (50, 33, 20)][seed]
    a = rng.integers(-4, 5, (pages, m, k)).astype("f4")
    b = rng.integers(-4, 5, (k, 2)).astype("f4")
    with h5py.File("in.h5", "w") as file:
        store(file, "a", a, rng)
        store(file, "b", b, rng)
    assert_array_equal(reads("in.h5 --a a.T --b b.T", ranks=1 + seed % 2, verb="gemm").c, a @ b)


@pytest.mark.parametrize(
    ("kind", "side"), [("u1", 3), ("u1", 7), ("i1", 9), ("u1", 83), ("f2", 2), ("i2", 5), ("f4", 3)]
)
def test_each_height_of_a_simd_block(kind, side):
    a = np.random.default_rng(side).integers(0, 100, (2, 37, side)).astype(kind)
    save("in.h5", a=a.swapaxes(1, 2), b=np.eye(side, dtype="f4"))
    assert_array_equal(reads("in.h5 --a a.T", verb="gemm").c, a)


def test_a_virtual_dataset():
    save("parts.h5", top=SOURCE.T[:2], bottom=SOURCE.T[2:])
    with h5py.File("in.h5", "w") as file:
        virtual(file, "source", (3, 7), "f4", [(2, "parts.h5", "top"), (1, "parts.h5", "bottom")])
        file["indices"] = INDICES
    assert_array_equal(reads("in.h5 --source source.T").gram, clean())


def test_matlab_with_a_point_and_a_list_in_each_row():
    save_matlab("in.mat", X=SOURCE.T, idx=INDICES.T + 1.0)  # as from knnsearch
    assert_array_equal(reads("in.mat --source X.T --indices idx.T").gram, clean())


def test_a_dataset_of_exactly_that_name_comes_first():
    save("in.h5", indices=INDICES, source=np.zeros((3, 7)), **{"source.T": SOURCE})
    assert_array_equal(reads("in.h5 --source source.T").gram, clean())


def test_messages_say_where_to_put_it():
    save("in.h5", coord=SOURCE.T, source=SOURCE, indices=INDICES, w=WEIGHTS.T, weights=WEIGHTS)
    refuses("in.h5 --source coord", "pass --source coord.T")
    refuses("in.h5 --source source.T", "in.h5:/source.T has 3 vectors", "leave out the .T")
    refuses("in.h5 --weights w", "put .T at the end")
    refuses("in.h5 --weights weights.T", "leave out the .T")
    refuses("in.h5 --source missing.T", "no such dataset", "coord")
