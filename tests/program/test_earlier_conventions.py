"""An output that release 0.1 began from a misread input keeps that reading, and says so."""

import json
import shutil

import h5py
import pytest
from launch import ROOT, gsyrk
from reference import same_bits

# Each job, and what its warning names.
JOBS = {
    "seurat": ("gram in.h5 --indices graph", "h5Seurat's CSC layout in in.h5:/graph"),
    "octave": ("gram in.h5 --indices lists/value", "Octave's order and index base"),
    "r": ("gram in.h5 --weights flags", "R's NA in in.h5:/flags"),
    "ugrid": ("gram in.h5 --indices faces", "start_index in in.h5:/faces"),
    "product": ("gemm in.h5 --a a/value --b b/value", "Octave's order and index base"),
    "netcdf": ("gemm in.h5 --a ranged --b ranged", "valid_range in in.h5:/ranged"),
}


@pytest.fixture(autouse=True)
def outputs(own_folder):
    shutil.copytree(ROOT / "tests/fixtures/conventions-1", ".", dirs_exist_ok=True)


def run(job, output, *options, **settings):
    return gsyrk(*job.split(), "-o", output, "--device=cpu", "--json", *options, **settings)


def warns(result, words="release 0.1"):
    return any(words in line for line in result.report["messages"]["warnings"])


def recorded_version(path):
    with h5py.File(path) as file:
        return json.loads(file.attrs["reading"]).get("conventions")


@pytest.mark.parametrize("name", JOBS)
def test_it_is_verified_and_continued_under_its_own_reading(name):
    job, convention = JOBS[name]
    stopped, finished = f"{name}-stopped.h5", f"{name}.h5"
    for path in finished, f"{stopped}.partial":
        verdict = gsyrk("verify", path, "--sample", 500, "--json")
        assert verdict.report["sampled"] == verdict.report["done"] > 0
        assert warns(verdict, convention)

    continued = run(job, stopped, "--force", ranks=2 if name in ("seurat", "netcdf") else None)
    assert 0 < continued.report["computed"] < continued.report["batches"]
    assert warns(continued, convention)
    assert same_bits(stopped, finished)

    again = run(job, finished)
    assert again.report["computed"] == 0
    assert warns(again, convention)

    assert not warns(run(job, "new.h5"))
    assert recorded_version("new.h5") == 2
    assert not same_bits("new.h5", finished)


def test_another_job_replaces_it_under_the_latest_reading():
    job = JOBS["seurat"][0]
    assert "belongs to another job" in run(job, "r.h5", code=2).report["error"]
    assert not warns(run(job, "r.h5", "--force"))
    assert recorded_version("r.h5") == 2
    assert not same_bits("r.h5", "seurat.h5")


def test_the_version_may_be_chosen():
    job = JOBS["ugrid"][0]
    run(job, "chosen.h5", "--conventions=1", "--time-limit=0", code=75)
    assert warns(run(job, "chosen.h5"))
    assert same_bits("chosen.h5", "ugrid.h5")
    assert "--conventions was 1" in run(job, "chosen.h5", "--conventions=2", code=2).report["error"]
    assert run(job, "chosen.h5", "--conventions=2", "--force").report["computed"] == 500
    assert not warns(gsyrk("verify", "chosen.h5", "--sample", 9, "--json"))


def test_two_readings_of_a_streamed_input_never_share_a_file():
    with h5py.File("in.h5", "a") as file:
        file["floats"] = file["ranged"][()].astype("f8")
        file["floats"].attrs["valid_min"] = 0
    job = "gemm in.h5 --a floats --b floats"
    run(job, "out.h5", "--conventions=1", "--time-limit=0", code=75)
    assert "other --conventions" in run(job, "out.h5", "--conventions=2", code=2).report["error"]


def test_no_warning_where_the_reading_is_the_same():
    shutil.move("ugrid-stopped.h5.partial", "out.h5.partial")
    result = run(JOBS["ugrid"][0], "out.h5", "--index-base=0")
    assert 0 < result.report["computed"] < 500
    assert not warns(result)
