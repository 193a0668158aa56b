"""eigh against NumPy: its options, its flags, hard spectra, MATLAB's layout, and verify."""

from pathlib import Path

import numpy as np
import pytest
import reference
import savers
import spectra
from launch import gsyrk
from reference import load, same_bits
from spectra import Eigh, having, set_to, together
from test_mat_output import numbers, output_of, whos

import jobs


@pytest.mark.parametrize("seed", [1, 2, 3, 5])
def test_options_combine(seed):
    job = spectra.mixed(Eigh, seed)
    assert job.run().report["failed"] == np.count_nonzero(job.check())
    assert job.verify() < 0.5


def test_a_known_answer():
    reference.save("in.h5", source=[[2.0, 2.0], [1.0, -1.0]], indices=[[0, 1]], x=[[4.0, 0.0]])
    options = "--vectors largest:1 --power -0.5 --apply x --rhs 1"
    result = gsyrk("eigh", "in.h5", "-o", "out.h5", *options.split())
    assert "/values [1, 2] f64, /vectors [1, 2, 1] f64, /info [1] i32, /power" in result.stderr
    half = 0.5**0.5
    for name, expected in {
        "values": [2, 8],
        "vectors": [[half], [half]],
        "power": [3 * half, -half],
        "solution": [0.75, -0.25],
    }.items():
        np.testing.assert_allclose(load("out.h5", name), [expected], rtol=1e-14)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_spectra_that_break_other_solvers(dtype):
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((6, 6)))[0]
    ones, steps = np.ones((6, 1)), np.arange(6.0)[:, None]
    clouds = [
        *(turn * np.sqrt(d) for d in (ones, 1 + 1e-6 * steps, steps // 3 + 1, 1e-3**steps)),
        *(np.zeros((6, 6)), np.diag(steps[::-1, 0])),
        *(steps * turn[0], steps * turn[0] + steps**2 * turn[1]),  # a line and a plane
        *(turn * (steps + 1) * scale for scale in (1e-13, 1e12)),
    ]
    source = np.concatenate(clouds).astype(dtype)
    job = Eigh(source, np.arange(len(source)).reshape(-1, 6), {"power": 0.5, "vectors": "all"})
    assert job.run().report["failed"] == 0
    job.check()
    assert job.verify() == 0


def test_ranks_and_stops_keep_the_bits_of_many_batches():
    x = np.random.default_rng(1).standard_normal((70_000, 3)).astype("f4")
    job = jobs.plain(batches=70_000, dim=3, center="mean")
    job = having(Eigh, job, vectors="all", power=-0.5, apply=x, also="mean")
    job.run(output="whole.h5")
    done = job.stop_midway()
    status = gsyrk("status", "out.h5", "--json", code=75).report
    assert "--vectors all --power -0.5 --apply apply --also mean" in status["continue"]
    x[0] *= 2
    job.save()
    assert "the values of --apply differ" in job.run(code=2).error
    x[0] /= 2
    job.save()
    assert job.run(ranks=3).report["computed"] == 70_000 - done
    assert same_bits("out.h5", "whole.h5")
    job.run("--batches", "69900:", output="end.h5")
    assert np.array_equal(load("end.h5", "power"), load("whole.h5", "power")[-100:], equal_nan=True)
    gsyrk("verify", "out.h5", "--sample", 1000, ranks=2)
    assert "--power was -0.5 and is now 0.5" in job.run("--power", 0.5, code=2).error
    plan = gsyrk(*job.arguments(), "--dry-run", "--json").report
    assert plan["output_bytes"] == 70_000 * 4 * (3 + 9 + 1 + 3 + 3)


def flawed(**options):
    """Batches that are sound, singular, indefinite, not finite, without a divisor, and empty."""
    source = np.array([[1, 0], [1, 2], [np.nan, 0]], "f4")
    indices = np.array([[0, 1], [0, -1], [0, 1], [0, 2], [0, 1], [-1, -1]])
    weights = np.array([[1, 1], [1, 1], [2, -1], [1, 1], [1, -1], [1, 1]], "f4")
    return Eigh(source, indices, {"weights": weights, "divide": "sum", **options})


@pytest.mark.parametrize(
    ("options", "info", "cause"),
    [
        ({}, [0, 0], None),
        ({"power": 0.5}, [0, 2], "/info is 2, /power is NaN because G has a negative eigenvalue"),
        ({"power": 2, "rhs": 1}, [4, 4], "/solution is NaN because G is not positive definite"),
        ({"power": -1, "rhs": 1, "vectors": "all"}, [6, 6], "definite beyond rounding"),
    ],
)
def test_each_flag_has_its_value_its_warning_and_one_count(options, info, cause):
    job = flawed(**options)
    result = job.run()
    assert job.check().tolist() == [0, *info, 1, 1, 0]
    counts = [result.report[key] for key in ("failed", "nonfinite", "undefined_means")]
    assert counts == [2 + np.count_nonzero(info), 1, 1]
    divisor, nonfinite, *flagged = result.messages("warning")
    assert "--divide sum needs weights that sum to more than 0" in divisor
    assert nonfinite.startswith("1 batch is not finite")
    assert [cause in line and "see --ridge" in line for line in flagged] == [True] * bool(cause)
    assert job.verify() == 0


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--vectors smallest:0", "--vectors takes all|none|smallest:R|largest:R"),
        ("--vectors largest:2x", "--vectors takes"),
        ("--vectors largest:5", "--vectors asks for 5 eigenvectors, but the matrices have side 4"),
        ("--packed", "not an option of eigh"),
        ("--also logdet", "--also takes any of mean,count, not 'logdet'"),
        ("--power inf", "--power takes a finite number"),
        ("--apply x", "--apply needs --power"),
        ("--power 1 --apply x", "[2, 4] or [2, q, 4]; to transpose it, put .T"),
        ("--power 1 --apply x --form inner --indices flat --offsets offsets", "[2, 2] or"),
        ("--source wide", "past the limit of 1024"),
    ],
)
def test_refusals(options, named):
    arrays = {"source": np.eye(4), "x": np.ones((2, 4, 3)), "wide": np.ones((4, 1025))}
    reference.save("in.h5", indices=[[0, 1], [2, 3]], flat=[0, 1, 2], offsets=[0, 1, 3], **arrays)
    assert named in gsyrk("eigh", "in.h5", "-o", "out.h5", *options.split(), code=2).error
    assert [path.name for path in Path().iterdir()] == ["in.h5"]


