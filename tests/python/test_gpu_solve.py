"""Solves with more batches than one sort, one pass of statistics or one round takes on a GPU."""

import gsyrk
import kinds
import pytest

pytestmark = pytest.mark.gpu

BATCHES, VECTORS = (1 << 20) + 5000, 3000


@pytest.fixture
def torch():
    module = kinds.named("torch-cuda").xp
    module.manual_seed(5)
    return module


def assert_solves(torch, gram, b, x):
    exact = torch.linalg.solve(gram, b)
    assert (x - exact).norm() <= 1e-5 * torch.linalg.cond(gram) * exact.norm()


@pytest.mark.parametrize("dim", [20, 40, 50])
@pytest.mark.parametrize("center", [None, "mean"])
def test_a_million_ragged_lists_with_a_base_and_their_own_ridges(torch, dim, center):
    """Most lists are short. Some are empty, some long, and a few are summed in parts."""
    source = torch.randn(VECTORS, dim, device="cuda")
    lengths = torch.randint(12, (BATCHES,), device="cuda")
    lengths[::7], lengths[5::100_000] = 45, 20_000
    offsets = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])
    indices = torch.randint(VECTORS, (int(offsets[-1]),), device="cuda")
    rhs, ridges = torch.randn(len(indices), device="cuda"), 1 + torch.rand(BATCHES, device="cuda")
    base = source[:100].T @ source[:100]

    def solve(first, end):
        entries, starts = slice(offsets[first], offsets[end]), offsets[first : end + 1]
        options = {"base": base, "ridge": ridges[first:end], "center": center}
        return gsyrk.solve(
            source, indices[entries], starts - starts[0], rhs=rhs[entries], **options
        )

    x, info = solve(0, BATCHES)
    assert not info.any()
    for batch in [*range(5, BATCHES, 100_000), *range(BATCHES - 14, BATCHES)]:
        entries = slice(offsets[batch], offsets[batch + 1])
        a = source[indices[entries]].double()
        a = a - a.mean(0) if center else a
        gram = a.T @ a + base + ridges[batch] * torch.eye(dim, device="cuda")
        assert_solves(torch, gram, rhs[entries].double() @ a, x[batch])
    for first, end in (0, 50), (700_001, BATCHES):
        assert torch.equal(solve(first, end)[0], x[first:end])


def test_a_million_inner_systems_of_short_vectors(torch):
    source = torch.randn(VECTORS, 24, device="cuda")
    indices = torch.randint(VECTORS, (BATCHES, 50), device="cuda", dtype=torch.int32)
    indices[::1000, 3:] = -1
    options = {"form": "inner", "rhs": 1, "ridge_trace": 0.01}
    x, info = gsyrk.solve(source, indices, **options)
    assert not info.any()
    for batch in [*range(0, BATCHES, 100_000), *range(1, BATCHES, 65_000)]:
        count = int((indices[batch] >= 0).sum())
        a = source[indices[batch, :count]].double()
        gram = a @ a.T + 0.01 * a.square().sum() * torch.eye(count, device="cuda")
        assert_solves(torch, gram, torch.ones_like(gram[0]), x[batch, :count])
        assert not x[batch, count:].any()
    assert torch.equal(gsyrk.solve(source, indices[700_001:], **options)[0], x[700_001:])


def test_long_lists_of_mostly_padding_after_many_rounds(torch):
    """One has a NaN vector, and the other a ridge at which only its smaller system passes."""
    source = torch.randn(VECTORS + 1, 64, device="cuda")
    source[VECTORS] = torch.nan
    padded = torch.full((2, 9000), -1, device="cuda")
    padded[:, ::1000] = torch.arange(9, device="cuda")
    padded[0, 0] = VECTORS
    indices = torch.cat([torch.randint(VECTORS, (50_000 * 70,), device="cuda"), padded.view(-1)])
    offsets = torch.tensor([*range(0, 50_001 * 70, 70), len(indices) - 9000, len(indices)]).cuda()
    ridges = torch.ones(50_002, device="cuda")
    ridges[-1] = 1e-9
    x, info = gsyrk.solve(source, indices, offsets, rhs=1, ridge=ridges, check=False)
    assert info.nonzero().tolist() == [[50_000]]
    assert x[-2].isnan().all()
    a = source[:9].double()
    assert_solves(
        torch, a @ a.T, torch.ones_like(a[:, 0]), torch.linalg.solve(a @ a.T, a @ x[-1].double())
    )
