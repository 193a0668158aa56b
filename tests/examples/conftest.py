"""The examples run as a user runs them: in an empty folder, with the gsyrk package at hand."""

import os
import subprocess
import sys
from pathlib import Path

import gsyrk
import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("GSYRK_BIN_DIR", ROOT / "build/bin")).resolve()
DATA = Path(os.environ["GSYRK_DATA"]).resolve() if "GSYRK_DATA" in os.environ else None
sys.path.append(str(ROOT / "examples"))


@pytest.fixture(autouse=True)
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(Path(gsyrk.__file__).parents[1]), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)


def real_file(name):
    if not (DATA and (DATA / name).exists()):
        pytest.skip(f"GSYRK_DATA names no folder with {name}")
    return DATA / name


def run_example(name, *arguments):
    command = [sys.executable, "-B", ROOT / "examples" / name, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)
