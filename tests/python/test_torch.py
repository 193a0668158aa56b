"""What is particular to PyTorch's tensors."""

import gsyrk
import numpy as np
import pytest
from kinds import GRAM, INDICES, SOURCE, WEIGHTS, A, B, outer


def test_bf16(tensors):
    torch, source = tensors.xp, tensors.put(SOURCE).bfloat16()
    tensors.assert_equal(gsyrk.gram(source, INDICES), GRAM, "f4")
    base = tensors.put(np.eye(6)).bfloat16()
    rounded = gsyrk.gram(source, INDICES, base=base, out_type=torch.bfloat16)
    assert rounded.dtype is torch.bfloat16
    assert torch.equal(rounded, tensors.put(GRAM + np.eye(6)).bfloat16())
    a, b = tensors.put(A).bfloat16(), tensors.put(B)
    for other in b.bfloat16(), b.half(), b.bfloat16().cpu():
        tensors.assert_equal(gsyrk.gemm(a, other), A @ B, "f4")


def test_parameters_are_read_and_the_result_has_no_gradient(tensors):
    source = tensors.xp.nn.Parameter(tensors.put(SOURCE))
    gram = gsyrk.gram(source, INDICES, base=source.T @ source)
    assert not gram.requires_grad
    tensors.assert_equal(gram, GRAM + SOURCE.T @ SOURCE)


def test_a_parameter_is_overwritten_only_without_grad_and_autograd_notices(tensors):
    source, out = tensors.put(SOURCE), tensors.xp.nn.Parameter(tensors.put(0 * GRAM))
    loss = (out * out).sum()
    with pytest.raises(ValueError, match="out: it requires grad"):
        gsyrk.gram(source, INDICES, out=out)
    with tensors.xp.no_grad():
        assert gsyrk.gram(source, INDICES, out=out) is out
    tensors.assert_equal(out.detach(), GRAM)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_mode(tensors):
    with tensors.xp.inference_mode():
        source, out = tensors.put(SOURCE) + 0, tensors.put(GRAM) * 0
        tensors.assert_equal(gsyrk.gram(source, INDICES, out=out), GRAM)
    tensors.assert_equal(gsyrk.gram(source, INDICES), GRAM)


def test_lazily_negated_views(tensors):
    def negated(array):
        view = tensors.put(-1j * array).conj().imag
        assert view.is_neg()
        return view

    got = gsyrk.gram(tensors.put(SOURCE), INDICES, weights=negated(WEIGHTS))
    tensors.assert_equal(got, outer(weights=WEIGHTS))
    # Rows of one value have a layout that the kernels take, so only the sign calls for a copy.
    column = A[:, :, :1]
    tensors.assert_equal(gsyrk.gemm(negated(column), B[:, :1]), column @ B[:, :1])
    out = negated(0 * GRAM)
    tensors.assert_equal(gsyrk.gram(tensors.put(SOURCE), INDICES, out=out).resolve_neg(), GRAM)


def test_host_tensors_and_numpy_arrays_mix(tensors):
    indices = tensors.put(INDICES).cpu()
    assert np.array_equal(gsyrk.gram(SOURCE, indices), GRAM)
    tensors.assert_equal(gsyrk.gram(tensors.put(SOURCE), indices), GRAM)
    with pytest.raises(TypeError, match="out must be a PyTorch array"):
        gsyrk.gram(tensors.put(SOURCE), indices, out=GRAM.copy())


@pytest.mark.filterwarnings("ignore:Sparse")
def test_sparse_and_meta_tensors(tensors):
    source, rows = tensors.put(SOURCE), tensors.put(np.eye(20)[:3])
    tensors.assert_equal(gsyrk.gram(source, rows.to_sparse_csr()), outer(indices=[[0], [1], [2]]))
    with pytest.raises(TypeError, match=r"indices is a torch\.sparse_coo"):
        gsyrk.gram(source, rows.to_sparse())
    with pytest.raises(TypeError, match="source: it must be a dense tensor"):
        gsyrk.gram(source.to_sparse(), INDICES)
    with pytest.raises(TypeError, match="source: it is on meta"):
        gsyrk.gram(source.to("meta"), INDICES)
