"""What the releases promise to scripts and to files. These lists only grow."""

import errno
import re
import shutil
from pathlib import Path

import h5py
import pytest
from launch import ROOT, faults, gsyrk, mock
from reference import same_bits

JOB = "output index-base out-type device kernel threads device-memory batches time-limit timeout"
JOB += " force dry-run ranks quiet conventions"
LISTS = f"{JOB} source dim indices offsets pad form weights center divide base rhs"
LISTS += " ridge ridge-trace also"
OPTIONS = {
    "gram": f"{LISTS} packed",
    "solve": f"{LISTS} response",
    "eigh": f"{LISTS} response vectors order power apply",
    "gemm": f"{JOB} a b c a-indices b-indices order trans-a trans-b alpha beta "
    "a-columns b-columns c-columns",
    "recommend": "output top exclude cold-start device kernel threads device-memory batches "
    "time-limit timeout force dry-run ranks quiet",
    "als": "output ratings init dim loss ridge alpha bias-ridge epochs solver holdout patience "
    "seed checkpoint device threads device-memory time-limit timeout force dry-run ranks quiet",
    "status": "",
    "verify": "sample input repair timeout quiet",
    "devices": "device threads timeout",
}
# The words that an option takes, in every command that has it.
WORDS = {
    "index-base": "0 1",
    "out-type": "f16 bf16 f32 f64",
    "device": "auto cuda cpu",
    "kernel": "auto cublas",
    "form": "outer inner",
    "weights": "NUMBER ARRAY",
    "center": "0 mean ARRAY",
    "divide": "1 n n-1 sum sum-1",
    "base": "0 ARRAY",
    "rhs": "NUMBER ARRAY",
    "also": "mean count",
    "vectors": "all none smallest:R largest:R",
    "order": "row column",
    "cold-start": "popular",
    "loss": "implicit ials explicit",
    "solver": "auto exact block",
}

MESSAGES = dict.fromkeys(["input", "placement", "notes", "warnings"], list)
COUNTS = dict.fromkeys(["batches", "done", "overflows", "undefined_means", "failed"], int)
STATUS = {**COUNTS, "finished": bool, "computed_on": list, "messages": MESSAGES}
REPORT = {
    **STATUS,
    **dict.fromkeys(["computed", "ranks", "nodes", "bytes_written"], int),
    "device": str,
    "broadcast": str,
    "staged": bool,
    "seconds": dict.fromkeys(["read", "broadcast", "compute", "write", "total"], float),
    "steps": dict.fromkeys(
        ["start", "plan", "check", "place", "broadcast", "open", "compute", "finish"], float
    ),
}
DRY_RUN = {
    **dict.fromkeys(["batches", "ranks", "output_bytes", "blocks", "ledger_bytes"], int),
    "memory": {"rank": int, "node": int, "gpu": int},
    "shares": [{"first": int, "batches": int, "entries": int, "cost": float}],
}
PLACE = {"host": str, "threads": int, "reason": str, "gpu": int, "name": str, "memory": int}

GRAM = "gram in.h5 --offsets offsets --weights weights --base base --ridge ridge --rhs 1"
GEMM = "gemm pages.h5 --c c --b-indices picks --beta 2"
FILES = {
    "finished.h5": GRAM,
    "stopped.h5": GRAM,
    "inner.h5": "gram in.h5 --offsets offsets --dim 4 --form inner --center centers "
    "--divide n-1 --ridge 0.5 --ridge-trace 0.25 --packed --out-type bf16 --batches 7:30",
    "solved.h5": "solve in.h5 --offsets offsets --rhs weights",
    "gemm.mat": GEMM,
    "gemm.h5": GEMM,
    "integers.h5": "gemm pages.h5 --a counts --b counts --order column --trans-b --alpha 3",
}
FORMAT_1 = list(FILES)
FILES |= {
    "eigh.mat": "eigh in.h5 --offsets offsets --dim 4 --divide sum --ridge 1 --vectors largest:2 "
    "--power -0.5 --apply centers --response source --also mean,count",
    "fitted.h5": "solve in.h5 --offsets offsets --dim 2 --ridge 1 --response source "
    "--also logdet,inverse",
}
FINISHED_AS = {"stopped.h5": "finished.h5", "gemm.h5": "gemm.mat"}
FORMAT_2 = ["stopped.h5", "solved.h5", "gemm.mat", "gemm.h5", "eigh.mat", "fitted.h5"]


