"""New files are as docs/output-format.md describes them, and read in h5py as those of 0.1 did."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from launch import ROOT, gsyrk
from reference import xxh3

import jobs


def test_the_file_is_as_documented():
    job = jobs.plain(rhs=2, packed=True, length=5000, batches=6)
    job.run()
    with h5py.File("out.h5") as file:
        assert file.id.get_create_plist().get_version()[0] == 2
        assert (file.attrs["format_version"], file.attrs["command"]) == (2, "gram")
        assert f"gsyrk {file.attrs['gsyrk_version']}\n" == gsyrk("--version").stdout
        assert {"packed": True, "rhs": 2}.items() <= json.loads(file.attrs["options"]).items()
        assert list(file["gsyrk"].attrs["datasets"]) == ["gram", "rhs"]
        inputs, firsts = json.loads(file.attrs["inputs"]), file["gsyrk/blocks"][...]
        list_hash = 0
        for block, mark in enumerate(file["gsyrk/ledger"][...]):
            batches = slice(firsts[block], firsts[block + 1])
            checksum = xxh3(
                file["rhs"][batches].tobytes(), xxh3(file["gram"][batches].tobytes(), 0)
            )
            assert (mark["checksum"], mark["device"]) == (checksum, b"cpu")
            assert (mark["nonfinite"], mark["pending"]) == (0, 0)
            assert mark["seal"] == xxh3(mark.tobytes()[:88], block) | 1
            values, chained = job.indices[batches].astype("i8").ravel(), int(firsts[block])
            for at in range(0, values.size, 4096):
                chained = xxh3(values[at : at + 4096].tobytes(), chained)
            list_hash += chained
        own = file["gsyrk"].attrs
        texts = [
            file.attrs[n] for n in ("gsyrk_version", "command", "options", "reading", "inputs")
        ]
        checksum = xxh3(firsts.tobytes(), 0)
        for text in (
            *texts,
            own["directory"],
            own["arithmetic"],
            *own["arguments"],
            *own["datasets"],
        ):
            checksum = xxh3(text.encode(), checksum)
        assert (own["checksum"], own["arithmetic"]) == (checksum, "f32")
    assert Path("out.h5").read_bytes().endswith(bytes(8) + b"gsyrkEND")
    assert inputs["indices"]["hash"] == f"{list_hash % 2**64:016x}"
    assert inputs["source"]["hash"] == f"{xxh3(b'f32' + job.source.tobytes(), 0):016x}"


def attributes_of(path):
    """{(owner, name): value} for every attribute in the file."""
    with h5py.File(path) as file:
        owners = ["/"]
        file.visit(owners.append)
        return {(o, name): value for o in owners for name, value in file[o].attrs.items()}


def python_types(value):
    elements = [type(element) for element in value] if isinstance(value, np.ndarray) else None
    return type(value), getattr(value, "dtype", None), elements


@pytest.mark.parametrize("name", ["finished.h5", "inner.h5", "solved.h5", "gemm.mat"])
def test_attributes_read_as_they_did_in_format_1(name):
    shutil.copytree(ROOT / "tests/fixtures/format-1", ".", dirs_exist_ok=True)
    old = attributes_of(name)
    gsyrk(*old["gsyrk", "arguments"], "-o", f"new-{name}")
    new = attributes_of(f"new-{name}")
    new["/", "reading"] = new["/", "reading"].replace(', "conventions": 2', "")  # the one new key
    for key, value in old.items():
        assert python_types(new[key]) == python_types(value), key
        if key[1] not in ("format_version", "gsyrk_version", "directory"):
            assert np.array_equal(new[key], value), key


def test_a_command_line_that_needs_several_heap_collections():
    job = jobs.plain()
    source = "/" * 70_000 + "source"
    job.run("--source", source)
    data = Path("out.h5").read_bytes()
    assert data.count(b"GCOL") > 1
    assert source in attributes_of("out.h5")["gsyrk", "arguments"]
    gsyrk("verify", "out.h5")
    with h5py.File("out.h5") as file:
        results = file["gram"].id.get_offset()
    Path("out.h5").write_bytes(data[:results])
    assert gsyrk("status", "out.h5", "--json", code=75).report["batches"] == 300
