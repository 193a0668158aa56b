"""Streams, graphs and devices. A stalled stream shows what runs in which order."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gsyrk
import kinds
import numpy as np
import pytest
from kinds import GRAM, INDICES, SOURCE, WEIGHTS, A, B, outer


def test_an_unchecked_call_only_enqueues_on_the_current_stream(gpu):
    source, indices = gpu.put(SOURCE), gpu.put(INDICES)

    def work():
        """Every argument is a temporary that is copied, and whose memory is then used again."""
        doubled = (2 * source.T).T
        gram = gsyrk.gram(doubled[:, ::2], indices[:, ::2], ridge=source[0, 0], check=False)
        for like in source[:, ::2], indices[:, ::2], source[:7, 0]:
            gpu.xp.full_like(like, 1)
        return gram

    with gpu.new_stream():
        work()  # loading a kernel may wait
        source += 1
        source -= 1
        gpu.stall()
        source += 1
        gram = work()
        assert gpu.is_busy()
        expected = outer(2 * SOURCE[:, ::2] + 2, INDICES[:, ::2]) + (SOURCE[0, 0] + 1) * np.eye(3)
        gpu.assert_equal(gram, expected)


def test_a_checked_call_waits_and_is_not_blamed_for_another_stream(gpu):
    source, indices, bad = gpu.put(SOURCE), gpu.put(INDICES), gpu.put(INDICES + 20)
    first, second = gpu.new_stream(), gpu.new_stream()
    with second:
        gpu.stall()
    with first:
        gsyrk.gram(source, bad, check=False)
    with second:
        gram = gsyrk.gram(source, indices)
        assert not gpu.is_busy()
        gpu.assert_equal(gram, GRAM)


def test_a_graph_reads_its_arrays_anew_and_outlives_its_thread(gpu):
    source, indices, weights, a, b = map(gpu.put, (SOURCE, INDICES, WEIGHTS, A, B))
    gram, product, solution, info = map(gpu.put, (GRAM, A @ B, SOURCE[:7], np.ones(7, "i4")))

    def work(check):
        gsyrk.gram(source, indices, weights=weights, out=gram, check=check)
        gsyrk.solve(source, indices, rhs=1, ridge=50, out=(solution, info), check=check)
        gsyrk.gemm(a, b, out=product, check=check)

    def capture():
        with gpu.captured() as replay:
            work(check=False)
        return replay

    with ThreadPoolExecutor(1) as pool:
        replay = pool.submit(capture).result()
    source += 1
    a += 1
    replay()
    gpu.assert_equal(gram, outer(SOURCE + 1, weights=WEIGHTS))
    gpu.assert_equal(product, (A + 1) @ B)
    gpu.assert_equal(info, np.zeros(7))
    expected, _ = gsyrk.solve(SOURCE + 1, INDICES, rhs=1, ridge=50, out_type="f64")
    np.testing.assert_allclose(gpu.get(solution), expected, rtol=0, atol=1e-5)

    indices += 20
    replay()
    gpu.assert_equal(gsyrk.gram(source, INDICES), outer(SOURCE + 1))
    assert np.isnan(gpu.get(gram)).all()


@pytest.mark.gpu
def test_pytorch_captures_copies_and_results_too():
    gpu = kinds.named("torch-cuda")
    source, indices, offsets = map(gpu.put, (SOURCE.T, INDICES.ravel(), np.arange(0, 64, 9, "i4")))
    with gpu.captured() as replay:
        gram = gsyrk.gram(source.T, indices, offsets, check=False)
    source += 1
    replay()
    gpu.assert_equal(gram, outer(SOURCE + 1))


def test_what_would_wait_is_refused_and_the_capture_goes_on(gpu):
    source, indices, floats, out = map(gpu.put, (SOURCE, INDICES, 1.0 * INDICES, 0 * GRAM))
    flat, offsets = indices.ravel(), gpu.put(np.arange(0, 64, 9))
    with gpu.captured() as replay:
        with pytest.raises(ValueError, match="check=True waits"):
            gsyrk.gram(source, indices)
        with pytest.raises(ValueError, match="indices must be on the GPU"):
            gsyrk.gram(source, INDICES, check=False)
        with pytest.raises(ValueError, match="indices cannot be captured"):
            gsyrk.gram(source, floats, check=False)
        with pytest.raises(ValueError, match="offsets cannot be captured"):
            gsyrk.gram(source, flat, offsets, form="inner", check=False)
        gsyrk.gram(source, indices, out=out, check=False)
    replay()
    gpu.assert_equal(out, GRAM)


def capture_first_call():
    gpu = kinds.named("torch-cuda")
    source, indices = gpu.put(SOURCE), gpu.put(INDICES)
    with gpu.captured() as replay:
        gram = gsyrk.gram(source, indices, check=False)
    replay()
    gpu.assert_equal(gram, GRAM)


@pytest.mark.gpu
def test_the_first_call_of_a_process_can_be_captured():
    kinds.named("torch-cuda")
    paths = [str(Path(__file__).parent), str(Path(gsyrk.__file__).parents[1])]
    code = f"import sys; sys.path[:0] = {paths}; import test_gpu; test_gpu.capture_first_call()"
    subprocess.run([sys.executable, "-B", "-c", code], check=True, timeout=120)


def test_gpu_arrays_do_not_serve_a_source_on_the_host(gpu):
    with pytest.raises(ValueError, match=r"indices is a .* on GPU 0, but source is a NumPy array"):
        gsyrk.gram(SOURCE, gpu.put(INDICES))


@pytest.mark.gpu
def test_pytorch_and_cupy_mix_on_one_stream():
    torch, cupy = kinds.named("torch-cuda"), kinds.named("cupy")
    source, indices = torch.put(SOURCE), cupy.put(INDICES.astype("i2"))
    torch.assert_equal(gsyrk.gram(source, indices), GRAM)
    cupy.assert_equal(gsyrk.gram(cupy.put(SOURCE), torch.put(INDICES)), GRAM)
    with torch.new_stream(), pytest.raises(ValueError, match="another current stream"):
        gsyrk.gram(source, indices)


@pytest.mark.gpu
def test_the_arrays_choose_the_gpu_and_the_current_one_stays():
    torch, cupy = kinds.named("torch-cuda").xp, kinds.named("cupy").xp
    if torch.cuda.device_count() < 2:
        pytest.skip("only one GPU")
    source = torch.tensor(SOURCE, device="cuda:1")
    with cupy.cuda.Device(1):
        turned = cupy.asarray(np.asfortranarray(SOURCE))
    gram, other = gsyrk.gram(source, INDICES), gsyrk.gram(turned, INDICES)
    assert (gram.device.index, other.device.id, cupy.cuda.runtime.getDevice()) == (1, 1, 0)
    assert np.array_equal(gram.cpu(), GRAM)
    assert np.array_equal(other.get(), GRAM)
    with pytest.raises(ValueError, match=r"on GPU 0, but source is .* on GPU 1"):
        gsyrk.gram(source, torch.tensor(INDICES, device="cuda:0"))
