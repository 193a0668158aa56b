"""The examples run as a user runs them: in an empty folder, with gsyrk on the PATH."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("GSYRK_DATA", ROOT.parent / "shared/data")).resolve()
BIN = Path(os.environ.get("GSYRK_BIN_DIR", ROOT / "build/bin")).resolve()
sys.path.append(str(ROOT / "examples"))


@pytest.fixture(autouse=True)
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)


def run_example(name, *arguments):
    command = [sys.executable, "-B", ROOT / "examples" / name, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)
