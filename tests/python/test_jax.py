"""gsyrk.jax gives the plain functions' bits, eagerly and under JAX's transformations."""

import functools
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import differentiable
import gsyrk
import kinds
import numpy as np
import pytest
from jax_devices import devices, jax, listed, on_both, on_devices, split
from kinds import GRAM, INDICES, SOURCE, WEIGHTS, A, B, C, outer

ours = pytest.importorskip("gsyrk.jax")
jnp, P = jax.numpy, jax.sharding.PartitionSpec

FLAT, OFFSETS = INDICES.ravel(), np.arange(0, 64, 9, "i4")
BAD = np.where(np.arange(63).reshape(7, 9) == 22, 20, INDICES)


@pytest.fixture
def device(request):
    """The last one, so that with several it is not the default."""
    return devices(request.param)[-1]


def narrowed(arguments):
    narrow = {"float64": "f4", "int64": "i4"}
    return {
        name: value.astype(narrow[value.dtype.name])
        if isinstance(value, np.ndarray) and value.dtype.name in narrow
        else value
        for name, value in arguments.items()
    }


def plain(name, arguments, device):
    kind = kinds.named("numpy" if device.platform == "cpu" else "torch-cuda")
    results = listed(getattr(gsyrk, name)(**kind.put_all(arguments)))
    return [None if result is None else kind.get(result) for result in results]


def assert_same(results, expected, device):
    for got, values in zip(listed(results), expected, strict=True):
        if values is None:
            assert got is None
            continue
        assert got.devices() == {device}
        assert (got.shape, got.dtype) == (values.shape, jax.dtypes.canonicalize_dtype(values.dtype))
        assert jax.device_get(got).tobytes() == values.astype(got.dtype).tobytes()


def assert_as_plain(name, arguments, device):
    expected, (arrays, options) = plain(name, arguments, device), split(arguments, device)
    if options.get("form") == "inner" and "offsets" in arrays:
        options["offsets"] = arrays.pop("offsets")
    function = functools.partial(getattr(ours, name), **options)
    with jax.transfer_guard("disallow"):
        eager = function(**arrays)
    assert_same(eager, expected, device)
    assert_same(jax.jit(function)(**arrays), expected, device)


@on_devices(("at", "case"), [*enumerate(differentiable.CASES)], 5)
def test_lists_give_the_plain_bits(device, at, case):
    name, options = differentiable.CASES[case]
    arguments, x64 = differentiable.problem(differentiable.LISTS[at % 4], options), at % 3 == 1
    with jax.enable_x64(x64):
        assert_as_plain(name, arguments if x64 else narrowed(arguments), device)


@on_devices(("at", "case"), [*enumerate(differentiable.PRODUCTS)], 4)
def test_products_give_the_plain_bits(device, at, case):
    arguments = differentiable.product(case, ["row", "column"][at % 2], at > 3, at < 2, at % 2)
    assert_as_plain("gemm", narrowed(arguments), device)


LISTS = {"source": SOURCE, "indices": INDICES}
CONVERTED = [
    ("gram", {"source": SOURCE.astype("u1"), "indices": INDICES.astype("i2"), "out_type": "f16"}),
    ("gram", {**LISTS, "indices": INDICES.astype("u4"), "weights": WEIGHTS > 1, "also": "count"}),
    ("gram", {**LISTS, "indices": FLAT, "offsets": OFFSETS, "form": "inner", "dim": 4}),
    ("gram", {**LISTS, "indices": INDICES[:0], "rhs": 1}),
    ("gram", {**LISTS, "indices": INDICES[:, :0], "weights": WEIGHTS[:, :0], "ridge": 2}),
    ("gram", {**LISTS, "source": SOURCE * np.float32(1e-21), "threads": 2}),  # G is subnormal
    ("gemm", {"a": A[:, None].astype("f2"), "b": B, "c": C, "beta": 1, "out_type": jnp.float16}),
    ("gemm", {"a": A[..., :0], "b": B[:, :0], "c": C, "beta": 2}),
]


@on_devices(("name", "arguments"), CONVERTED, 2)
def test_other_types_and_empty_arrays(device, name, arguments):
    assert_as_plain(name, arguments, device)


def test_bf16_and_integers():
    device = devices("cpu")[-1]
    source, indices, a, b = jax.device_put((SOURCE.astype(jnp.bfloat16), INDICES, A, B), device)
    gram = ours.gram(source, indices, out_type=jnp.bfloat16)
    assert_same(gram, [GRAM.astype(jnp.bfloat16)], device)
    with pytest.raises(TypeError, match="the result is needed as int64, so jax_enable_x64"):
        ours.gemm(a.astype(int), b.astype(int))
    with jax.enable_x64(True):
        product = ours.gemm(a.astype(int) << 28, b.astype(int))
        assert_same(product, [(A @ B).astype("i8") << 28], device)
        with pytest.raises(ValueError, match="a holds 4294967296, which is not an i32"):
            ours.gemm(a.astype(int) * 0 + 2**32, b.astype(int))


