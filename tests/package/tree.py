"""The build under test, and installed trees."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GSYRK_BIN_DIR", ROOT / "build/bin")).resolve().parent

NEIGHBOURS = (
    "group 0: variances 1.00 and 1.00, height = 2.00 x +3.00 y +1.00\n"
    "group 1: variances 2.00 and 0.67, height = -1.00 x +2.00 y +8.00\n"
)


def run(*command, fails=False, env=None, **options):
    """Returns all that the command printed. Only its own run path leads it to libraries."""
    environment = {k: v for k, v in os.environ.items() if k != "LD_LIBRARY_PATH"}
    environment |= {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        **(env or {}),
    }
    done = subprocess.run(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )
    assert fails is None or bool(done.returncode) == fails, done.stdout
    return done.stdout


def cached(name, build=BUILD):
    """A setting of a configured build, or None."""
    found = re.search(rf"^{name}:\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M)
    return found and found[1]


@dataclass
class Tree:
    top: Path
    lib: Path

    @property
    def program(self):
        return self.top / "bin/gsyrk"

    @property
    def examples(self):
        return self.top / "share/gsyrk/examples"

    def build_examples(self, folder):
        # Debian's CMake does not look in lib64 by itself.
        prefix = self.lib / "cmake" if self.lib.name == "lib64" else self.top
        settings = (
            f"-DCMAKE_PREFIX_PATH={prefix}",
            "-DCMAKE_C_FLAGS=-Wall -Wextra -pedantic -Werror",
        )
        run("cmake", "-S", self.examples / "c", "-B", folder, *settings)
        assert Path(cached("gsyrk_DIR", folder)).is_relative_to(self.top)
        run("cmake", "--build", folder)
        return folder

    def pkg_config(self, *questions):
        path = {"PKG_CONFIG_PATH": str(self.lib / "pkgconfig")}
        return shlex.split(run("pkg-config", *questions, "gsyrk", env=path))

    def compile(self, *arguments):
        flags = self.pkg_config("--cflags", "--libs")
        run("cc", *arguments, *flags, f"-Wl,-rpath,{self.lib}")
        return "./a.out"


def install_and_move(build, folder):
    run("cmake", "--install", build, "--prefix", folder / "first place")
    top = (folder / "first place").rename(folder / "moved here")
    return Tree(top, top / cached("CMAKE_INSTALL_LIBDIR", build))
