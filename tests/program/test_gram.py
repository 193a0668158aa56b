"""gram on the CPU, end to end."""

import h5py
import numpy as np
import pytest
import reference
from launch import DIGITS, gsyrk
from reference import load, same_bits

import jobs
from jobs import Job

TABLE = np.array([[1, 2], [3, 4], [5, 6]], "f4")


@pytest.mark.parametrize("ranks", [None, 4])
def test_digits(ranks):
    result = gsyrk("gram", DIGITS, "-o", "out.h5", "--device", "cpu", "--json", ranks=ranks)
    reference.check("out.h5", load(DIGITS, "source"), load(DIGITS, "indices"))
    expected = {"batches": 1797, "computed": 1797, "failed": 0, "ranks": ranks or 1}
    expected |= {"device": "cpu", "broadcast": "mpi" if ranks else "none"}
    assert expected.items() <= result.report.items()
    assert result.report["bytes_written"] == 1797 * 64 * 64 * 4
    assert set(result.report["seconds"]) == {"read", "broadcast", "compute", "write", "total"}
    assert result.stderr.count("bound by") == 1


@pytest.mark.parametrize("seed", range(30))
def test_options_combine(seed):
    job = jobs.mixed(seed)
    job.run(ranks=3 if seed % 5 == 0 else None)
    job.check()
    assert gsyrk("verify", "out.h5", "--sample", 1000, "--json").report["sampled"] >= 100


@pytest.mark.parametrize("seed", [0, 1, 5])
def test_bits_depend_on_neither_ranks_nor_threads(seed):
    job = jobs.mixed(seed)
    job.run("--threads", 1)
    job.run("--threads", 3, output="threads.h5")
    job.run(output="ranks.h5", ranks=5)
    assert same_bits("out.h5", "threads.h5")
    assert same_bits("out.h5", "ranks.h5")


@pytest.mark.parametrize(
    ("batches", "ranks"),
    [(0, None), (0, 2), (1, 3), (65535, 2), (65536, None), (65537, 3), (300000, 2)],
)
def test_counts_of_batches(batches, ranks):
    picks = np.arange(batches) % 1000
    source = np.arange(2000, dtype="f4").reshape(1000, 2)
    Job(source, picks[:, None]).run(ranks=ranks)
    assert np.array_equal(load("out.h5"), source[picks, :, None] * source[picks, None, :])


@pytest.mark.parametrize(
    ("form", "offsets", "shape"),
    [
        ("outer", None, (4, 2, 2)),
        ("inner", None, (4, 0, 0)),
        ("outer", [0, 0, 0], (2, 2, 2)),
        ("inner", [0, 0, 0], (2, 0, 0)),
        ("outer", [0], (0, 2, 2)),
    ],
)
def test_no_entries(form, offsets, shape):
    ragged = {"offsets": np.array(offsets)} if offsets else {}
    Job(TABLE, np.zeros(0 if offsets else (4, 0), "i4"), {"form": form, **ragged}).run(ranks=2)
    assert np.array_equal(load("out.h5"), np.zeros(shape))
    gsyrk("verify", "out.h5", "--sample", 9)


@pytest.mark.parametrize(("value", "dim", "length", "answer"), [(1, 3, 5, 5), (200, 4, 4, 160000)])
def test_f16_sums(value, dim, length, answer):
    Job(np.full((length, dim), value, "f2"), np.arange(length)[None]).run()
    assert np.array_equal(load("out.h5"), np.full((1, dim, dim), answer))


def test_padding_and_unselected_nan():
    source = TABLE.copy()
    source[1] = np.nan
    Job(source, np.array([[0, 2, -1], [1, -1, -1]])).run()
    assert load("out.h5")[0].tolist() == [[26, 32], [32, 40]]
    assert np.isnan(load("out.h5")[1]).all()
    gsyrk("verify", "out.h5", "--sample", 2)


def test_pad_and_index_base():
    Job(TABLE, np.array([[1, 3, 4]])).run("--pad", 4, "--index-base", 1)
    assert load("out.h5").tolist() == [[[26, 32], [32, 40]]]


def test_empty_list_in_the_middle():
    Job(TABLE, np.array([0, 2, 1]), {"offsets": np.array([0, 2, 2, 3])}).run()
    assert load("out.h5").tolist() == [[[26, 32], [32, 40]], [[0, 0], [0, 0]], [[9, 12], [12, 16]]]


def test_numbers_and_keywords_win_over_names():
    reference.save("in.h5", source=TABLE, indices=[[0, 1]], mean=[[1.0, 2.0]], **{"2": [7.0]})
    gsyrk("gram", "in.h5", "-o", "words.h5", "--center", "mean", "--ridge", "2")
    gsyrk("gram", "in.h5", "-o", "names.h5", "--center", "/mean", "--ridge", "/2")
    assert load("words.h5").tolist() == [[[4, 2], [2, 4]]]
    assert load("names.h5").tolist() == [[[11, 4], [4, 11]]]


def test_warnings_count_the_whole_job():
    weights = np.ones((3000, 2), "f4")
    weights[::100, 1] = -1
    options = {"weights": weights, "center": "mean", "out_type": "f16"}
    job = Job(np.array([[0, 0], [1000, 2]], "f4"), np.tile([0, 1], (3000, 1)), options)
    job.stop_midway(ranks=2)
    for result in job.run("--quiet"), job.run("--quiet"):
        assert (result.report["overflows"], result.report["undefined_means"]) == (2970, 30)
        assert [text.split()[0] for text in result.messages("warning")] == ["2970", "30"]
    gsyrk("verify", "out.h5", "--sample", 3000)


@pytest.mark.parametrize("seed", [0, 1, 5])
def test_parts_join_up(seed):
    job = jobs.mixed(seed)
    job.run()
    parts = [":40", "40:41", "41:41", "41:100000"]
    for number, part in enumerate(parts):
        job.run("--batches", part, output=f"{number}.h5")
    joined = np.concatenate([load(f"{number}.h5") for number in range(len(parts))])
    assert joined.tobytes() == load("out.h5").tobytes()
    gsyrk("verify", "3.h5", "--sample", 20)


def test_source_past_2_gib_reaches_every_rank():
    last = jobs.save_source_past_2_gib()
    gsyrk("gram", "in.h5", "-o", "out.h5", "--device", "cpu", ranks=3)
    assert (load("out.h5") == np.outer(last, last)).all()


def test_bad_index_on_the_last_rank_ends_all(tmp_path):
    job = jobs.plain()
    job.indices[298, 5] = 77
    job.save()
    message = job.run(ranks=4, code=2).error
    assert all(part in message for part in ("indices", "batch 298", "position 5", "77"))
    assert [path.name for path in tmp_path.iterdir()] == ["in.h5"]


def test_neighbours_of_a_search_benchmark(data):
    path = data / "knn_data-with-attr.hdf5"
    gsyrk("gram", path, "-o", "out.h5", "--source", "train", "--indices", "neighbors", ranks=2)
    reference.check("out.h5", load(path, "train"), load(path, "neighbors"))


def test_covariances_far_from_the_origin(data):
    spatial = pytest.importorskip("scipy.spatial")
    with h5py.File(data / "autzen.h5") as file:
        points = file["points"][...].astype("f4")
    neighbours = spatial.cKDTree(points).query(points[::50], 30)[1]
    job = Job(points, neighbours, {"center": "mean", "divide": "n-1"})
    job.run()
    job.check()
    gsyrk("verify", "out.h5", "--sample", 500)
