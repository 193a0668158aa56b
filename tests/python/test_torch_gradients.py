"""The values of gsyrk.torch's gradients."""

import itertools

import gsyrk
import numpy as np
import pytest
from differentiable import CASES, LISTS, PRODUCTS, problem, product
from operators import Call, as_tuple, assert_close, case, loss, torch


def gradcheck(call):
    # On a GPU the order of the additions varies, unless deterministic algorithms are asked for.
    options = {"atol": 1e-7, "rtol": 1e-6, "nondet_tol": 1e-11, "fast_mode": True}
    assert torch.autograd.gradcheck(call, call.inputs, **options)


@pytest.mark.parametrize("kind", LISTS)
@pytest.mark.parametrize("name", CASES)
def test_results_are_the_plain_ones_and_pass_gradcheck(tensors, name, kind):
    call = case(tensors, name, kind)
    plain = as_tuple(getattr(gsyrk, call.operation)(**call.arguments))
    for got, expected in zip(as_tuple(call.function(**call.arguments)), plain, strict=True):
        assert got is expected is None or (got.dtype == expected.dtype and got.equal(expected))
    gradcheck(call)


@pytest.mark.parametrize("name", PRODUCTS)
def test_products_pass_gradcheck(tensors, name):
    for order, trans_a, trans_b in itertools.product(["row", "column"], *[[False, True]] * 2):
        call = Call(tensors, "gemm", product(name, order, trans_a, trans_b, index_base=+trans_a))
        assert call(*call.inputs)[0].equal(gsyrk.gemm(**call.arguments))
        gradcheck(call)


@pytest.mark.parametrize("name", ["solve-all", "eigh-inner"])
@pytest.mark.parametrize("kind", ["padded", "ragged"])
def test_index_base_and_pad(tensors, name, kind):
    operation, options = CASES[name]
    arguments = problem(kind, options) | {"index_base": 1, "pad": 0}
    arguments["indices"] = (arguments["indices"] + 1).astype("u1")
    assert_close(Call(tensors, operation, arguments).step(), case(tensors, name, kind).step())


@pytest.mark.parametrize("name", ["gram-all", "solve-inverse", "eigh-largest", "gemm:broadcast"])
def test_one_result_and_one_argument_at_a_time(tensors, name):
    call = case(tensors, name)
    count = len(call(*call.inputs))
    for at, (argument, expected) in enumerate(zip(call.inputs, call.step()[count:], strict=True)):
        results = call(*(t if t is argument else t.detach() for t in call.inputs))
        parts = [
            torch.autograd.grad(loss([result]), argument, retain_graph=True)[0]
            for result in results
            if result.requires_grad
        ]
        torch.testing.assert_close(sum(parts), expected, msg=call.names[at])


@pytest.mark.parametrize("kind", LISTS)
def test_slices_of_the_batches_give_the_same(tensors, kind, monkeypatch):
    calls = [case(tensors, name, kind) for name in [*CASES, *(f"gemm:{p}" for p in PRODUCTS)]]
    whole = [call.step() for call in calls]
    monkeypatch.setattr("gsyrk.torch._slices.LEAST_BYTES", 0)
    monkeypatch.setattr("gsyrk.torch._slices._STEPS", {})
    for call, expected in zip(calls, whole, strict=True):
        assert_close(call.step(), expected)


def by_pytorch(operation, form, source, indices, rhs, ridge):
    x = source[indices]
    gram = x.mT @ x if form == "outer" else x @ x.mT
    gram = gram + ridge * torch.eye(gram.shape[1], device=x.device)
    if operation == "gram":
        return gram
    return torch.linalg.solve(gram, (rhs[:, None] @ x)[:, 0] if form == "outer" else rhs)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize(("dim", "length"), [(5, 300), (32, 32), (100, 37), (256, 32)])
@pytest.mark.parametrize("form", ["outer", "inner"])
@pytest.mark.parametrize("operation", ["gram", "solve"])
def test_larger_problems_agree_with_pytorch_in_f64(tensors, operation, form, dim, length, dtype):
    random, dtype = np.random.default_rng(1), getattr(torch, dtype)
    source = tensors.put(random.normal(size=(50, dim))).to(dtype).requires_grad_()
    indices = tensors.put(random.integers(0, 50, (3, length)))
    rhs, options = tensors.put(random.normal(size=(3, length))), {"form": form, "ridge": 200}
    options |= {"rhs": rhs} if operation == "solve" else {}
    result = as_tuple(getattr(gsyrk.torch, operation)(source, indices, **options))[0]
    [got] = torch.autograd.grad(loss([result]), source)
    wide = source.detach().double().requires_grad_()
    exact = by_pytorch(operation, form, wide, indices, rhs, 200)
    assert got.dtype == dtype
    tolerance = {torch.float32: 2e-5, torch.float64: 1e-12}.get(dtype, torch.finfo(dtype).eps)
    assert_close([got.double()], torch.autograd.grad(loss([exact]), wide), tolerance)


@pytest.mark.parametrize("name", ["gram-packed", "solve-inverse", "eigh", "gemm:both-indices"])
def test_results_in_16_bits(tensors, name):
    narrow, wide = case(tensors, name, dtype=torch.float32), case(tensors, name)
    narrow.arguments["out_type"] = torch.float16
    assert_close(narrow.step(), wide.step(), 5e-3)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", ["fixed", "ragged"])
