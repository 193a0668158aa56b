"""Outputs named .mat, as matio and Octave read them."""

import re
import subprocess
from pathlib import Path

import numpy as np
import products
import pytest
import reading
import savers
from launch import gsyrk
from reference import same_bits

import jobs


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not re.search("warning|HDF5|-[EW]-", done.stderr), done.stderr
    return done.stdout


def whos(path):
    """{name: (size, class)}, as matio lists them."""
    rows = [line.split() for line in output_of("matdump", "-f", "whos", path).splitlines()[1:]]
    listed = {row[0]: (row[1], row[-1][2:-6].lower()) for row in rows if row}
    assert listed.pop("gsyrk") == ("1x1", "struct")
    return listed


def numbers(text):
    rows = [line for line in text.splitlines() if "(" not in line]
    return [float(word) for row in rows for word in row.split()]


@pytest.mark.parametrize(("dtype", "name"), [("f8", "double"), ("f4", "single"), ("i4", "int64")])
def test_products_load_in_matlabs_shapes(dtype, name):
    a, b = np.arange(24, dtype=dtype).reshape(2, 3, 4), np.arange(15, dtype=dtype).reshape(3, 5)
    savers.save_matlab("in.mat", a=a.T, b=b.T)
    gsyrk("gemm", "in.mat", "-o", "out.mat", ranks=2 if dtype == "f8" else None)
    expected = np.einsum("ikl,kj->ijl", a, b)
    assert Path("out.mat").read_bytes()[124:128] == b"\x00\x02IM"
    assert whos("out.mat") == {"c": ("2x5x4", name)}
    page_by_page = expected.transpose(2, 0, 1).ravel().tolist()
    assert numbers(output_of("matdump", "-d", "out.mat", "c")) == page_by_page
    if dtype == "f8":
        loaded = output_of("octave-cli", "--eval", "load out.mat; printf('%g ', size(c), c)")
        assert numbers(loaded) == [2, 5, 4, *expected.ravel("F")]


def test_gram_stops_continues_and_verifies():
    job = jobs.plain(batches=3000, rhs=1)
    done = job.run("--time-limit", 1e-6, output="out.mat", code=75).report["done"]
    assert gsyrk("status", "out.mat", "--json", code=75).report["done"] == done > 0
    assert job.run(output="out.mat", ranks=3).report["computed"] == 3000 - done
    gsyrk("verify", "out.mat", "--sample", 5)
    assert whos("out.mat") == {"gram": ("16x16x3000", "single"), "rhs": ("16x3000", "single")}
    job.run()
    assert same_bits("out.mat", "out.h5")
    assert Path("out.mat").read_bytes().startswith(b"MATLAB 7.3 MAT-file")


def test_solutions_and_their_flags():
    jobs.plain(batches=30, dim=3)
    arguments = ["solve", "in.h5", "-o", "out.mat", "--rhs", 1, "--ridge", 1, "--json"]
    gsyrk(*arguments)
    assert whos("out.mat") == {"solution": ("3x30", "single"), "info": ("1x30", "int32")}
    assert gsyrk(*arguments).report["computed"] == 0
    gsyrk("verify", "out.mat", "--sample", 30)


@pytest.mark.parametrize(("batches", "m", "size"), [(0, 2, "5x2x0"), (4, 0, "5x0x4")])
def test_empty_results(batches, m, size):
    job = products.job(a=np.ones((batches, m, 3)), b=np.ones((3, 5)))
    job.run(output="out.mat")
    assert whos("out.mat") == {"c": (size, "double")}
    assert job.run(output="out.mat").report["computed"] == 0
    gsyrk("verify", "out.mat", "--sample", 2)


@pytest.mark.parametrize("out_type", ["f16", "bf16"])
def test_16_bit_output_is_refused(out_type):
    jobs.plain()
    reading.refuses(f"in.h5 --out-type {out_type}", "MATLAB", "16-bit", output="out.mat")
