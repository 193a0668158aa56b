"""Numbers in place of arrays, and arrays of vectors in place of pages."""

import h5py
import launch
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from reading import INDICES, SOURCE, WEIGHTS, clean, reads, refuses, run
from savers import save, save_matlab, seurat_sparse


@pytest.fixture(autouse=True)
def input_file(own_folder):
    save("in.h5", source=SOURCE, indices=INDICES, forty=np.full(INDICES.shape, 40))


def test_one_weight_is_the_same_job_as_an_array_of_it():
    assert_array_equal(reads("in.h5 --weights 40", ranks=2).gram, 40 * clean())
    launch.gsyrk("verify", "out.h5", "--sample", 5)
    assert "nothing to compute" in run("in.h5 --weights forty -o out.h5").stderr
    refuses("in.h5 --weights -0.5", "the values of --weights differ")


def test_one_weight_for_a_sparse_matrix():
    with h5py.File("in.h5", "a") as file:
        seurat_sparse(file, "S", scipy.sparse.eye(4, 7))
    expected = -0.5 * clean(indices=np.arange(4)[:, None])
    assert_array_equal(reads("in.h5 --indices S --weights -0.5").gram, expected)


@pytest.mark.parametrize("form", ["outer", "inner"])
def test_base_0_is_no_base(form):
    assert_array_equal(reads(f"in.h5 --base 0 --form {form}").gram, clean(form=form))
    assert "nothing to compute" in run(f"in.h5 --form {form} -o out.h5").stderr


def test_bad_numbers():
    refuses("in.h5 --base 2", "--base takes 0 or an array", "--ridge")
    refuses("in.h5 --weights nan", "finite")
    refuses("in.h5 --weights 1e60", "range of f32")
    refuses("in.h5 --weights 2 --form inner", "outer only")


def test_a_dataset_that_release_0_1_read_by_a_numeric_name():
    save("in.h5", **{"40": WEIGHTS, "0": np.eye(3)})
    result = reads("in.h5 --weights 40 --base 0")
    assert_array_equal(result.gram, clean(weights=WEIGHTS, base=np.eye(3)))
    assert "--weights names the dataset in.h5:/40" in result.summary
    assert_array_equal(reads("in.h5 --weights 40.0 --base 0.0 --force").gram, 40 * clean())
    refuses("in.h5 --base 0 --form inner", "outer only")


@pytest.mark.parametrize("suffix", ["h5", "mat"])
def test_solve_feeds_gemm(suffix):
    run(f"in.h5 --ridge 1 --rhs 1 --out-type f64 -o x.{suffix}", verb="solve")
    run("in.h5 --ridge 1 --rhs 1 --out-type f64 -o g.h5")
    product = f"g.h5 --a gram --b x.{suffix}:/solution"
    refuses(f"{product} --order row", "--b-columns", verb="gemm")
    residual = reads(f"{product} --b-columns --c rhs --c-columns --beta -1", 2, verb="gemm").c
    assert residual.shape == (5, 3, 1)
    assert_allclose(residual, 0, atol=1e-10)
    launch.gsyrk("verify", "out.h5", "--sample", 5)


def test_columns_in_either_operand_and_order():
    pages = np.arange(42.0).reshape(7, 3, 2)
    save("in.h5", pages=pages, one=SOURCE[0], turned=SOURCE.T)
    save_matlab("in.mat", pages=pages, x=SOURCE)

    def product(options):
        return reads(f"{options} --force", verb="gemm").c

    outer = product("in.h5 --a source --b turned.T --a-columns --b-columns --trans-b")
    assert_array_equal(outer, SOURCE[:, :, None] * SOURCE[:, None, :])
    assert_array_equal(
        product("in.h5 --a one --a-columns --trans-a --b pages")[:, 0], SOURCE[0] @ pages
    )
    assert_array_equal(product("in.mat --a pages --b x --b-columns"), SOURCE[:, None] @ pages)
    refuses("in.h5 --a pages --b pages --b-columns", "must be [L, M]", verb="gemm")
