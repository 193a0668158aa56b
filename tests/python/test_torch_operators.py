"""gsyrk.torch among PyTorch's other parts: compilers, graphs, transforms and modes."""

import inspect
import subprocess
import sys

import gsyrk
import kinds
import numpy as np
import pytest
from gsyrk import _contexts
from kinds import GRAM, INDICES, SOURCE, WEIGHTS, A, B, outer
from operators import assert_close, case, is_real, loss, torch

SOME = ["gram-all", "solve-inverse", "solve-inner", "eigh-apply", "gemm:both-indices"]


@pytest.fixture
def compiled():
    """torch.compile with no graph break, by default without Inductor, which is slow."""
    torch.compiler.reset()
    return lambda function, **options: torch.compile(
        function, fullgraph=True, **{"backend": "aot_eager"} | options
    )


def test_gsyrk_alone_imports_no_framework():
    code = "import gsyrk, sys; assert not {'torch', 'jax'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("gram-all", "ragged"), ("solve-inverse", "axes"), ("eigh", "padded"), ("gemm:broadcast", "")],
)
def test_opcheck(tensors, name, kind):
    call = case(tensors, name, kind)
    arrays = {k: v for k, v in call.arguments.items() if isinstance(v, torch.Tensor)}
    options = ", ".join(f"{k}={v!r}" for k, v in call.arguments.items() if k not in arrays)
    operator = getattr(torch.ops.gsyrk, call.operation).default
    arguments = [arrays.get(argument.name) for argument in operator._schema.arguments[:-1]]
    torch.library.opcheck(operator, arguments, {"options": options})


def test_opcheck_of_a_backward_operator(tensors):
    source, indices, gradient = map(tensors.put, (SOURCE, INDICES, GRAM.astype("f4")))
    keywords = {
        "grad_gram": gradient,
        "ridge": source[:7, 0],
        "options": "wanted=['source', 'ridge']",
    }
    torch.library.opcheck(torch.ops.gsyrk.gram_backward.default, (source, indices), keywords)


@pytest.mark.parametrize("name", SOME)
def test_compiled_calls_give_the_same(tensors, compiled, name):
    call = case(tensors, name, "padded" if "inner" in name else "ragged")
    assert_close(call.step(compiled(call)), call.step())


@pytest.mark.parametrize("name", ["gram-inner-packed", "eigh-inner-power", "eigh-inner-apply"])
def test_compiled_inner_form_with_offsets(tensors, compiled, name):
    call = case(tensors, name, "ragged")
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        assert_close(call.step(compiled(call)), call.step())


def layer(source, indices, weights, ridge=2.0):
    gram = gsyrk.torch.gram(source.tanh(), indices, weights=weights, center="mean")
    solution, _ = gsyrk.torch.solve(source, indices, rhs=weights, ridge=ridge)
    values = gsyrk.torch.eigh(source, indices, vectors="none", out_type=torch.float64)[0]
    return gsyrk.torch.gemm(gram[:, None], gram).sum(1) * solution[:, None] + values[:, None]


def layer_step(function, source, indices, weights, **options):
    result = function(source, indices, weights, **options)
    return [result.detach().clone(), *torch.autograd.grad(result.sin().sum(), [source, weights])]


def layer_inputs(tensors, seed, vectors=20, dim=6, batches=7, length=9):
    random = np.random.default_rng(seed)
    source, weights = (
        random.normal(size=(vectors, dim)),
        random.uniform(0.1, 0.3, (batches, length)),
    )
    indices = tensors.put(random.integers(0, vectors, (batches, length)))
    return tensors.put(source).requires_grad_(), indices, tensors.put(weights).requires_grad_()


def test_one_compilation_serves_every_shape(tensors, compiled):
    function = compiled(layer, dynamic=True)
    for seed, sizes in enumerate([(20, 6, 7, 9), (31, 4, 3, 12), (11, 8, 5, 10)]):
        inputs = layer_inputs(tensors, seed, *sizes)
        with torch.compiler.set_stance("fail_on_recompile" if seed else "default"):
            assert_close(layer_step(function, *inputs), layer_step(layer, *inputs), 1e-10)
    for ridge in 3.0, 4.0, 5:
        expected = layer_step(layer, *inputs, ridge=ridge)
        assert_close(layer_step(function, *inputs, ridge=ridge), expected, 1e-10)


