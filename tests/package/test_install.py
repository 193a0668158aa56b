"""What cmake --install and CPack deliver works elsewhere, with nothing from the build."""

import re
import shutil
from pathlib import Path

import pytest
from tree import BUILD, NEIGHBOURS, ROOT, Tree, cached, install_and_move, run

PLUGIN = "libgsyrk_cuda.so"
HEADER = (ROOT / "include/gsyrk.h").read_text()
VERSION = ".".join(re.findall(r"#define GSYRK_VERSION_\w+ (\d+)", HEADER))
WITH_CUDA = (BUILD / "lib" / PLUGIN).exists()


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    moved = install_and_move(BUILD, tmp_path_factory.mktemp("tree"))
    if not WITH_CUDA:  # the search for it is the same
        shutil.copy(BUILD / "lib/testing" / PLUGIN, moved.lib)
    return moved


@pytest.fixture(scope="module")
def examples(tree, tmp_path_factory):
    return tree.build_examples(tmp_path_factory.mktemp("examples"))


def check_job(tree):
    run("mpirun", "-n", "2", tree.program, "gram", tree.examples / "digits.h5", "-o", "out.h5")
    run(tree.program, "verify", "out.h5", "--sample", "10")


def plugins_loaded_by(*command):
    log = run(*command, fails=None, env={"LD_DEBUG": "libs"})
    return {Path(path).resolve() for path in re.findall(rf"calling init: (.*{PLUGIN})", log)}


def dynamic(binary, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "--dynamic", binary))


def exported(library):
    return set(run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split())


def test_the_program_runs_a_job(tree):
    check_job(tree)


def test_the_versions_agree(tree):
    assert run(tree.program, "--version") == f"gsyrk {VERSION}\n"
    assert tree.pkg_config("--modversion") == [VERSION]
    assert (tree.lib / "libgsyrk.so").resolve().name == f"libgsyrk.so.{VERSION}"
    assert dynamic(tree.lib / "libgsyrk.so", "SONAME") == ["libgsyrk.so.0"]


def test_only_the_headers_functions_are_exported(tree):
    declared = set(re.findall(r"^GSYRK_API .*?(gsyrk_\w+)\(", HEADER, re.M))
    assert "gsyrk_gram" in declared
    assert exported(tree.lib / "libgsyrk.so") == declared
    if WITH_CUDA:
        assert exported(tree.lib / PLUGIN) == {"gsyrk_cuda_backend"}


def test_the_libraries_need_no_mpi_hdf5_or_cuda(tree):
    for library in "libgsyrk.so", PLUGIN:
        needed = dynamic(tree.lib / library, "NEEDED")
        assert "libc.so.6" in needed
        assert not [name for name in needed if re.match(r"lib(mpi|hdf5|cu|nccl)", name)]


def test_nothing_leads_back_to_the_build_or_to_the_current_folder(tree):
    assert dynamic(tree.lib / "libgsyrk.so", "R(?:UN)?PATH") == ["$ORIGIN"]
    for binary in tree.program, BUILD / "bin/gsyrk", *tree.lib.rglob("*.mex"):
        for path in dynamic(binary, "R(?:UN)?PATH"):
            assert all(folder.startswith(("$ORIGIN", "/")) for folder in path.split(":"))
            assert str(BUILD / "lib") not in path
    for text in *tree.lib.glob("cmake/gsyrk/*"), tree.lib / "pkgconfig/gsyrk.pc":
        assert not re.search(f"{re.escape(str(ROOT))}/|first place|/usr/local", text.read_text())


def test_the_program_finds_the_plugin(tree):
    assert plugins_loaded_by(tree.program, "devices") == {tree.lib / PLUGIN}


def test_a_users_program_finds_the_plugin(tree):
    caller = tree.compile("-D_GNU_SOURCE", ROOT / "tests/compatibility/0.1/caller.c")
    assert plugins_loaded_by(caller) == {tree.lib / PLUGIN}


def test_the_example_builds_with_cmake(examples):
    assert run(examples / "neighbours") == NEIGHBOURS


def test_the_example_builds_with_pkg_config(tree):
    assert run(tree.compile(tree.examples / "c/neighbours.c")) == NEIGHBOURS


@pytest.mark.skipif(not WITH_CUDA, reason="the build has no CUDA back end")
def test_the_gpu_example(examples):
    printed = run(examples / "on_gpu", fails=None)
    if printed == "gsyrk: no NVIDIA driver is loaded\n":
        pytest.skip("it builds and starts, but there is no GPU")
    assert printed == "[57 66; 129 150]\n[21 24; 15 18]\n"


