"""eigh and least squares on many batches, against PyTorch in f64.

torch.linalg.eigh loops over matrices past side 32, so every batch is judged by its residuals. Small
residuals of orthonormal vectors also bound the errors of the values.
"""

import gsyrk
import kinds
import pytest

pytestmark = pytest.mark.gpu

VECTORS, MANY, ALL = 5000, 66_000, slice(None)
EPSILON = {"float32": 4e-6, "float64": 1e-14}
both_types = pytest.mark.parametrize("dtype", EPSILON)


@pytest.fixture
def torch():
    module = kinds.named("torch-cuda").xp
    module.manual_seed(7)
    return module


def draw(torch, dtype, side, batches, length):
    """A source and lists, and the vectors of each list in f64."""
    source = torch.randn(VECTORS, side, device="cuda", dtype=getattr(torch, dtype))
    indices = torch.randint(VECTORS, (batches, length), device="cuda", dtype=torch.int32)
    return source, indices, source[indices].double()


def assert_decomposes(torch, gram, values, vectors, columns=ALL):
    side = gram.shape[1]
    error = EPSILON[str(values.dtype).removeprefix("torch.")] * side**0.5
    values, vectors = values.double(), vectors.double()
    allowed = error * values.abs().amax(1, keepdim=True)
    assert (values.diff() >= 0).all()
    assert ((gram @ vectors - vectors * values[:, None, columns]).norm(dim=1) <= allowed).all()
    assert (vectors.mT @ vectors - torch.eye(vectors.shape[2], device="cuda")).abs().max() <= error
    assert (vectors.gather(1, vectors.abs().argmax(1, keepdim=True)) > 0).all()
    ends = [0, len(gram) - 1]
    assert (
        (values[ends].cpu() - torch.linalg.eigvalsh(gram[ends].cpu())).abs() <= allowed[ends].cpu()
    ).all()


def assert_close(got, exact, tolerance):
    assert got.shape == exact.shape
    assert ((got - exact).flatten(1).norm(dim=1) <= tolerance * exact.flatten(1).norm(dim=1)).all()


@both_types
@pytest.mark.parametrize(
    ("side", "batches"),
    [
        *((side, MANY) for side in (1, 2, 3, 5, 8, 9, 16, 17, 32, 33)),
        *((side, 1000) for side in (50, 64, 65, 100, 128)),
        (129, 20),
        (300, 5),
    ],
)
def test_covariances_with_all_vectors_some_and_none(torch, dtype, side, batches):
    """Past side 23 they are singular, so that 0 is a repeated eigenvalue."""
    source, indices, x = draw(torch, dtype, side, batches, 24)
    x -= x.mean(1, keepdim=True)
    gram, options = x.mT @ x / 24, {"center": "mean", "divide": "n"}
    values, vectors, info = gsyrk.eigh(source, indices, **options)
    assert not info.any()
    assert_decomposes(torch, gram, values, vectors)
    two = min(2, side)
    for which, columns in ("smallest:1", slice(1)), (f"largest:{two}", slice(-two, None)):
        some = gsyrk.eigh(source, indices, vectors=which, **options)
        assert_decomposes(torch, gram, some[0], some[1], columns)
    alone, _, _ = gsyrk.eigh(source, indices, vectors="none", **options)
    assert ((alone - values).abs() <= 2 * EPSILON[dtype] * side**0.5 * values[:, -1:]).all()
    if side <= 128:
        later = gsyrk.eigh(source, indices[-77:], **options)
        assert torch.equal(later[0], values[-77:])
        assert torch.equal(later[1], vectors[-77:])


