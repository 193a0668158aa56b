"""Every test runs in an empty folder of its own."""

import pytest

pytest.register_assert_rewrite("tree")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