@pytest.mark.skipif(not list(BUILD.glob("matlab/*.mex")), reason="the build has no MEX functions")
def test_octave_finds_the_mex_functions(tree):
    script = "disp(gsyrk_gemm([1 2], [3; 4]))"
    folder = tree.lib / "gsyrk/matlab"
    assert run("octave-cli", "--norc", "--no-history", "-p", folder, "--eval", script) == "11\n"


def test_scripts_manual_and_licence_are_there(tree):
    for source, folder in ("jobs", "share/gsyrk/jobs"), ("docs", "share/doc/gsyrk/docs"):
        installed = {path.name for path in (tree.top / folder).iterdir()}
        assert installed == {path.name for path in (ROOT / source).iterdir()}
    assert "Apache License" in (tree.top / "share/doc/gsyrk/LICENSE").read_text()


def options_by_command(tree):
    commands = re.findall(r"^  gsyrk ([a-z]+) ", run(tree.program, "--help"), re.M)
    assert {"gram", "status"} < set(commands)
    option = re.compile(r"^  (?:-., )?(--[a-z-]+)", re.M)
    return {name: option.findall(run(tree.program, name, "--help")) for name in commands}


def test_the_man_page_has_every_option_with_its_commands(tree):
    path = tree.top / "share/man/man1/gsyrk.1"
    assert run("groff", "-man", "-ww", "-z", path) == ""
    page = run("groff", "-man", "-Tascii", "-P-cbou", "-rLL=200n", path)
    entries = re.findall(r"^ {7}(?:-., )?(--[a-z-]+)(?: \S+)?\s+\((.*?)\)", page, re.M)
    listed = {(command, option) for option, commands in entries for command in commands.split(", ")}
    assert listed == {(c, o) for c, options in options_by_command(tree).items() for o in options}


def complete(tree, *words):
    """What Bash offers for the last of the words after gsyrk."""
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        read -r _ _ _ _ function _ < <(complete -p gsyrk)
        "$function" "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    completion = tree.top / "share/bash-completion/completions/gsyrk"
    return run("bash", "-c", script, completion, tree.program, *words).split()


def test_completion_knows_every_command_and_option(tree):
    known = options_by_command(tree)
    assert complete(tree, "") == [*known, "--help", "--version"]
    for command, options in known.items():
        assert complete(tree, command, "--") == options


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("ge", ["gemm"]),
        ("gram in.h5 --ri", ["--ridge", "--ridge-trace"]),
        ("gram --out-type f", ["f16", "f32", "f64"]),
        ("gram --form = i", ["inner"]),
        ("solve --center ", ["0", "mean"]),
        ("eigh --vectors ", ["all", "none", "smallest:1", "largest:1"]),
        ("solve --also count,l", ["count,logdet"]),
        ("gram --packed --fo", ["--form", "--force"]),
        ("gram --ridge -", []),
        ("gram --packed ", []),
        ("gram -o ", []),
        ("mistake --", []),
    ],
)
def test_completion_offers_words_and_leaves_files_to_bash(tree, line, offers):
    assert complete(tree, *line.split(" ")) == offers


def pack(generator, pattern):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", Path.cwd())
    (package,) = Path.cwd().glob(pattern)
    return package


def test_the_archive_works_where_it_is_unpacked():
    archive = pack("TGZ", f"gsyrk-{VERSION}-linux-*.tar.gz")
    run("tar", "xf", archive)
    top = Path.cwd() / archive.name.removesuffix(".tar.gz")
    check_job(Tree(top, top / cached("CMAKE_INSTALL_LIBDIR")))


def test_the_deb_names_what_it_needs():
    hdf5 = re.search(r"libhdf5\S* => (\S+)", run("ldd", BUILD / "bin/gsyrk"))[1]
    if not shutil.which("dpkg-shlibdeps") or not hdf5.startswith(("/lib/", "/usr/lib/")):
        pytest.skip("HDF5 is not a Debian package")
    deb = pack("DEB", f"gsyrk_{VERSION}_*.deb")
    needs = run("dpkg-deb", "--field", deb, "Depends")
    for name in "libhdf5-", "openmpi-bin|mpich", "libgomp", "libjansson", "libxxhash", "libdeflate":
        assert re.search(name, needs)
    assert not re.search("cuda|nvidia|nccl|octave", needs)
    run("dpkg-deb", "--extract", deb, "root")
    top = Path.cwd() / "root/usr"
    tree = Tree(top, top / cached("CMAKE_INSTALL_LIBDIR"))
    assert run(tree.compile(tree.examples / "c/neighbours.c")) == NEIGHBOURS
    assert run(tree.program, "--version") == f"gsyrk {VERSION}\n"
