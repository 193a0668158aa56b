"""The manual's commands and programs do what they show, and its links lead somewhere."""

import re
import sys
from pathlib import Path

import pytest
from tree import BUILD, ROOT, run

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))

# These build everything anew, so CI has a step for each.
STEPS = {
    "scripts/quickstart": "scripts/quickstart",
    "scripts/test": "scripts/test",
    "pip install .": "scripts/check-wheel",
}


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)
    assert found
    return found


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch, own_folder):
    Path("build").symlink_to(BUILD)
    Path("examples").symlink_to(ROOT / "examples")
    monkeypatch.setenv("HOME", str(tmp_path))


def test_the_commands_run():
    for line in "".join(blocks(README, "sh")).splitlines():
        command = line.partition("#")[0].strip()
        if command in STEPS:
            assert STEPS[command] in (ROOT / ".ci/run").read_text()
        else:
            run("bash", "-c", command)
    assert run(".local/bin/gsyrk", "--version").startswith("gsyrk ")


def without_the_machine(printed):
    printed = re.sub(r"(device:|bound by) .*", r"\1", printed)
    return re.sub(r"in [\d.]+ s \(.*?\)|broadcast: \w+", "", printed).splitlines()


def test_the_session_is_what_the_program_prints():
    for session in blocks(README, "console"):
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.M):
            assert without_the_machine(run("bash", "-c", command)) == without_the_machine(shown)


@pytest.mark.skipif(not (BUILD / "python").is_dir(), reason="the build has no Python package")
def test_the_python_session():
    Path("session.txt").write_text("\n".join(blocks(README, "python")))
    path = {"PYTHONPATH": str(BUILD / "python")}
    assert "\nok\n" in run(sys.executable, "-B", "-m", "doctest", "-v", "session.txt", env=path)


def test_the_library_pages_program():
    Path("app.c").write_text(blocks(ROOT / "docs/library.md", "c")[0])
    strictly = "-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror"
    run("cc", *strictly, "app.c", f"-I{ROOT}/include", "-Lbuild/lib", "-lgsyrk")
    assert run("./a.out", env={"LD_LIBRARY_PATH": "build/lib"}) == "13\n"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_to_files_and_headings():
    for page in README, *PAGES:
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            installed = {README, ROOT / "LICENSE", *(ROOT / "docs").iterdir()}
            assert target.resolve() in installed, f"{page.name} links to {path}, not installed"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/(.*?)\)", README.read_text().partition("## Manual")[2]))
    assert listed == {page.name for page in PAGES}