@pytest.fixture(autouse=True)
def format_1(own_folder):
    shutil.copytree(ROOT / "tests/fixtures/format-1", ".", dirs_exist_ok=True)


def assert_fits(value, form):
    if isinstance(form, dict):
        for key in form:
            assert_fits(value[key], form[key])
    elif isinstance(form, list):
        assert_fits(value[0], form[0])
    else:
        assert type(value) is form


@pytest.mark.parametrize("command", OPTIONS)
def test_options_stay(command):
    shown = dict(re.findall(r"^  (?:-., )?--([a-z-]+) (\S*)", gsyrk(command, "-h").stdout, re.M))
    assert {*OPTIONS[command].split(), "json", "help"} <= set(shown)
    for option in WORDS.keys() & shown.keys():
        assert set(WORDS[option].split()) <= set(re.split("[|,]", shown[option])), option


def test_the_version_and_the_mpi_type_are_one_line_each():
    assert re.fullmatch(r"gsyrk \d+\.\d+\.\d+\n", gsyrk("--version").stdout)
    assert gsyrk("--mpi-type").stdout in ("pmix\n", "pmi2\n")


@pytest.mark.parametrize(
    ("job", "dataset"),
    [
        (GRAM, "gram"),
        (FILES["solved.h5"], "solution"),
        (FILES["eigh.mat"], "values"),
        (GEMM, "c"),
        ("als ratings.h5 --dim 2 --epochs 2", "users"),
        ("recommend model.h5", "scores"),
    ],
    ids=lambda text: text.split()[0],
)
def test_exit_codes_and_the_keys_of_failures_stay(job, dataset):
    shutil.copytree(ROOT / "tests/fixtures/models", ".", dirs_exist_ok=True)
    command, _, *options = job.split()
    refused = gsyrk(command, "missing.h5", *options, "-o", "out.h5", "--json", code=2)
    assert_fits(refused.report, {"error": str, "messages": MESSAGES})
    gsyrk(*job.split(), "--no-such-option", code=2)
    gsyrk("status", "out.h5", code=2)

    job = [*job.split(), "-o", "out.h5", "--device", "cpu", "--json"]
    assert gsyrk(*job, "--time-limit", 0, code=75).report["finished"] is False
    assert_fits(gsyrk(*job, env=faults("write", errno.ENOSPC), code=1).report, {"error": str})
    report = gsyrk(*job).report
    assert_fits(report, TRAINING if command == "als" else {**REPORT, "nonfinite": int})

    with h5py.File("out.h5") as file:
        offset = file[dataset].id.get_offset()
    with Path("out.h5").open("r+b") as file:
        file.seek(offset)
        file.write(b"torn")
    where = {"dataset": str} if command == "als" else {"start": int, "stop": int}
    damaged = gsyrk("verify", "out.h5", "--json", code=1).report
    assert_fits(damaged, {"damaged": [{**where, "cause": str}]})


def test_keys_of_a_dry_run_and_of_devices_stay():
    plan = gsyrk(*GRAM.split(), "--dry-run", "--json")
    assert_fits(plan.report, DRY_RUN)
    assert plan.stdout.startswith('{"batches": 120,')  # users' copies of array.sbatch grep for it
    devices = gsyrk("devices", "--json", env=mock()).report
    assert_fits(devices, {"device": str, "ranks": int, "nodes": int, "places": [PLACE]})


@pytest.mark.parametrize(
    ("version", "name"), [*((1, name) for name in FORMAT_1), *((2, name) for name in FORMAT_2)]
)
def test_files_are_read_verified_and_continued(version, name):
    if version == 2:
        shutil.copytree(ROOT / "tests/fixtures/format-2", ".", dirs_exist_ok=True)
    stopped = Path(f"{name}.partial").exists()
    status = gsyrk("status", name, "--json", code=75 if stopped else 0).report
    assert_fits(status, {**STATUS, "running": bool, **({"continue": str} if stopped else {})})
    assert status["done"] > 0
    assert (status["failed"] > 0) == (name == "solved.h5")
    assert status["nonfinite"] == (None if (version, name) == (1, "solved.h5") else 0)

    verdict = gsyrk("verify", name, "--sample", 300, "--json").report
    assert verdict["batches"] == status["batches"]
    assert (verdict["done"], verdict["sampled"]) == (status["done"], status["done"])
    assert verdict["damaged"] == []
    assert type(verdict["inconclusive"]) is int

    report = gsyrk(*FILES[name].split(), "-o", name, "--device", "cpu", "--json").report
    assert_fits(report, REPORT)
    assert report["computed"] == status["batches"] - status["done"]
    if name in FINISHED_AS:
        assert same_bits(name, FINISHED_AS[name])


