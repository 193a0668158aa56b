"""gsyrk als is stopped, killed and failed, and the same command continues to the same bits."""

import errno
import os
import random
import signal
import time
from pathlib import Path

import h5py
import launch
import models
import numpy as np
import pytest
import reference
from launch import faults, gsyrk, wait_until
from models import assert_same, load, ratings, save, train

KILLS = int(os.environ.get("GSYRK_KILLS", "20")) // 4
SEED = int(os.environ.get("GSYRK_SEED", "0"))
ONE_EPOCH = ["--time-limit", 1e-6]
ALWAYS = ["--checkpoint", 0]


@pytest.fixture(autouse=True)
def saved_ratings(own_folder):
    save(ratings(), user_ids=models.ids("u", 120))


def status(code):
    return gsyrk("status", "out.h5", "--json", code=code).report


def files():
    return sorted(path.name for path in Path().glob("out.h5*"))


@pytest.mark.parametrize(
    "job",
    [
        ["--solver", "block", "--dim", 40, "--ridge", 1],
        ["--loss", "explicit", "--holdout", 0.3, "--ridge", 0.01, "--patience", 9],
    ],
)
def test_each_run_trains_an_epoch_on_other_ranks(job):
    train(*job, output="whole.h5")
    assert train(*job, "--time-limit", 0, code=75).report["done"] == 0
    for done, ranks in enumerate([None, 3, None], 1):
        report = train(*job, *ONE_EPOCH, code=75, ranks=ranks).report
        assert (report["done"], report["computed"]) == (done, 1)
    stopped = status(75)
    assert (stopped["done"], stopped["epochs"], stopped["running"]) == (3, 4, False)
    gsyrk("verify", "out.h5", "--sample", 70)
    gsyrk(*stopped["continue"].split()[1:], "--threads", 1, ranks=2)
    assert_same("out.h5", "whole.h5")
    assert files() == ["out.h5"]


def test_more_epochs_continue_a_finished_model_and_never_lose_it():
    train("--epochs", 7, output="whole.h5")
    train()
    before = Path("out.h5").read_bytes()
    assert train().report["computed"] == 0
    train("--epochs", 7, "--time-limit", 0, code=75)
    assert (status(75)["done"], status(75)["epochs"]) == (4, 7)
    assert train().report["computed"] == 0
    assert files() == ["out.h5"]
    assert train("--epochs", 7, *ONE_EPOCH, code=75).report["done"] == 5
    assert "No space" in train("--epochs", 7, env=faults("write", errno.ENOSPC, 3), code=1).error
    assert train().report["computed"] == 0
    assert Path("out.h5").read_bytes() == before
    assert train("--epochs", 7, ranks=2).report["computed"] == 2
    assert_same("out.h5", "whole.h5")
    assert (files(), status(0)["done"]) == (["out.h5"], 7)
    assert "it has 7 epochs, more than --epochs 4" in train(code=2).error


def test_another_job_is_refused_with_what_differs():
    train("--ridge", 3, *ONE_EPOCH, code=75)
    before = Path("out.h5.partial").read_bytes()
    assert "--seed was 0 and is now 1" in train("--ridge", 3, "--seed", 1, code=2).error
    assert "--ridge was 3.0 and is now " in train(code=2).error
    save(ratings() * 2, "other.h5")
    error = train("--ridge", 3, path="other.h5", code=2).error
    assert "--ratings has other values; user_ids is now missing" in error
    gram = ["gram", launch.DIGITS, "-o", "out.h5", "--device", "cpu", "--batches", "0:1"]
    assert "is a model of gsyrk als" in gsyrk(*gram, code=2).error
    assert Path("out.h5.partial").read_bytes() == before
    assert train("--ridge", 3, "--force").report["computed"] == 3
    assert train("--force").report["computed"] == 4
    gsyrk(*gram, "--force")
    assert "the command was gram" in train(code=2).error


def test_a_model_without_a_job_is_finished_but_not_continued():
    """It has what the manual asks of another writer."""
    reference.save("out.h5", users=np.ones((120, 8)), items=np.ones((70, 8)), loss=[3.0, 2.0])
    with h5py.File("out.h5", "a") as file:
        file.attrs.update(format_version=2, gsyrk_version="0", command="als", options="{}", epoch=2)
    assert (status(0)["done"], status(0)["loss"]) == (2, [3, 2])
    assert "--init starts from it" in train(code=2).error
    assert "no checksums" in gsyrk("verify", "out.h5", code=2).error


def test_a_running_job_holds_its_lock_and_stops_on_a_signal():
    job = ["--epochs", 1_000_000, "--checkpoint", 0.05, "--quiet"]
    process = launch.start(*models.arguments(*job), env=faults())
    wait_until(lambda: gsyrk("status", "out.h5", "--json", code=None).report.get("done"))
    assert status(75)["running"]
    assert "holds its lock" in gsyrk("verify", "out.h5", "--repair", code=2).error
    process.send_signal(signal.SIGUSR1)
    done = launch.finish(process, code=75).report["done"]
    assert len(load("out.h5.partial")["loss"]) == done


def logged(*job):
    """The calls on the output in one run."""
    train(*job, env=faults(log="calls"))
    Path("out.h5").rename("whole.h5")
    return [line.split()[1] for line in Path("calls").read_text().splitlines()]