@pytest.mark.parametrize("cause", ["indefinite", "nan"])
@pytest.mark.parametrize("name", ["solve-all", "solve-logdet", "solve-inner", "eigh-apply"])
def test_a_flagged_batch_adds_nothing_if_masked_and_else_shows(tensors, name, cause, kind):
    def gradients(call, masked):
        results = [r for r in call(*call.inputs) if r.is_floating_point()]
        rows = [0, 1, 2, 4] if masked else slice(None)
        return torch.autograd.grad(loss([r[rows] for r in results]), call.inputs)

    sound, flagged = case(tensors, name, kind), case(tensors, name, kind)
    with torch.no_grad():
        if cause == "nan":
            flagged.arguments["source"][6, 0] = torch.nan  # only batch 3 has this vector
        else:
            flagged.arguments["ridge"][3] = -1000
    assert_close(gradients(flagged, True), gradients(sound, True))
    assert gradients(flagged, False)[0][6].isnan().all()


def test_repeated_eigenvalues(tensors):
    indices = tensors.put([[0, 1]])

    def check(source, result, **options):
        source = tensors.put(source).requires_grad_()
        assert torch.autograd.gradcheck(
            lambda x: result(gsyrk.torch.eigh(x, indices, **options)), source, nondet_tol=1e-11
        )

    two_of_five = np.random.default_rng(0).normal(size=(2, 5))
    check(two_of_five, lambda results: results[1][..., 3:])
    check(two_of_five, lambda results: results[1], vectors="largest:2", ridge=1)
    check(two_of_five, lambda results: results[3], power=2)
    check(two_of_five, lambda results: results[3], power=-0.5, ridge=1)
    for power in -1, 0, 0.5, 1, 2.5:
        check(2 * np.eye(2), lambda results: results[3], power=power)


def test_the_root_of_a_singular_matrix(tensors):
    source = tensors.put(np.random.default_rng(0).normal(size=(2, 5))).requires_grad_()
    root = gsyrk.torch.eigh(source, [[0, 1]], power=0.5)[3]
    _, values, rows = torch.linalg.svd(source, full_matrices=False)
    expected = torch.autograd.grad(loss([rows.T * values @ rows]), source)
    assert_close(torch.autograd.grad(loss([root]), source), expected)


def test_the_symmetric_part_of_a_learned_base_counts(tensors):
    call = case(tensors, "gram-all")
    base = call.arguments["base"]
    skewed = (base + base.triu() - base.tril()).detach()
    with pytest.raises(ValueError, match="base is not symmetric"):
        call.function(**call.arguments | {"base": skewed})
    results = call.function(**call.arguments | {"base": skewed.requires_grad_()})
    assert_close(results, call(*call.inputs))
    [gradient] = torch.autograd.grad(loss(results), skewed)
    assert gradient.equal(gradient.T)


@pytest.mark.parametrize("operation", ["gram", "solve", "gemm"])
def test_deterministic_algorithms_give_the_same_bits(tensors, operation):
    random = np.random.default_rng(2)
    arguments = {"source": random.normal(size=(5, 24)), "indices": random.integers(0, 5, (600, 20))}
    if operation == "solve":
        arguments |= {"response": random.normal(size=5), "ridge": 9, "base": np.eye(24)}
    if operation == "gemm":
        a, b = random.normal(size=(2, 3, 8, 8))
        arguments = {"a": a, "b": b[0], "a_indices": random.integers(0, 3, 2000)}
    call = Call(tensors, operation, arguments, torch.float32)
    total = loss(call(*call.inputs))
    usual = torch.autograd.grad(total, call.inputs, retain_graph=True)
    torch.use_deterministic_algorithms(True)  # after the forward call
    try:
        first, *others = (
            torch.autograd.grad(total, call.inputs, retain_graph=True) for _ in "abcd"
        )
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(all(map(torch.equal, first, other)) for other in others)
    assert_close(first, usual, 1e-3)


@pytest.mark.parametrize("shape", [(0, 4), (3, 0)])
@pytest.mark.parametrize("form", ["outer", "inner"])
def test_no_batches_and_no_entries(tensors, shape, form):
    arguments = {"source": np.ones((9, 3)), "indices": np.zeros(shape, int), "form": form}
    for operation, options in [("gram", {}), ("solve", {"rhs": np.ones(shape)}), ("eigh", {})]:
        call = Call(tensors, operation, arguments | options | {"ridge": 1})
        for gradient, argument in zip(call.step()[-len(call.inputs) :], call.inputs, strict=True):
            assert gradient.equal(torch.zeros_like(argument))


def test_a_bad_page_index_of_an_unchecked_call_touches_no_other_page(tensors):
    call = Call(tensors, "gemm", product("a-indices") | {"check": False})
    call.arguments["a_indices"][1] = 7
    gradient, expected = call.step()[1], case(tensors, "gemm:a-indices").step()[1]
    assert not gradient[:2].any()
    assert_close([gradient[2]], [expected[2]])


@pytest.mark.parametrize("form", ["outer", "inner"])
def test_entries_outside_the_offsets_get_no_gradient(tensors, form):
    source, rhs = tensors.put(np.eye(3)), tensors.put(np.ones(5)).requires_grad_()
    lists = [0, 1, 0, 2, 1], [1, 2, 4]
    solution, _ = gsyrk.torch.solve(source, *lists, rhs=rhs, ridge=1, form=form, check=False)
    solution.sum().backward()
    np.testing.assert_allclose(rhs.grad.tolist(), [0, 0.5, 0.5, 0.5, 0], atol=1e-12)