def test_inductor_with_its_own_graphs(tensors, compiled, monkeypatch):
    # On the CPU, Inductor is left nothing to compile or to try, since C++ would take a minute.
    monkeypatch.setattr("torch._inductor.config.cpp.vec_isa_ok", False)

    def function(source, indices, weights):
        source = source.tanh() if tensors.on_gpu else source
        solution, _ = gsyrk.torch.solve(source, indices, rhs=weights, ridge=2)
        gram = gsyrk.torch.gram(solution, lists)
        return gsyrk.torch.gemm(gram, factor.T)

    def step(function, source, indices, weights):
        result = function(source, indices, weights)
        gradients = torch.autograd.grad(result.sin().sum(), [source, weights])
        return [t.detach().clone() for t in (result, *gradients)]

    lists, factor = tensors.put(INDICES % 7), tensors.put(SOURCE.astype(float))
    torch._dynamo.utils.counters.clear()
    fast = compiled(function, backend="inductor", mode="reduce-overhead")
    for seed in range(4):  # it warms up, records, and then replays
        inputs = layer_inputs(tensors, seed)
        assert_close(step(fast, *inputs), step(function, *inputs), 1e-10)
    assert not (tensors.on_gpu and torch._dynamo.utils.counters["inductor"]["cudagraph_skips"])


@pytest.mark.gpu
@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("name", [*SOME, "gram-other-mean", "solve-prior", "eigh-largest"])
def test_a_graph_holds_both_passes(name, deterministic):
    gpu = kinds.named("torch-cuda")
    call, other = (case(gpu, name, "padded" if "inner" in name else "ragged") for _ in "ab")
    torch.use_deterministic_algorithms(deterministic)
    try:
        other.step()
        with gpu.captured() as replay:
            got = call.step()
    finally:
        torch.use_deterministic_algorithms(False)
    for _ in range(2):
        with torch.no_grad():
            for tensor in call.inputs + other.inputs:
                tensor.mul_(1.25)
        replay()
        assert_close(got, other.step())


def test_a_call_checks_by_default(tensors):
    source = tensors.put(SOURCE).requires_grad_()
    with pytest.raises(IndexError, match="source has 20 vectors"):
        gsyrk.torch.gram(source, [[20]])
    assert gsyrk.torch.gram(source, [[20]], check=False).isnan().all()
    with pytest.warns(RuntimeWarning, match="1 systems are not positive definite") as caught:
        gsyrk.torch.solve(source, [[0]], rhs=1)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "options",
    [
        {"form": 3},
        {"form": "inner", "weights": 1},
        {"center": "median"},
        {"ridge": float("nan")},
        {"ridge_trace": None},
        {"dim": 1.5},
        {"packed": "yes"},
        {"also": ("mean", "mean")},
        {"out_type": torch.int32},
        {"weights": np.ones(3)},
        {"weights": np.ones((7, 9), complex)},
        {"indices": [[1], [2, 3]]},
        {"indices": None},
        {"source": torch.ones(())},
        {"response": 1},
    ],
    ids=str,
)
def test_wrong_arguments_get_the_plain_errors(tensors, options):
    arguments = {"source": tensors.put(SOURCE), "indices": INDICES} | options
    with pytest.raises((TypeError, ValueError)) as plain:
        gsyrk.gram(**arguments)
    with pytest.raises(plain.type) as ours:
        gsyrk.torch.gram(**arguments)
    assert str(ours.value) == str(plain.value)


@pytest.mark.parametrize("name", gsyrk.torch.__all__)
def test_help_shows_the_plain_keywords(name):
    ours, plain = (inspect.signature(getattr(module, name)) for module in (gsyrk.torch, gsyrk))
    assert ours == plain


def test_the_first_argument_must_be_a_tensor():
    with pytest.raises(TypeError, match="source must be a tensor, not a ndarray"):
        gsyrk.torch.gram(SOURCE, INDICES)