@pytest.mark.parametrize("side", [3, 8, 16, 32, 64, 128, 130])
def test_hard_spectra_at_the_ends_of_the_range_of_f32_beside_a_nan(torch, side):
    steps = torch.arange(side, dtype=torch.float64)
    spectra = [0 * steps, steps**0, steps // 2, 1 + 1e-6 * steps, 0.1**steps, 1.0 * (steps < 2)]
    bases = torch.eye(side), torch.linalg.qr(torch.randn(side, side, dtype=torch.float64)).Q
    rows = [
        (scale * spectrum).sqrt()[:, None] * basis
        for scale in (1e-25, 1, 1e25)
        for spectrum in spectra
        for basis in bases
    ]
    x = torch.stack([torch.nan * rows[0], *rows]).float().cuda().contiguous()
    indices = torch.arange(len(x) * side, device="cuda").view(-1, side)
    values, vectors, info = gsyrk.eigh(x.view(-1, side), indices, check=False)
    assert info.tolist() == [1] + [0] * len(rows)
    assert values[0].isnan().all()
    assert vectors[0].isnan().all()
    x = x[1:].double()
    assert_decomposes(torch, x.mT @ x, values[1:], vectors[1:])


@both_types
@pytest.mark.parametrize(
    ("side", "batches"), [(3, MANY), (20, MANY), (40, 500), (128, 50), (150, 9)]
)
def test_an_inverse_square_root_alone_and_applied_with_a_solution(torch, dtype, side, batches):
    source, indices, x = draw(torch, dtype, side, batches, 30)
    identity = torch.eye(side, device="cuda", dtype=torch.float64)
    gram, tolerance = x.mT @ x + 50 * identity, 20 * EPSILON[dtype] * side**0.5
    options = {"ridge": 50, "power": -0.5}
    root = gsyrk.eigh(source, indices, **options)[3].double()
    assert torch.equal(root, root.mT)
    assert (root.diagonal(dim1=1, dim2=2) > 0).all()
    assert_close(root @ gram @ root, identity.expand_as(gram), tolerance)
    rows = torch.randn(batches, 3, side, device="cuda", dtype=source.dtype)
    _, _, info, applied, solution = gsyrk.eigh(source, indices, apply=rows, rhs=1, **options)
    assert not info.any()
    assert_close(applied, rows.double() @ root, tolerance)
    scale = x.abs().sum(1).norm(dim=1)
    assert (
        ((gram @ solution.double()[..., None])[..., 0] - x.sum(1)).norm(dim=1) <= tolerance * scale
    ).all()


@both_types
@pytest.mark.parametrize(
    ("dim", "batches"), [(4, MANY), (20, MANY), (50, 500), (128, 50), (150, 9)]
)
def test_eight_responses_with_every_further_result(torch, dtype, dim, batches):
    length = 2 * dim + 20
    source, indices, x = draw(torch, dtype, dim, batches, length)
    response = torch.randn(VECTORS, 8, device="cuda", dtype=source.dtype)
    weights = 0.5 + torch.rand(batches, length, device="cuda", dtype=source.dtype)
    options = {"weights": weights, "divide": "sum", "also": "logdet,inverse,mean,count"}
    results = gsyrk.solve(source, indices, response=response, **options)
    solution, info, logdet, inverse, mean, count = results
    weighted = x * (weights.double() / weights.double().sum(1, keepdim=True))[..., None]
    factor, tolerance = torch.linalg.cholesky(weighted.mT @ x), 100 * EPSILON[dtype]
    identity = torch.eye(dim, device="cuda", dtype=torch.float64)
    lower = torch.linalg.solve_triangular(factor, identity, upper=False)
    assert not info.any()
    assert (count == length).all()
    assert_close(inverse, lower.mT @ lower, tolerance)
    assert_close(solution, response[indices].double().mT @ weighted @ lower.mT @ lower, tolerance)
    assert (logdet - 2 * factor.diagonal(dim1=1, dim2=2).log().sum(1)).abs().max() <= tolerance
    assert (mean - weighted.sum(1)).abs().max() <= EPSILON[dtype]


def test_eigh_with_one_weight_and_a_mean_is_captured_in_a_graph(gpu):
    source, indices = gpu.put(kinds.SOURCE), gpu.put(kinds.INDICES)
    options = {"weights": 2, "power": 0.5, "vectors": "all", "also": "mean"}
    expected = [gpu.get(result) for result in gsyrk.eigh(source + 1, indices, **options)]
    with gpu.captured() as replay:
        results = gsyrk.eigh(source, indices, **options, check=False)
    source += 1
    replay()
    for got, values in zip(results, expected, strict=True):
        gpu.assert_equal(got, values)