def test_matlab_sees_vectors_as_the_columns_of_pages():
    job = having(Eigh, jobs.plain(batches=2000, dim=3, dtype="f8"), vectors="largest:2", power=1)
    job.options["apply"] = np.random.default_rng(0).standard_normal((2000, 4, 3))
    job.save()
    job.run()
    savers.save_matlab(
        "in.mat", source=job.source, indices=job.indices + 1, apply=job.options["apply"]
    )
    arguments = [word for word in job.arguments("out.mat") if word != "in.h5"] + ["in.mat"]
    gsyrk(*arguments, "--time-limit", 1e-6, code=75)
    Path("other.h5.partial").write_bytes(Path("out.mat.partial").read_bytes())
    assert "--order was column and is now row" in job.run(output="other.h5", code=2).error
    gsyrk(*arguments, ranks=2)
    sizes = {"values": "3x2000", "vectors": "3x2x2000", "info": "1x2000", "power": "3x4x2000"}
    assert {name: size for name, (size, _) in whos("out.mat").items()} == sizes
    assert np.array_equal(load("out.mat", "vectors"), load("out.h5", "vectors").transpose(0, 2, 1))
    script = """load in.mat; load out.mat; x = source(:, indices(:,7)); G = x * x';
        V = vectors(:,:,7); A = apply(:,:,7);
        printf('%g ', norm(G * V - V .* values(2:3,7)'), norm(G * A - power(:,:,7)))"""
    assert numbers(output_of("octave-cli", "--eval", script)) == pytest.approx([0, 0], abs=1e-12)
    assert job.verify("out.mat") == 0


@pytest.mark.parametrize(("batches", "length", "form"), [(0, 2, "outer"), (3, 0, "inner")])
def test_empty_results(batches, length, form):
    job = having(Eigh, jobs.plain(batches, 4, length, form=form), power=-1, vectors="all", rhs=1)
    job.run("--also", "mean,count", output="out.mat")
    side = 4 * (form == "outer")
    assert whos("out.mat")["vectors"] == (f"{side}x{side}x{batches}", "single")
    gsyrk("verify", "out.mat", "--sample", 3)


def test_samples_find_every_kind_of_wrong_result():
    job = jobs.plain(batches=3000, dim=4, length=12, ridge=1.0)
    job = having(Eigh, job, vectors="all", power=-0.5, rhs=1, also="mean,count")
    job.run()
    assert job.verify() == 0
    nan = [set_to(name, np.nan) for name in ("values", "vectors", "power", "solution")]
    spectra.assert_samples_find(
        [
            set_to("values", lambda old: old * 1.0001, -1),
            set_to("vectors", np.negative, np.s_[:, 1]),
            set_to("vectors", lambda old: old[:, ::-1]),
            set_to("vectors", lambda old: old * 1.0001),
            set_to("power", lambda old: old * 1.001),
            set_to("power", lambda old: np.nextafter(old, 9, dtype="f4"), (0, 1)),
            set_to("solution", lambda old: old + 0.01, 2),
            set_to("mean", lambda old: old + 1e-4, 3),
            set_to("count", 11),
            set_to("info", 8),
            together(set_to("info", 1), *nan[:3]),
            together(set_to("info", 2), nan[2]),
            together(set_to("info", 4), nan[3]),
            *nan,
        ]
    )
