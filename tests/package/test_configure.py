"""Other ways to configure the project: what it finds, what it refuses, and what it does without."""

from pathlib import Path

import pytest
from tree import NEIGHBOURS, ROOT, cached, install_and_move, run

PARENT = """
cmake_minimum_required(VERSION 3.22)
project(parent LANGUAGES C)
add_subdirectory("{root}" gsyrk)
add_executable(neighbours "{root}/examples/c/neighbours.c")
target_link_libraries(neighbours PRIVATE gsyrk::gsyrk)
"""


def configure(source, *settings, **options):
    return run("cmake", "-S", source, "-B", "build", *(f"-D{s}" for s in settings), **options)


def test_a_serial_hdf5_is_refused_with_the_remedy():
    serial = next(Path("/usr/lib").glob("*/hdf5/serial/include"), None)
    if not serial:
        pytest.skip("there is no serial HDF5 (libhdf5-dev)")
    printed = configure(ROOT, "GSYRK_CUDA=OFF", env={"HDF5_ROOT": str(serial.parent)}, fails=True)
    message = " ".join(printed.split())
    assert f"The HDF5 in {serial} is serial" in message
    assert "libhdf5-openmpi-dev" in message and "-DGSYRK_PROGRAM=OFF" in message


@pytest.mark.skipif(cached("GSYRK_CUDA") != "ON", reason="the build has no CUDA back end")
def test_nccl_root_wins_over_the_systems_nccl():
    headers = Path("my nccl/include").resolve()
    headers.mkdir(parents=True)
    (headers / "nccl.h").touch()
    alone = "GSYRK_PROGRAM=OFF", "GSYRK_MEX=OFF", "GSYRK_PYTHON_PACKAGE=OFF", "GSYRK_CUDA=ON"
    configure(ROOT, *alone, f"NCCL_ROOT={headers.parent}")
    assert f"{headers}/../lib" in Path("build/compile_commands.json").read_text()


def test_the_library_builds_inside_another_project_and_installs_in_lib64(tmp_path):
    Path("CMakeLists.txt").write_text(PARENT.format(root=ROOT))
    without = [f"CMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("MPI", "HDF5", "PkgConfig")]
    configure(".", *without, "GSYRK_CUDA=OFF", "GSYRK_INSTALL=ON", "CMAKE_INSTALL_LIBDIR=lib64")
    assert cached("CMAKE_BUILD_TYPE", tmp_path / "build") == ""
    run("cmake", "--build", "build")
    assert run("build/neighbours") == NEIGHBOURS

    tree = install_and_move(tmp_path / "build", tmp_path)
    Path("build").rename("gone")
    assert not tree.program.exists()
    assert run(tree.build_examples(tmp_path / "examples") / "neighbours") == NEIGHBOURS
    assert run(tree.compile(tree.examples / "c/neighbours.c")) == NEIGHBOURS
