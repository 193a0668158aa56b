"""Ranks on two hosts that share files, but no memory: they talk over TCP."""

import contextlib
import json
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from cluster import ROOT, Input, on_node, ranks

SSH = ROOT / "tests/cluster/remote-shell"
MPIRUN = "mpirun", "--mca", "plm_rsh_agent", SSH, "--bind-to", "none", "--timeout", "90"
GRAM = "gsyrk", "gram", "in.h5", "-o", "out.h5", "--device", "cpu", "--threads", "1"


def mpirun(hosts, *options):
    command = [*MPIRUN, "--host", hosts, *options, *GRAM, "--json", "--quiet"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def bytes_sent_to(node):
    """Counted at the node's port of the switch."""
    counters = re.search(rf"{node}:(.*)", Path("/proc/net/dev").read_text())[1]
    return int(counters.split()[8])


def shared_and_own_memory():
    """Bytes that the ranks hold on each host, with a shared page counted once."""
    hosts = Counter()
    for rank in ranks():
        with contextlib.suppress(OSError):
            sizes = re.findall(r"Pss_(?:Anon|Shmem): *(\d+)", (rank / "smaps_rollup").read_text())
            hosts[(rank / "ns/uts").readlink()] += 1024 * sum(map(int, sizes))
    return hosts


@pytest.mark.parametrize("placement", ["slot", "node"], ids=["in blocks", "in turns"])
def test_each_node_gets_and_keeps_one_copy_of_the_source(placement):
    job = Input("in.h5", vectors=1 << 20, dim=64, batches=4001, length=256)
    sent, peaks = bytes_sent_to("node2"), Counter()
    with mpirun("node1:3,node2:3", "--map-by", placement) as launcher:
        while launcher.poll() is None:
            peaks |= shared_and_own_memory()
            time.sleep(0.02)
        report, messages = launcher.communicate()
    assert launcher.returncode == 0, messages
    job.check("out.h5")
    assert json.loads(report)["ranks"] == 6
    assert json.loads(report)["broadcast"] == "mpi"
    assert 1 <= (bytes_sent_to("node2") - sent) / job.source.nbytes < 1.2
    assert [0.5 < peak / job.source.nbytes < 1.9 for peak in peaks.values()] == [True, True], peaks


def test_hosts_may_hold_unequal_numbers_of_ranks():
    job = Input("in.h5", vectors=300, dim=17, batches=1001, length=5)
    launcher = mpirun("node1:1,node2:3")
    report, messages = launcher.communicate()
    assert launcher.returncode == 0, messages
    assert json.loads(report)["ranks"] == 4
    job.check("out.h5")


def test_input_that_one_host_cannot_see_is_refused_once(tmp_path):
    """As when the file lies on the first node's local disk."""
    Input("in.h5", vectors=300, dim=17, batches=1001, length=5)
    local = Path("/dev/shm/in.h5")
    on_node("node1", f"mv '{tmp_path}/in.h5' {local}")
    Path("in.h5").symlink_to(local)
    launcher = mpirun("node1:2,node2:2")
    _, messages = launcher.communicate()
    assert launcher.returncode == 2
    assert messages.count("in.h5") == 1, messages
    assert not list(tmp_path.glob("out.h5*"))
