"""Several threads, a forked process, and what a call leaves behind."""

import gc
import multiprocessing
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import gsyrk
import numpy as np
import pytest
from kinds import GRAM, INDICES, SOURCE

MANY = np.tile(INDICES, (2000, 1))  # enough work to start OpenMP's threads


def test_each_thread_gets_its_own_results_and_errors(kind):
    source = kind.put(SOURCE)

    def work(number):
        indices = MANY.copy()
        if number % 2:
            indices[number, 0] = 100 + number
            with pytest.raises(IndexError, match=f"batch {number}, position 0: {100 + number} "):
                gsyrk.gram(source, indices, threads=1)
        else:
            gram = gsyrk.gram(source, indices, ridge=number, threads=1)
            kind.assert_equal(gram[-7:], GRAM + number * np.eye(6))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(40)))


def test_other_threads_run_during_a_call():
    """With switching turned off, the watcher can see a half-written result only without the GIL."""
    out, done, seen = np.zeros((len(MANY), 6, 6), "f4"), threading.Event(), []

    def watch():
        while not done.wait(1e-4):
            if out[0, 0, 0] and not out[-1, 0, 0]:
                seen.append(True)

    interval, watcher = sys.getswitchinterval(), threading.Thread(target=watch)
    sys.setswitchinterval(1000)
    watcher.start()
    try:
        for _ in range(5000):
            out[-1] = out[0] = 0  # too small for NumPy to release the GIL
            gsyrk.gram(SOURCE, MANY, threads=1, out=out)
            if seen:
                break
    finally:
        sys.setswitchinterval(interval)
        done.set()
        watcher.join()
    assert seen


def last_matrices():
    return gsyrk.gram(SOURCE, MANY, threads=2)[-7:]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_computes_after_its_parent_has():
    assert np.array_equal(last_matrices(), GRAM)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(last_matrices).get(60), GRAM)


def test_arrays_are_released_at_once_even_by_a_refused_call(kind):
    gc.disable()
    try:
        source = kind.put(SOURCE)
        references = [weakref.ref(source), weakref.ref(gsyrk.gram(source, INDICES))]
        with pytest.raises(IndexError):
            gsyrk.gram(source, INDICES + 20)
        del source
        assert [reference() is None for reference in references] == [True, True]
    finally:
        gc.enable()