def test_a_checkpoint_is_synced_before_it_is_renamed():
    calls = logged(*ALWAYS)
    renames = [at for at, call in enumerate(calls) if call == "rename"]
    assert len(renames) == 5
    assert all(calls[at - 1] == calls[at + 2] == "synced" for at in renames)


@pytest.mark.parametrize("fault", [f"signal{signal.SIGKILL:d}", errno.EIO])
def test_a_kill_or_a_failure_inside_a_checkpoint_keeps_the_one_before(fault):
    calls = [call for call in logged(*ALWAYS) if call in ("write", "sync", "rename")]
    renames = [at for at, call in enumerate(calls) if call == "rename"]
    moments = {renames[2] + 2, renames[2] + 6, *range(renames[3] - 2, renames[3] + 2)}
    for at in sorted(moments | {renames[4], renames[4] + 1}):
        doomed = faults(calls[at], fault, calls[: at + 1].count(calls[at]), count=1)
        result = train(*ALWAYS, env=doomed, code=1 if fault == errno.EIO else -signal.SIGKILL)
        assert fault != errno.EIO or "Input/output error" in result.error
        saved = calls[:at].count("rename") - 1
        assert status(0 if saved == 4 else 75)["done"] == saved
        assert train(env=faults()).report["computed"] == 4 - saved
        assert_same("out.h5", "whole.h5")
        assert files() == ["out.h5"]
        Path("out.h5").unlink()


def test_kills_at_random_moments():
    rng, job, done = random.Random(SEED), ["--epochs", 40 * KILLS, "--quiet"], 0
    train(*job, output="whole.h5")
    for _ in range(KILLS):
        ranks = rng.randint(1, 3)
        process = launch.start(*models.arguments(*job, *ALWAYS), ranks=ranks, env=faults(slow=500))
        wait_until(Path("out.h5.partial.new").exists)
        time.sleep(rng.uniform(0, 0.1))
        pids = launch.ranks_of(process)
        launch.send(rng.choice(pids), signal.SIGKILL)
        launch.finish(process, code=None)
        wait_until(lambda pids=pids: all(launch.state_of(pid) in "ZX" for pid in pids))
        verified = gsyrk("verify", "out.h5", "--json", code=None)
        assert verified.code == 0 or (done == 0 and "does not exist" in verified.error)
        assert verified.report.get("done", 0) >= done
        done = verified.report.get("done", 0)
        Path("out.h5.partial.new").unlink(missing_ok=True)
    assert done > 0
    assert train(*job).report["computed"] == 40 * KILLS - done
    assert_same("out.h5", "whole.h5")


def flip(path, offset):
    content = bytearray(Path(path).read_bytes())
    content[offset] ^= 0x10
    Path(path).write_bytes(content)


def offset_of(path, dataset):
    with h5py.File(path) as file:
        return file[dataset].id.get_offset()


def test_a_damaged_checkpoint_is_not_continued():
    train("--epochs", 6, output="whole.h5")
    train()
    train("--epochs", 6, *ONE_EPOCH, code=75)
    flip("out.h5.partial", offset_of("out.h5.partial", "items") + 50)
    result = train("--epochs", 6)
    assert "out.h5.partial does not match its checksums" in result.messages("warning")[0]
    assert result.report["computed"] == 2
    assert_same("out.h5", "whole.h5")


def test_a_truncated_model_is_not_finished():
    train()
    whole = Path("out.h5").read_bytes()
    os.truncate("out.h5", len(whole) - 3000)
    assert "has been truncated" in status(75)["messages"]["warnings"][0]
    assert "truncated" in models.recommend(code=2).error
    assert train().report["computed"] == 4
    assert Path("out.h5").read_bytes() == whole


def test_flipped_bits_are_found_or_do_no_harm():
    train(output="whole.h5")
    whole, rng = Path("whole.h5").read_bytes(), random.Random(SEED)
    for _ in range(3 * KILLS):
        Path("out.h5").write_bytes(whole)
        flip("out.h5", rng.randrange(rng.choice([4000, len(whole)])))
        verdict = gsyrk("verify", "out.h5", code=None, timeout=20)
        assert verdict.code == 0 or "damaged" in verdict.error
        if verdict.code == 0:
            assert_same("out.h5", "whole.h5")


@pytest.mark.parametrize("damage", ["users", "loss", "user_ids", "text", "end"])
def test_verify_finds_damage_and_repair_reopens_the_job(damage):
    train()
    whole = Path("out.h5").read_bytes()
    if damage == "end":
        os.truncate("out.h5", len(whole) - 3000)
    else:
        flip(
            "out.h5", whole.index(b"u100") if damage == "text" else offset_of("out.h5", damage) + 1
        )
    found = gsyrk("verify", "out.h5", "--json", code=1).report["damaged"]
    assert damage == "end" or [d["dataset"] for d in found] == [damage.replace("text", "user_ids")]
    assert "gsyrk als in.h5" in gsyrk("verify", "out.h5", "--repair", code=1).stderr
    assert train().report["computed"] == 4
    assert Path("out.h5").read_bytes() == whole


def test_a_failed_solve_names_a_remedy_and_leaves_nothing_in_its_way():
    error = train("--loss", "explicit", "--ridge", 0, "--dim", 30, code=1, ranks=2).error
    assert error.startswith("in epoch 1, the system of user ")
    assert "ridge" in error
    assert files() == []
