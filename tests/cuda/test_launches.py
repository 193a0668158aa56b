"""The real CUDA back end on cards that a stand-in runtime describes. See stand_in/stand_in.h."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest

TESTING = Path(os.environ["GSYRK_BIN_DIR"]).parent / "lib/testing"
CALLS = 30_000

# Compute capability, KiB of shared memory for a thread block, and multiprocessors.
CARDS = {
    "a100": "80 163 108",
    "a10": "86 99 72",
    "h100": "90 227 132",
    "b200": "100 227 148",
    "rtx-pro-6000": "120 99 188",
}


@functools.cache
def plan(card: str, plan_as: str = "", calls: int = CALLS) -> subprocess.CompletedProcess[str]:
    env = {**os.environ, "STAND_IN_CARD": card, "GSYRK_CUDA_PLAN_AS": plan_as}
    command = [TESTING / "gsyrk-launches", str(calls)]
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("name", CARDS)
def test_every_launch_fits_the_card(name: str) -> None:
    done = plan(CARDS[name])
    assert done.returncode == 0, done.stderr


def test_the_problems_reach_every_file_of_kernels() -> None:
    printed = plan(CARDS["h100"]).stdout
    assert "unused files: 0\n" in printed, printed


def test_the_kernels_own_limits_are_known() -> None:
    """Fails if a new toolkit stores them differently, which would leave them unchecked."""
    found = re.findall(r"(\d+) threads, (\d+) registers, (\d+) static", plan(CARDS["h100"]).stdout)
    threads, registers, static = zip(*(map(int, limits) for limits in found), strict=True)
    assert 32 <= min(threads) < 1024 and 32 <= max(registers) < 255 and 0 < max(static) <= 48 << 10


@pytest.mark.parametrize("name", ["a100", "a10"])
def test_an_h100_can_plan_as_a_smaller_card(name: str) -> None:
    """What is printed includes a digest of all launches."""
    pretended = plan(CARDS["h100"], plan_as=name).stdout
    assert "digest" in pretended
    assert pretended == plan(CARDS[name]).stdout != plan(CARDS["h100"]).stdout


def test_a_launch_past_the_limit_fails() -> None:
    """No supported card has so little shared memory, so some plans do not fit it."""
    done = plan("86 72 72", calls=3000)
    assert done.returncode == 1
    assert "bytes of shared memory, and the GPU allows 73728" in done.stderr


def test_an_unknown_card_to_plan_as_is_refused() -> None:
    done = plan(CARDS["h100"], plan_as="v100")
    assert done.stderr == "status 1: GSYRK_CUDA_PLAN_AS is 'v100', and must be a100 or a10\n"


def test_a_context_is_refused_on_a_card_without_code(monkeypatch: pytest.MonkeyPatch) -> None:
    """tests/program/test_unusable_cards.py has the other causes."""
    monkeypatch.setenv("STAND_IN_LOAD", "209")  # cudaErrorNoKernelImageForDevice
    assert plan("110 227 20").stderr.startswith("status 3: this build has no code that GPU 0 can")
