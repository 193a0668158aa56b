"""jax.grad through gsyrk.jax, against finite differences in f64 and against JAX's own operators."""

import functools

import differentiable
import numpy as np
import pytest
from jax_devices import devices, jax, listed, on_both, on_devices, split
from kinds import INDICES, SOURCE, WEIGHTS, A, B

ours = pytest.importorskip("gsyrk.jax")
check_grads = pytest.importorskip("jax.test_util").check_grads
jnp, P = jax.numpy, jax.sharding.PartitionSpec


@pytest.fixture
def device(request):
    return devices(request.param)[-1]


def assert_gradients(name, arguments, device, only=None):
    arrays, options = split(arguments, device)
    options |= {k: arrays.pop(k) for k in list(arrays) if k.endswith(("indices", "offsets"))}

    @jax.jit
    def function(reals):
        if "base" in reals:
            reals = reals | {"base": (reals["base"] + reals["base"].T) / 2}
        found = listed(getattr(ours, name)(**reals, **options))
        found = found if only is None else [found[only]]
        return [result for result in found if result is not None and result.dtype == float]

    check_grads(function, (arrays,), 1, ["rev"], eps=1e-6, atol=1e-6, rtol=1e-6)


# The formulas are PyTorch's too, whose tests have every case with every kind of list.
CASES = [
    ("gram-all", "ragged"),
    ("gram-mean", "axes"),
    ("gram-dim", "padded"),
    ("gram-inner-packed", "ragged"),
    ("solve-prior", "fixed"),
    ("solve-inverse", "padded"),
    ("solve-inner", "ragged"),
    ("eigh-largest", "fixed"),
    ("eigh-apply", "axes"),
]


@on_devices(("case", "lists"), CASES, 4)
def test_lists(device, case, lists):
    name, options = differentiable.CASES[case]
    with jax.enable_x64(True):
        assert_gradients(name, differentiable.problem(lists, options), device)


def test_a_loss_that_does_not_show_the_side_of_ragged_lists():
    device = devices("cpu")[-1]
    name, options = differentiable.CASES["solve-inner-also"]
    with jax.enable_x64(True):
        assert_gradients(name, differentiable.problem("ragged", options), device, only=2)


def test_indices_that_are_floats_and_have_leading_axes():
    arguments = differentiable.problem("axes", {})
    arguments["indices"] = arguments["indices"].astype("f4")
    with jax.enable_x64(True):
        assert_gradients("gram", arguments, devices("cpu")[-1])


@on_devices(["case"], [["both-indices"], ["broadcast"]], 2)
def test_products(device, case):
    with jax.enable_x64(True):
        assert_gradients("gemm", differentiable.product(case, trans_b=True), device)


def loss(source, indices, weights, check=True):
    return (ours.gram(source, indices, weights=weights, check=check) * np.tri(6, dtype="f4")).sum()


def gathered_loss(source, indices, weights):
    x = source.astype("f4")[indices]
    return (weights[..., None, None] * x[..., None] * x[..., None, :] * jnp.tri(6)).sum()


def assert_equal(got, expected):
    """The values are small whole numbers, so every sum is exact."""
    for mine, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(expected), strict=True):
        np.testing.assert_array_equal(mine, theirs, strict=True)


TRANSFORMS = {
    "eager": lambda f: f,
    "remat": lambda f: jax.jit(jax.checkpoint(f)),
    "vmap": lambda f: jax.jit(
        lambda x, i, w: jax.vmap(f, (None, 0, 0))(x, i[:, None], w[:, None]).sum()
    ),
    "scan": lambda f: lambda x, i, w: jax.lax.map(lambda s: f(s, i, w), jnp.stack([x, x])).mean(),
}


@on_devices(["transform"], [[name] for name in TRANSFORMS], 4)
def test_without_x64_under_other_transformations(device, transform):
    arrays = jax.device_put((SOURCE.astype("f2"), INDICES[:3], WEIGHTS[:3]), device)
    got = jax.grad(TRANSFORMS[transform](loss), (0, 2))(*arrays)
    assert got[0].devices() == {device}
    assert_equal(got, jax.jit(jax.grad(gathered_loss, (0, 2)))(*arrays))


