"""The files of each release from 0.2 on are read, verified and continued, to the same results."""

import shutil

import h5py
import numpy as np
import pytest
from launch import ROOT, gsyrk

JOBS = [
    pytest.param(listed.parent, name, job, id=f"{listed.parent.name}/{name}")
    for listed in sorted(ROOT.glob("tests/fixtures/release-*/jobs.txt"))
    for name, *job in map(str.split, listed.read_text().splitlines())
]


def assert_same_results(made, released):
    with h5py.File(made) as ours, h5py.File(released) as theirs:
        for name in set(theirs) - {"gsyrk"}:
            got, wanted = ours[name][()], theirs[name][()]
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), name
            if wanted.dtype.kind == "f":
                rounding = 2e-3 if wanted.dtype == "f2" else 1e-4
                np.testing.assert_allclose(got, wanted, atol=rounding * np.nanmax(abs(wanted)))
            else:
                np.testing.assert_array_equal(got, wanted, name)


@pytest.mark.parametrize(("release", "name", "job"), JOBS)
def test_a_job_of_a_release(release, name, job):
    shutil.copytree(release, ".", dirs_exist_ok=True)
    job = [*job, "--device", "cpu", "--json"]
    unit = "epochs" if job[0] == "als" else "batches"
    for output, code in (name, 0), (f"stopped-{name}", 75):
        status = gsyrk("status", output, "--json", code=code).report
        assert 0 < status["done"] < status[unit] if code else status["finished"]
        verdict = gsyrk("verify", output, "--sample", 999, "--json").report
        assert (verdict["done"], verdict["damaged"]) == (status["done"], [])
        assert verdict["sampled"] > verdict["inconclusive"]
        assert gsyrk(*job, "-o", output).report["computed"] == status[unit] - status["done"]
    gsyrk("verify", f"stopped-{name}", "--sample", 999)
    if job[0] != "als" or "exact" in job:  # the other solvers may come to converge faster
        assert_same_results(f"stopped-{name}", release / name)
