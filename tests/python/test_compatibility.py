"""What the releases promise to Python programs. tests/compatibility has each one's signatures."""

import inspect
import pkgutil
import subprocess
import sys
from pathlib import Path

import gsyrk
import numpy as np
import pytest

TESTS = Path(__file__).parents[1]
RELEASED = {
    f"{path.parent.name} {line.partition('(')[0]}": line
    for path in sorted(TESTS.glob("compatibility/*/python.txt"))
    for line in path.read_text().splitlines()[1:]
}
FRAMEWORKS = "torch", "jax"

SOURCE, LISTS = np.array([[2, 0], [0, 1]], "f4"), np.array([[0, 1]], "i4")
# For each function: its arguments, the keywords that it needs, and its first result.
CALLS = {
    "gram": ((SOURCE, LISTS), {}, [[[4, 0], [0, 1]]]),
    "solve": ((SOURCE, LISTS), {"rhs": 2}, [[1, 2]]),
    "eigh": ((SOURCE, LISTS), {}, [[1, 4]]),
    "gemm": ((SOURCE, SOURCE), {}, [[[4, 0], [0, 1]]]),
}

# Exported programs pass an operator's tensors by position.
PROBLEM = "source indices offsets weights center base ridge ridge_trace rhs"
OPERATORS = {
    "gram": PROBLEM,
    "solve": f"{PROBLEM} response prior",
    "eigh": f"{PROBLEM} response prior power apply",
    "gemm": "a b c a_indices b_indices alpha beta",
}


def parameters(line):
    return inspect.signature(eval(f"lambda {line.partition('(')[2][:-1]}: None")).parameters


@pytest.mark.parametrize("line", RELEASED.values(), ids=RELEASED)
def test_a_released_call_binds_as_it_did(line):
    name, is_function, _ = line.partition("(")
    for framework in FRAMEWORKS:
        if name.startswith(f"gsyrk.{framework}."):
            pytest.importorskip(framework)
    found = pkgutil.resolve_name(name)
    if not is_function:
        assert not callable(found)
        return
    then, now = parameters(line), inspect.signature(found).parameters
    by_position = [key for key, old in then.items() if old.kind == old.POSITIONAL_OR_KEYWORD]
    assert list(now)[: len(by_position)] == by_position
    for key, old in then.items():
        if old.kind == old.VAR_KEYWORD:  # they may come to be spelled out; the next test has them
            continue
        assert now[key].kind in (old.kind, old.POSITIONAL_OR_KEYWORD), key
        assert old.default in (old.empty, now[key].default), key
    for key in now.keys() - then.keys():
        assert now[key].default is not now[key].empty, key


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_frameworks_take_the_released_keywords(framework, name):
    library = pytest.importorskip(framework)
    convert = library.tensor if framework == "torch" else library.numpy.asarray
    arguments, needed, wanted = CALLS[name]
    released = list(parameters(RELEASED[f"0.2 gsyrk.{name}"]).values())[2:]
    keywords = {it.name: it.default for it in released if (framework, it.name) != ("jax", "out")}
    function = pkgutil.resolve_name(f"gsyrk.{framework}.{name}")
    results = function(*map(convert, arguments), **keywords | needed)
    first = results[0] if isinstance(results, tuple) else results
    np.testing.assert_allclose(first.tolist(), wanted, atol=1e-5)


@pytest.mark.parametrize("name", OPERATORS)
def test_the_operators_keep_their_arguments(name):
    torch = pytest.importorskip("torch")
    pkgutil.resolve_name("gsyrk.torch")
    tensors = OPERATORS[name].split()
    taken = [argument.name for argument in getattr(torch.ops.gsyrk, name).default._schema.arguments]
    assert taken[: len(tensors)] == tensors and "options" in taken


@pytest.mark.parametrize("name", ["saved.h5", "model.h5", "stopped-explicit.h5.partial"])
def test_released_models_are_loaded(name):
    h5py = pytest.importorskip("h5py")
    path = TESTS / "fixtures/release-0.2" / name
    model = gsyrk.ALS.load(path)
    with h5py.File(path) as file:
        assert np.array_equal(model.users, file["users"])
        assert np.array_equal(model.items, file["items"])
        assert model.epoch == file.attrs["epoch"]
        assert list(model.history["loss"]) == list(file["loss"])
    assert {"dim", "loss", "ridge", "solver", "seed"} <= model.options.keys()


def test_the_importer_keeps_its_options_exit_codes_and_file():
    pytest.importorskip("pyarrow")
    h5py = pytest.importorskip("h5py")
    release = TESTS / "fixtures/release-0.2"
    options = "--user 0 --item item --rating 2 --repeats sum --header yes --separator , "
    options += "--encoding utf-8 --decimal . --no-quotes --quiet --output out.h5"
    command = [sys.executable, "-m", "gsyrk._importer", release / "log.csv", *options.split()]
    for more, code in ([], 0), ([], 2), (["--force", "-o", "out.h5"], 0):
        assert subprocess.run([*command, *more], check=False).returncode == code
    with h5py.File("out.h5") as ours, h5py.File(release / "ratings.h5") as theirs:
        for name in "ratings/indptr", "ratings/indices", "ratings/data", "user_ids", "item_ids":
            assert ours[name].dtype == theirs[name].dtype
            assert np.array_equal(ours[name], theirs[name])
        for name, value in theirs["ratings"].attrs.items():
            assert np.array_equal(ours["ratings"].attrs[name], value)
