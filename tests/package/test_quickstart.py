"""What scripts/quickstart decides, with stand-ins for the tools that it runs."""

import os
import shutil
from pathlib import Path

import pytest
from tree import ROOT, run

# Each logs its command. The cache keeps every setting, and the program finds a GPU if told to.
STAND_INS = {
    "bin/cmake": """echo "cmake $*" >>log
        for word; do [[ $word != -D* ]] || echo "${word#-D}" | sed s/=/:STRING=/; done \
          >>build/CMakeCache.txt""",
    "bin/mpirun": 'echo "mpirun $*" >>log',
    "bin/nvcc": "printf 'sm_%s\\n' 75 80 86 89 90 100",
    "bin/nvidia-smi": 'echo "$SMI_PRINTS"; [[ $SMI_PRINTS != NVIDIA* ]]',
    "bin/dpkg-query": "printf installed",
    "build/bin/gsyrk": "[[ $1 != devices || -n $GPU_WORKS ]]",
}
NO_DRIVER = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."
FIRST_RESULT = ["-DGSYRK_CUDA=OFF", "build gsyrk_program", "run cpu"]


@pytest.fixture(autouse=True)
def checkout(own_folder):
    shutil.copytree(ROOT / "scripts", "scripts")
    for name, body in STAND_INS.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"#!/bin/bash\n{body}\n")
        Path(name).chmod(0o755)


def step(command):
    words = command.split()
    if words[0] == "mpirun":
        return f"run {words[-1]}"
    if "--build" in words:
        return f"build {words[words.index('--target') + 1] if '--target' in words else 'all'}"
    return " ".join(word for word in words if word.startswith("-D"))


def quickstart(*options, smi=NO_DRIVER, fails=False, **env):
    """Returns the steps that it took, and what it printed."""
    Path("log").write_text("")
    env = {"GSYRK_BUILD_DIR": "build", "CUDACXX": "nvcc", "SMI_PRINTS": smi, **env}
    env["PATH"] = f"{Path('bin').resolve()}:{os.environ['PATH']}"
    printed = run("scripts/quickstart", *options, env=env, fails=fails)
    return list(filter(None, map(step, Path("log").read_text().splitlines()))), printed


def with_cuda(cards=None):
    return ["-DGSYRK_CUDA=ON" + f" -DCMAKE_CUDA_ARCHITECTURES={cards}" * bool(cards), "build all"]


@pytest.mark.parametrize("smi", [NO_DRIVER, "7.5", "[N/A]", ""])
def test_without_a_usable_gpu_the_back_end_is_built_after_the_result(smi):
    steps, printed = quickstart(smi=smi)
    assert steps == FIRST_RESULT + with_cuda()
    assert "for other machines (Ampere and later)" in printed


@pytest.mark.parametrize(
    ("smi", "cards", "said"),
    [
        ("9.0\n9.0", "90-real", "GPU alone (sm_90)"),
        ("10.0\n6.1\n8.6", "86-real;100-real", "GPU alone (sm_86 and sm_100)"),
        ("12.0", "80-real;90", "does not know sm_120"),
    ],
)
def test_with_a_gpu_its_result_follows_that_of_the_cpu(smi, cards, said):
    steps, printed = quickstart(smi=smi)
    assert steps == [*FIRST_RESULT, *with_cuda(cards), "run cuda"]
    assert said in printed


def test_cards_may_be_another_machines():
    steps, _ = quickstart("--cards", "80;90", smi="8.9")
    assert steps == [*FIRST_RESULT, *with_cuda("80;90"), "run auto"]


def test_without_a_toolkit_it_says_how_to_use_the_gpu():
    steps, printed = quickstart(smi="9.0", CUDACXX="none")
    assert steps == [*FIRST_RESULT, "build all"]
    assert "install the CUDA toolkit" in printed


def test_cpu_only_is_for_one_run():
    plugin = Path("build/lib/libgsyrk_cuda.so")
    plugin.parent.mkdir()
    plugin.touch()
    assert quickstart("--cpu-only", smi="9.0")[0] == [*FIRST_RESULT, "build all"]
    assert not plugin.exists()
    assert quickstart(smi="9.0")[0] == [*FIRST_RESULT[1:], *with_cuda("90-real"), "run cuda"]
    assert quickstart("--cpu-only", smi="9.0")[0] == [*FIRST_RESULT, "build all"]


def test_a_second_run_changes_the_cards_only_if_they_do_not_serve():
    quickstart(smi="8.0")
    again = FIRST_RESULT[1:]
    steps, printed = quickstart()
    assert (steps, "for other machines (80-real)" in printed) == (again + with_cuda(), True)
    assert quickstart(smi="8.6", GPU_WORKS="1")[0] == [*again, *with_cuda(), "run cuda"]
    assert quickstart(smi="9.0")[0] == [*again, *with_cuda("90-real"), "run cuda"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--cpu", "unknown option '--cpu'"),
        ("--cards", "--cards needs a value"),
        ("--cards --cpu-only", "--cards needs a value"),
        ("--cards 90 --cpu-only", "exclude each other"),
        ("--help", "--cpu-only    leave out"),
    ],
)
def test_help_and_mistakes_do_nothing_else(options, said):
    steps, printed = quickstart(*options.split(), fails=options != "--help")
    assert (steps, said in printed) == ([], True)
