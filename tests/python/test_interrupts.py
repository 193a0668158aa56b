"""Signal handlers run during a long call on the CPU, and their exceptions end it.

Each long call would take many seconds. That it ended early shows in its unfinished result.
"""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import gsyrk
import numpy as np
import pytest
import scipy.sparse
from gsyrk._backward import backward
from kinds import GRAM, INDICES, SOURCE


@contextlib.contextmanager
def on_signals(action):
    """Calls `action` once, from a handler that runs inside the library.

    Python itself would run the handler at most once in the same place, after the call."""
    places = []

    def handler(_, frame):
        places.append((frame, frame.f_lasti))
        if places.count(places[-1]) == 2 and frame.f_globals["__name__"].startswith("gsyrk"):
            signal.setitimer(signal.ITIMER_REAL, 0)
            action()

    before = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@contextlib.contextmanager
def ctrl_c():
    with pytest.raises(KeyboardInterrupt), on_signals(lambda: signal.raise_signal(signal.SIGINT)):
        yield


@pytest.fixture(autouse=True)
def default_ctrl_c():
    """A process that a shell starts in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def ones(*shape):
    return np.ones(shape, "f4")


def lists(*shape):
    """They name vector 0, and take no memory until they are written."""
    return np.zeros(shape, "i4")


def assert_usable(threads):
    """A count or a bad index that was left in the context would give a warning or an error."""
    assert np.array_equal(gsyrk.gram(SOURCE, INDICES, threads=threads), GRAM)


@pytest.fixture(params=[1, 3])
def threads(request):
    yield request.param
    assert_usable(request.param)


@pytest.mark.parametrize(
    ("batches", "length", "dim"),
    [(1, 10**8, 64), (10**5, 4000, 24), (1, 4096, 8192), (2, 10**5, 1024)],
)
def test_gram(threads, batches, length, dim):
    out = np.zeros((batches, dim, dim), "f4")
    with ctrl_c():
        gsyrk.gram(ones(1, dim), lists(batches, length), divide="n", out=out, threads=threads)
    assert not (out[-1] == 1).all()


def test_the_calling_thread_goes_on_listening_when_it_has_no_work_left():
    """One thread solves each list, and the one that takes the padding is soon done."""
    options = {"response": ones(1, 4096), "divide": "n", "ridge": 1024, "threads": 2}
    for long in 0, 1:
        indices, out = np.full((2, 4096), -1), np.zeros((2, 4096, 1024))
        indices[long] = 0
        with ctrl_c():
            gsyrk.solve(ones(1, 1024), indices, **options, out=(out, None))
        assert out[long, -1, -1] != pytest.approx(1 / 2048)


@pytest.mark.parametrize(
    ("batches", "length", "responses"), [(3000, 600, 1), (1, 10**7, 1), (1, 10**5, 4096)]
)
def test_solve(threads, batches, length, responses):
    out = np.zeros((batches, responses, 512), "f4")
    options = {"response": ones(1, responses), "divide": "n", "ridge": 512, "threads": threads}
    with ctrl_c():
        gsyrk.solve(ones(1, 512), lists(batches, length), **options, out=(out, None))
    assert not np.allclose(out[-1], 1 / 1024, 1e-2, 0)


def test_eigh(threads):
    source, values = np.random.default_rng(0).normal(size=(1024, 1024)), np.zeros((100, 1024))
    indices = np.tile(np.arange(1024), (100, 1))
    with ctrl_c():
        gsyrk.eigh(source, indices, vectors="largest:9", out=(values, None, None), threads=threads)
    assert not values[-1].any()


@pytest.mark.parametrize(
    ("dtype", "batches", "side"), [("f8", 1, 4096), ("i4", 1, 3000), ("f4", 3000, 256)]
)
def test_gemm(threads, dtype, batches, side):
    page, out = (
        np.ones((side, side), dtype),
        np.zeros((batches, side, side), "i8" if dtype == "i4" else dtype),
    )
    with ctrl_c():
        gsyrk.gemm(np.broadcast_to(page, out.shape), page, out=out, threads=threads)
    assert out[-1, -1, -1] != side


@pytest.mark.parametrize(
    ("batches", "length", "center"), [(1, 10**7, None), (1, 10**8, "mean"), (10**4, 1000, None)]
)
def test_backward(threads, batches, length, center):
    given = {"gram": np.broadcast_to(ones(1), (batches, 256, 256))}
    wanted = {"source": np.zeros((2, 256), "f4")}
    indices = lists(batches, length)
    indices[-1, -1] = 1
    with ctrl_c():
        backward(
            np.eye(2, 256, dtype="f4"),
            indices,
            given=given,
            wanted=wanted,
            center=center,
            threads=threads,
        )
    assert not wanted["source"][1].any()


def test_recommend_and_fold_in():
    random = np.random.default_rng(0)
    ratings = scipy.sparse.random(40, 30000, 0.002, "csr", random_state=random)
    model = gsyrk.ALS(dim=256, epochs=1, threads=2).fit(ratings)
    expected = model.recommend([0, 1])[0], model.fold_in(ratings[:2])
    with ctrl_c():
        model.recommend(np.zeros(50000, int))
    with ctrl_c():
        model.fold_in(scipy.sparse.csr_matrix(ones(300, 30000)))
    assert np.array_equal(model.recommend([0, 1])[0], expected[0])
    assert np.array_equal(model.fold_in(ratings[:2]), expected[1])


def test_a_base_that_was_half_prepared_is_not_kept():
    random = np.random.default_rng(0)
    source, indices = random.normal(size=(1500, 1024)), random.integers(1500, size=(9000, 8))
    options = {"base": source.T @ source, "rhs": 1, "check": False}
    with ctrl_c():
        gsyrk.solve(source, indices, **options, ridge=np.ones(9000), threads=1)
    same, fresh = (
        gsyrk.solve(source, indices[:2], **options, ridge=[1, 1], threads=t) for t in (1, 7)
    )
    assert np.array_equal(same[0], fresh[0])


def test_a_handler_that_returns_leaves_the_call_alone_and_may_make_its_own(threads):
    inner, length = [], 2**14
    with on_signals(lambda: inner.append(gsyrk.gram(ones(1, 64), lists(99, 999), threads=threads))):
        while not inner:
            length *= 2
            assert (gsyrk.gram(ones(1, 256), lists(3, length), threads=threads) == length).all()
    assert (inner[0] == 999).all()


def test_a_call_on_another_thread_is_not_interrupted():
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(gsyrk.gram, ones(1, 256), lists(1, 2**19), threads=2)
        with ctrl_c():
            gsyrk.gram(ones(1, 256), lists(1, 10**7), threads=2)
        assert (other.result() == 2**19).all()