@on_both
def test_arrays_on_the_host_join_the_others(device):
    source, expected = jax.device_put(SOURCE, device), [GRAM.astype("f4")]
    matrix = pytest.importorskip("scipy.sparse").csr_matrix((FLAT, FLAT, OFFSETS), (7, 20))
    for indices in INDICES.tolist(), INDICES.astype(">f8"), matrix:
        assert_same(ours.gram(source, indices), expected, device)
        assert_same(
            jax.jit(functools.partial(ours.gram, indices=indices))(source), expected, device
        )


@on_both
def test_jit_makes_one_custom_call_and_no_transfer(device):
    @jax.jit
    def function(source, indices, offsets):
        return ours.solve(source, indices, offsets, rhs=1, ridge=1, dim=4, check=False)

    arrays = jax.device_put((SOURCE, FLAT, OFFSETS), device)
    text = function.lower(*arrays).compile().as_text()
    assert text.count("custom_call_target=") == text.count('custom_call_target="gsyrk_') == 1
    assert "callback" not in text
    assert " slice(" not in text  # dim makes no copy of the source
    with jax.transfer_guard("disallow"):
        results = jax.block_until_ready(function(*arrays))
    options = {"rhs": 1, "ridge": 1, "dim": 4}
    assert_same(results, plain("solve", LISTS | options, device), device)


@on_both
def test_a_call_is_ordered_with_the_work_around_it(device):
    @jax.jit
    def function(source, indices, ones):
        slow = jax.lax.fori_loop(0, 100, lambda _, x: jnp.abs(jnp.roll(x, 1)), ones)
        return 2 * ours.gram(source + slow[0], indices, check=False)

    ones = np.ones(8 if device.platform == "cpu" else 1 << 24, "f4")
    got = function(*jax.device_put((SOURCE, INDICES, ones), device))
    np.testing.assert_array_equal(got, 2 * outer(SOURCE + 1))


@on_both
def test_vmap_and_scan(device):
    sources, indices = jax.device_put((np.stack([SOURCE, SOURCE + 1]), INDICES), device)
    expected = np.stack([GRAM, outer(SOURCE + 1)])
    np.testing.assert_array_equal(jax.vmap(ours.gram, (0, None))(sources, indices), expected)
    _, scanned = jax.lax.scan(lambda _, source: (0, ours.gram(source, indices)), 0, sources)
    np.testing.assert_array_equal(scanned, expected)

    def counted(offsets):
        return ours.gram(sources[0], indices.ravel(), offsets, also="count")[1]

    offsets = np.array([[0, 3, 63], [0, 63, 63]])
    np.testing.assert_array_equal(jax.jit(jax.vmap(counted))(offsets), np.diff(offsets))


@on_devices(["axis_type"], [["Auto"], ["Explicit"]], 2)
def test_sharded_arrays(device, axis_type):
    some = devices(device.platform)[:2]
    mesh = jax.make_mesh((len(some),), ("x",), (jax.sharding.AxisType[axis_type],), devices=some)
    source = jax.device_put(SOURCE, jax.NamedSharding(mesh, P()))
    indices = jax.device_put(INDICES[:6], jax.NamedSharding(mesh, P("x")))
    divided = jax.shard_map(ours.gram, mesh=mesh, in_specs=(P(), P("x")), out_specs=P("x"))
    with jax.set_mesh(mesh):
        for function in ours.gram, jax.jit(ours.gram), jax.jit(divided):
            np.testing.assert_array_equal(function(source, indices), GRAM[:6])
        with pytest.raises(NotImplementedError, match=r"needs jax\.jit around shard_map"):
            divided(source, indices)
        assert "all-gather" not in jax.jit(divided).lower(source, indices).compile().as_text()


@on_both
def test_threads_call_at_once(device):
    def work(shift):
        source, indices = jax.device_put((SOURCE + shift, INDICES), device)
        return all(np.array_equal(ours.gram(source, indices), outer(source)) for _ in range(20))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, range(4)))


FAULTS = [
    (IndexError, "indices: batch 2, position 4: 20 is .* has 20 vectors", {"indices": BAD}),
    (IndexError, r"batch \[2, 1\], position 1: 20 is", {"indices": BAD.reshape(7, 3, 3)}),
    (IndexError, "offsets begin at 9", {"indices": FLAT, "offsets": OFFSETS[1:]}),
    (IndexError, "batch 0 runs from 0 to -9", {"indices": FLAT, "offsets": -OFFSETS[:2]}),
    (ValueError, r"base is not symmetric: \[1, 0\] is 1,", {"base": np.tri(6, dtype="f4")}),
    (ValueError, r"ridge is 1e\+39", {"ridge": 1e39}),
]