MODELS = {
    "model.h5": "als ratings.h5 --dim 3 --ridge 2 --alpha 1 --epochs 3",
    "explicit.h5": "als ratings.h5 --loss explicit --dim 3 --ridge 0.1 --bias-ridge 1 "
    "--epochs 4 --holdout 0.2 --patience 9",
}
MODEL_STATUS = {
    **dict.fromkeys(["epochs", "done", "epoch"], int),
    "finished": bool,
    "loss": [float],
    "computed_on": list,
    "messages": MESSAGES,
}
SHARE = dict.fromkeys(["users", "items", "user_ratings", "item_ratings"], int)
TRAINING = {
    **MODEL_STATUS,
    **dict.fromkeys(["users", "items", "ratings", "held_out", "computed", "checkpoints"], int),
    "ranks": int,
    "nodes": int,
    "device": str,
    "broadcast": str,
    "settings": {"dim": int, "block": int, "ridge": float},
    "seconds": {"total": float, "epochs": [float]},
    "steps": dict.fromkeys(
        ["start", "read", "place", "upload", "restore", "train", "write"], float
    ),
    "shares": [
        {
            **SHARE,
            **dict.fromkeys(["device_bytes", "host_bytes", "bytes_sent", "bytes_received"], int),
            "compute": float,
            "wait": float,
            "gather": float,
            "streamed": bool,
        }
    ],
}
TRAINING_DRY_RUN = {
    **dict.fromkeys(["epochs", "users", "items", "ratings", "ranks", "output_bytes"], int),
    "memory": {"factors": int, "ratings": int},
    "shares": [{**SHARE, "user_cost": float, "item_cost": float}],
}


@pytest.mark.parametrize(("name", "done"), [("model.h5", 3), ("explicit.h5", 2)])
def test_models_are_read_verified_and_continued(name, done):
    shutil.copytree(ROOT / "tests/fixtures/models", ".", dirs_exist_ok=True)
    status = gsyrk("status", name, "--json", code=0 if name == "model.h5" else 75).report
    assert_fits(status, {**MODEL_STATUS, "running": bool})
    verdict = gsyrk("verify", name, "--sample", 99, "--json").report
    assert (verdict["done"], verdict["sampled"], verdict["damaged"]) == (done, 20, [])

    job = [*MODELS[name].split(), "--epochs", 5, "--device", "cpu", "--json"]
    assert_fits(gsyrk(*job, "--dry-run").report, TRAINING_DRY_RUN)
    report = gsyrk(*job, "-o", name).report
    assert_fits(report, TRAINING)
    assert (report["computed"], report["loss"][:done]) == (5 - done, status["loss"])
    assert report["loss"] == sorted(report["loss"], reverse=True)


@pytest.mark.parametrize(
    ("loss", "figures", "setting"),
    [("ials", ["recall", "ndcg"], "alpha"), ("explicit", ["rmse"], "bias-ridge")],
)
def test_the_keys_of_each_loss_stay(loss, figures, setting):
    job = ["als", ROOT / "tests/fixtures/models/ratings.h5", "--loss", loss, "--holdout", 0.2]
    report = gsyrk(*job, "--dim", 2, "-o", "out.h5", "--device", "cpu", "--json").report
    figures = {name: [float] for name in figures}
    assert_fits(report, {**figures, "settings": {setting: float}})
    assert_fits(gsyrk("status", "out.h5", "--json").report, figures)


def test_top_lists_are_verified_and_continued():
    shutil.copytree(ROOT / "tests/fixtures/models", ".", dirs_exist_ok=True)
    done = gsyrk("verify", "top.h5", "--sample", 99, "--json").report["sampled"]
    job = "recommend model.h5 -o top.h5 --exclude ratings.h5 --top 20 --device cpu --json"
    report = gsyrk(*job.split()).report
    assert_fits(report, REPORT)
    assert 0 < report["computed"] == 40 - done < 40
    with h5py.File("top.h5") as file:
        assert file["user_ids"][0] == b"007"