@pytest.mark.filterwarnings("ignore:Sparse")
def test_other_kinds_of_argument(tensors):
    source, ones = tensors.put(SOURCE).requires_grad_(), tensors.put(np.eye(20, dtype="f4")[:3])
    matrix = (2 * ones).to_sparse_csr()
    weights = matrix.values().requires_grad_()
    gram = gsyrk.torch.gram(source, matrix, weights=weights)
    tensors.assert_equal(gram.detach(), 2 * outer(indices=[[0], [1], [2]]))
    tensors.assert_equal(torch.autograd.grad(gram.sum(), weights)[0], SOURCE[:3].sum(1) ** 2)
    with pytest.raises(ValueError, match="offsets must be left out"):
        gsyrk.torch.gram(source, matrix, [0, 1, 2, 3])

    on_host = torch.tensor(WEIGHTS, requires_grad=True)
    numbers = {"ridge": np.float32(0), "dim": np.int64(6), "packed": np.False_, "out_type": float}
    gram = gsyrk.torch.gram(source, INDICES.tolist(), weights=on_host, **numbers)
    tensors.assert_equal(gram.detach(), outer(weights=WEIGHTS), "f8")
    gram.sum().backward()
    np.testing.assert_array_equal(on_host.grad, SOURCE.sum(1)[INDICES] ** 2)
    whole = gsyrk.torch.gemm(tensors.put(A).int(), B.astype(int))
    tensors.assert_equal(whole, A @ B, "i8")


@pytest.mark.parametrize("name", SOME)
def test_layouts_and_autocast_change_nothing(tensors, name):
    def strided(t):
        return torch.stack([t, t], -1)[..., 0]

    call = case(tensors, name, "ragged", torch.float32)
    expected = call.step()
    assert_close(call.step(lambda *inputs: call(*map(strided, inputs))), expected, 1e-5)
    with torch.autocast(tensors.device, torch.bfloat16):
        got = call.step()
    assert [t.dtype for t in got] == [t.dtype for t in expected]
    assert_close(got, expected, 1e-5)


def test_inference_mode_and_meta_tensors(tensors):
    for name in SOME:
        call = case(tensors, name)
        expected = call.step()
        with torch.inference_mode():
            results = call(*(t.clone() for t in call.inputs))
        assert all(map(torch.equal, results, expected))
        arrays = {k: v for k, v in call.arguments.items() if isinstance(v, torch.Tensor)}
        call.arguments |= {name: array.to("meta") for name, array in arrays.items()}
        call.inputs = [call.arguments[name] for name in call.names]
        assert [(t.shape, t.dtype) for t in call.step()] == [(t.shape, t.dtype) for t in expected]
    with pytest.raises(ValueError, match="source has shape"):
        gsyrk.torch.gram(torch.empty(3, device="meta"), torch.tensor(INDICES, device="meta"))


def test_both_passes_of_training_limit_the_scratch(tensors, compiled, monkeypatch):
    limits, run = [], _contexts.run
    monkeypatch.setattr(
        _contexts, "run", lambda *given: limits.append(_contexts.scratch_limit.get()) or run(*given)
    )
    call = case(tensors, "solve")
    call.step(), call.step(compiled(call))
    assert limits == [32 << 20] * 6
    with torch.no_grad():
        call(*call.inputs)
    assert limits[6:] == [0]

    indices = torch.zeros(1, 1)
    for gibibytes, mebibytes in (0.1, 32), (1.5, 32), (1.6, 64), (3.2, 128), (6.3, 0):
        source = torch.empty(int(gibibytes * 2**21), 64, device="meta", requires_grad=True)
        assert (
            gsyrk.torch._scratch.limit("solve", {"source": source, "indices": indices}, {})
            == mebibytes << 20
        )


def test_an_exported_model_has_the_callers_options_and_takes_any_count_of_lists():
    class Layer(torch.nn.Embedding):
        def forward(self, indices):
            return gsyrk.torch.solve(self.weight, indices, rhs=1, ridge=0.5)[0]

    layer, indices = Layer(20, 3), torch.tensor(INDICES)
    program = torch.export.export(layer, (indices,), dynamic_shapes=[{0: torch.export.Dim("L")}])
    [node] = program.graph.find_nodes(op="call_function", target=torch.ops.gsyrk.solve.default)
    assert node.kwargs == {"options": "rhs=1, ridge=0.5"}
    assert torch.equal(program.run_decompositions().module()(indices[:3]), layer(indices[:3]))


def test_repeated_steps_give_the_same(tensors):
    """The third follows the plans that the first two have made."""
    for name in SOME:
        call, other = case(tensors, name), case(tensors, name)
        with torch.no_grad():
            other.inputs[0].mul_(2)
        expected = other.step()
        call.step(), call.step()
        assert_close(other.step(), expected)


