"""Every test runs in an empty folder of its own. See launch.py and reference.py for the rest."""

import pytest

pytest.register_assert_rewrite("launch", "reading", "reference", "solutions", "jobs", "products")
pytest.register_assert_rewrite("spectra", "models")

import launch  # noqa: E402


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def own_mpi_folder(tmp_path_factory):
    """Launchers that share a folder race to create and remove it, and kills leave files in it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in "TMPDIR", "OMPI_MCA_btl_vader_backing_directory":
            patch.setenv(name, str(tmp_path_factory.mktemp("mpi")))
        yield


@pytest.fixture
def data():
    """The folder of real files, written by others."""
    if not launch.DATA:
        pytest.skip("GSYRK_DATA is not set")
    return launch.DATA
