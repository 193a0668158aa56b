"""These tests run inside with-cluster, and start gsyrk from $GSYRK_BIN_DIR."""

import os
from pathlib import Path

import pytest
from cluster import ROOT, run, wait_for


@pytest.fixture(autouse=True)
def login_shell(tmp_path, monkeypatch):
    if "CLUSTER" not in os.environ:
        pytest.skip("not run by tests/cluster/with-cluster")
    bin_dir = Path(os.environ.get("GSYRK_BIN_DIR", ROOT / "build/bin")).resolve()
    monkeypatch.setenv("PATH", str(bin_dir), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    yield
    run("scancel", "--user=root")
    wait_for("an empty queue", lambda: not run("squeue", "--noheader"))
    for log in sorted(tmp_path.glob("slurm-*.out")):
        print(f"{log.name}:\n{log.read_text()}")