def test_only_what_the_gradients_need_is_kept(tensors):
    source, indices = tensors.put(SOURCE).requires_grad_(), tensors.put(INDICES)
    gsyrk.torch.gram(source, indices).mul_(2).sum().backward()
    solution, _ = gsyrk.torch.solve(source, indices, rhs=1, ridge=1)
    kept = [t.shape for t in solution.grad_fn.saved_tensors if t is not None]
    assert kept == [source.shape, indices.shape, solution.shape]
    indices += 0
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        solution.sum().backward()


@pytest.mark.parametrize("name", ["solve-all", "eigh-values", "gemm:shared-b"])
def test_function_transforms(tensors, name):
    call = case(tensors, name)
    first, *rest = (t.detach() for t in call.inputs)

    def total(first):
        return loss(call(first, *rest))

    def result(first):
        return call(first, *rest)[0]

    samples = torch.stack([first, 2 * first])
    expected = [torch.autograd.functional.vjp(total, sample)[1] for sample in samples]
    assert_close([torch.func.grad(total)(first)], expected[:1])
    assert_close(torch.func.vmap(torch.func.grad(total))(samples), expected)
    assert_close(torch.func.vmap(result)(samples), [result(sample) for sample in samples])
    jacobian = torch.autograd.functional.jacobian(result, first)
    assert_close([torch.func.jacrev(result)(first)], [jacobian])


def test_a_transform_can_be_compiled(tensors, compiled):
    indices = tensors.put(INDICES)
    each = torch.func.vmap(torch.func.grad(lambda x: gsyrk.torch.gram(x, indices).sum()))
    samples = tensors.put([SOURCE, 2 * SOURCE])
    assert_close(compiled(each)(samples), each(samples))


def test_derivatives_that_are_not_offered(tensors):
    source, indices = tensors.put(SOURCE).requires_grad_(), tensors.put(INDICES)

    def total(x):
        return gsyrk.torch.gram(x, indices).sum()

    [gradient] = torch.autograd.grad(total(source), source, create_graph=True)
    with pytest.raises(NotImplementedError, match="gram has no second derivatives"):
        gradient.sum().backward()
    source = source.detach()
    with pytest.raises(NotImplementedError, match="no second derivatives"):
        torch.func.grad(lambda x: torch.func.grad(total)(x).sum())(source)
    with pytest.raises(NotImplementedError, match="no forward-mode"):
        torch.func.jvp(total, (source,), (source,))
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="no forward-mode"):
        total(forward_ad.make_dual(source, source))


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("gram-all", "ridge_trace"),
        ("eigh-apply", "power"),
        ("gemm:pages", "alpha"),
        ("gemm:pages", "beta"),
    ],
)
def test_a_tensor_for_a_number_has_no_gradient(tensors, compiled, name, option):
    call = case(tensors, name)
    expected = call.step()
    number = call.arguments[option] = tensors.put(float(call.arguments[option]))
    assert_close(call.step(), expected)
    number.requires_grad_()
    for function in (call, compiled(call)) if option == "alpha" else (call,):
        results = function(*call.inputs)
        assert all(map(torch.equal, results, expected))
        with pytest.raises(NotImplementedError, match=f"no gradient for {option}"):
            loss(filter(is_real, results)).backward()


def test_out(tensors, compiled):
    def function(source, out):
        return gsyrk.torch.gram(source, indices, out=out)

    source, indices = tensors.put(SOURCE), tensors.put(INDICES)
    for call in function, compiled(function):
        out = tensors.put(0 * GRAM)
        assert call(source, out) is out
        tensors.assert_equal(out, GRAM, "f8")
    out = source.new_empty(0)
    assert function(source, out) is out
    tensors.assert_equal(out, GRAM, "f4")
    _, vectors, info = gsyrk.torch.eigh(source, indices, vectors="none", out=(out[:0], None, None))
    assert vectors is None
    assert not info.any()
    with pytest.raises(ValueError, match="out has shape"):
        function(source, source)
    source.requires_grad_()
    with pytest.raises(RuntimeError, match="a call with out has no gradient"):
        function(source, tensors.put(GRAM))
    with torch.no_grad():
        tensors.assert_equal(function(source, tensors.put(0 * GRAM)), GRAM)