@on_both
def test_the_backward_pass_is_one_custom_call_with_no_gathered_copy(device):
    arrays = jax.device_put((SOURCE, INDICES, WEIGHTS), device)
    compiled = jax.jit(jax.grad(functools.partial(loss, check=False))).lower(*arrays).compile()
    text = compiled.as_text()
    assert text.count('custom_call_target="gsyrk_') == 1  # G itself is not needed
    assert "callback" not in text
    assert "[7,9,6]" not in text
    with jax.transfer_guard("disallow"):
        got = compiled(*arrays).block_until_ready()
    assert_equal(got, jax.jit(jax.grad(gathered_loss))(*arrays))


def test_shard_map_sums_the_gradient_of_a_shared_source():
    some = devices("cpu")
    mesh = jax.make_mesh((len(some),), ("x",), (jax.sharding.AxisType.Auto,), devices=some)

    @jax.shard_map(mesh=mesh, in_specs=(P(), P("x"), P("x")), out_specs=P())
    def divided(*arrays):
        return jax.lax.psum(loss(*arrays), "x")

    arrays = SOURCE, INDICES[:6], WEIGHTS[:6]
    got = jax.jit(jax.grad(divided, (0, 2)))(*arrays)
    assert_equal(got, jax.jit(jax.grad(gathered_loss, (0, 2)))(*arrays))


def test_gradients_keep_an_explicit_sharding():
    mesh = jax.make_mesh((2,), ("x",), (jax.sharding.AxisType.Explicit,), devices=devices("cpu"))
    arrays = SOURCE, INDICES[:6], WEIGHTS[:6]
    sharded = jax.device_put(arrays, jax.NamedSharding(mesh, P("x")))
    with jax.set_mesh(mesh):
        got = jax.jit(jax.grad(loss, (0, 2)))(*sharded)
    assert got[0].sharding.is_equivalent_to(sharded[0].sharding, 2)
    assert_equal(got, jax.jit(jax.grad(gathered_loss, (0, 2)))(*arrays))


@on_both
def test_a_bad_index_is_an_error_even_if_only_the_gradient_is_needed(device):
    arrays = jax.device_put((SOURCE, INDICES + 1, WEIGHTS), device)
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="20 is out of range"):
        jax.jit(jax.grad(loss))(*arrays).block_until_ready()


def test_numbers_and_numpys_arrays_under_strict_promotion():
    indices = np.array([[3, 2**32 - 1, 5]], "u4")

    def trace(source, ridge):
        values, _, _ = ours.eigh(source, indices, form="inner", pad=2**32 - 1, ridge=ridge)
        return values.sum()

    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        of_source, of_ridge = jax.grad(trace, (0, 1))(SOURCE, 0.5)
    picked = np.isin(np.arange(20), [3, 5])[:, None]
    np.testing.assert_allclose(of_source, 2 * SOURCE * picked, atol=1e-4)
    np.testing.assert_allclose(of_ridge, 2, atol=1e-5)


def test_what_has_no_gradient_is_named():
    with pytest.raises(TypeError, match=r"alpha is a JAX array, .* no gradient"):
        jax.grad(lambda alpha: ours.gemm(A, B, alpha=alpha).sum())(2.0)
    with pytest.raises(TypeError, match=r"power is a JAX array, .* no gradient"):
        jax.grad(lambda power: ours.eigh(SOURCE, INDICES, power=power)[3].sum())(2.0)
    with pytest.raises(TypeError, match="forward-mode"):
        jax.eval_shape(jax.jacfwd(loss), SOURCE, INDICES, WEIGHTS)
    with pytest.raises(NotImplementedError, match="no second derivatives"):
        jax.eval_shape(jax.grad(lambda x: jax.grad(loss)(x, INDICES, WEIGHTS).sum()), SOURCE)