@on_devices(("error", "text", "changes"), FAULTS, 2)
def test_bad_values_are_errors_under_jit_too(device, error, text, changes):
    arrays, options = split(LISTS | changes, device)
    with pytest.raises(error, match=text):
        ours.gram(**arrays, **options)
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=text):
        jax.jit(functools.partial(ours.gram, **options))(**arrays).block_until_ready()
    np.testing.assert_array_equal(ours.gram(arrays["source"], INDICES), GRAM)


@on_both
def test_unchecked_faults_show_in_the_result_and_in_no_later_call(device):
    source = jax.device_put(SOURCE, device)
    expected = np.where(np.arange(7)[:, None, None] == 2, np.nan, GRAM)
    np.testing.assert_array_equal(ours.gram(source, BAD, check=False), expected)
    np.testing.assert_array_equal(ours.gram(source, INDICES), GRAM)


COUNTED = [
    ("solve", {**LISTS, "indices": INDICES[:, :2], "rhs": 1}, "7 systems are not positive"),
    ("eigh", {**LISTS, "indices": INDICES[:, :2], "power": -1}, "7 matrices are not positive"),
    ("gemm", {"a": A * 0 + 200, "b": B * 0 + 200, "out_type": "f16"}, "30 values overflowed"),
    ("gram", {**LISTS, "indices": FLAT, "offsets": OFFSETS[:-1]}, "offsets end at 54"),
]


@on_devices(("name", "arguments", "text"), COUNTED, 3)
def test_an_eager_call_warns_at_the_callers_line(device, name, arguments, text):
    arrays, options = split(arguments, device)
    with pytest.warns(RuntimeWarning, match=text) as caught:
        getattr(ours, name)(**arrays, **options)
    assert [warning.filename for warning in caught] == [__file__]


REFUSALS = [
    (TypeError, "out must be left out", {"out": GRAM}),
    (TypeError, "unexpected keyword argument 'power'", {"power": 1}),
    (TypeError, "source must be an array of real numbers", {"source": SOURCE + 0j}),
    (TypeError, "check is 'no'", {"check": "no"}),
    (ValueError, r"weights has shape \[9, 7\].*\[7, 9\]", {"weights": WEIGHTS.T}),
    (ValueError, "indices: .* give offsets", {"indices": [[1, 2], [3]]}),
    (ValueError, "indices holds 2.5,", {"indices": [[2.5]]}),
    (ValueError, "indices holds 4294967297, .* jax_enable_x64", {"indices": [[2**32 + 1]]}),
    (TypeError, "the result is needed as float64, so jax_enable_x64", {"out_type": "f64"}),
    (TypeError, "source is needed as float64", {"source": INDICES}),
    (ValueError, "cublas kernel needs the cuda device", {"kernel": "cublas"}),
]


@pytest.mark.parametrize(("error", "text", "changes"), REFUSALS)
def test_refusals(error, text, changes):
    with jax.default_device(devices("cpu")[0]), pytest.raises(error, match=text):
        ours.gram(**LISTS | changes)


UNTRACEABLE = [
    ("offsets", OFFSETS, {"indices": FLAT, "form": "inner"}, "offsets cannot be traced: .* pad to"),
    ("indices", 1.0 * INDICES, {}, "indices cannot be traced: .* convert them"),
    ("ridge_trace", 0.5, {}, "ridge_trace is a JAX array, but it must be static"),
]


@pytest.mark.parametrize(("name", "value", "changes", "text"), UNTRACEABLE)
def test_what_cannot_be_traced_is_named(name, value, changes, text):
    with pytest.raises((TypeError, ValueError), match=text):
        jax.eval_shape(lambda traced: ours.gram(**LISTS | changes | {name: traced}), value)


def test_other_objects_of_jax_are_refused():
    sparse = pytest.importorskip("jax.experimental.sparse")
    with pytest.raises(TypeError, match=r"indices is sparse; .*\.indptr"):
        ours.gram(SOURCE, sparse.BCSR((FLAT, FLAT, OFFSETS), shape=(7, 20)))
    with pytest.raises(TypeError, match="source must be an array of real numbers, not of complex"):
        ours.gram(jax.device_put(SOURCE + 0j), INDICES)


def test_the_plain_functions_stay_as_they_are():
    assert type(gsyrk.gram(jnp.asarray(SOURCE), jnp.asarray(INDICES))) is np.ndarray


def test_the_declarations_of_the_ffi_are_jaxlibs():
    here = Path(__file__).parent
    folders = "-I", jax.ffi.include_dir(), "-I", here.parents[1] / "bindings/python"
    subprocess.run(["c++", "-fsyntax-only", "-xc++", *folders, here / "xla_abi.c"], check=True)
