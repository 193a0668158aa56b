"""The fused kernel that a Triton user would write, at every sensible tiling, and a plain gather."""

import functools
import itertools
import multiprocessing
from collections.abc import Callable

import torch
import triton
import triton.language as tl
from cases import TYPES, Case, N


@triton.jit  # type: ignore[misc]
def fused(
    source: tl.tensor,
    indices: tl.tensor,
    out: tl.tensor,
    dim: tl.constexpr,
    inner: tl.constexpr,
    packed: tl.constexpr,
    tile: tl.constexpr,
    precision: tl.constexpr,
    real: tl.constexpr,
) -> None:
    side: tl.constexpr = 32 if inner else dim
    across: tl.constexpr = 1 if inner else (dim + tile - 1) // tile
    batch = tl.program_id(0).to(tl.int64) // (across * across)
    first_row = tl.program_id(0) // across % across * tile
    first_column = tl.program_id(0) % across * tile
    if packed and first_column > first_row:
        return
    vectors = source + tl.load(indices + 32 * batch + tl.arange(0, 32)).to(tl.int64) * dim
    if inner:
        rows = tl.arange(0, 32)
        columns = tl.arange(0, 32)
        gram = tl.zeros((32, 32), real)
        for first in range(0, dim, tile):
            chunk = tl.load(vectors[:, None] + (first + tl.arange(0, tile))[None, :])
            gram = tl.dot(chunk, tl.trans(chunk), gram, input_precision=precision, out_dtype=real)
    else:
        rows = first_row + tl.arange(0, tile)
        columns = first_column + tl.arange(0, tile)
        left = tl.load(vectors[None, :] + rows[:, None], mask=rows[:, None] < dim, other=0.0)
        right = tl.load(vectors[:, None] + columns[None, :], mask=columns[None, :] < dim, other=0.0)
        gram = tl.dot(left, right, input_precision=precision, out_dtype=real)
    r, c = rows[:, None], columns[None, :]
    if packed:
        at = batch * (side * (side + 1) // 2) + r * (r + 1) // 2 + c
        tl.store(out + at, gram, mask=(r < side) & (c <= r))
    else:
        tl.store(out + batch * (side * side) + r * side + c, gram, mask=(r < side) & (c < side))


@triton.jit  # type: ignore[misc]
def copy_rows(
    source: tl.tensor,
    indices: tl.tensor,
    out: tl.tensor,
    count: tl.int32,
    dim: tl.constexpr,
    width: tl.constexpr,
) -> None:
    rows = tl.program_id(0).to(tl.int64) * (2048 // width) + tl.arange(0, 2048 // width)
    starts = tl.load(indices + rows, mask=rows < count, other=0).to(tl.int64) * dim
    columns = tl.arange(0, width)[None, :]
    inside = (rows[:, None] < count) & (columns < dim)
    values = tl.load(source + starts[:, None] + columns, mask=inside)
    tl.store(out + rows[:, None] * dim + columns, values, mask=inside)


def gather(source: torch.Tensor, indices: torch.Tensor, out: torch.Tensor) -> None:
    """Runs near the speed of memory, where PyTorch's own indexing is several times slower."""
    width = triton.next_power_of_2(source.shape[1])
    grid = (triton.cdiv(len(indices) * width, 2048),)
    copy_rows[grid](source, indices, out, len(indices), source.shape[1], width)


def tilings(case: Case) -> list[tuple[int, int, str]]:
    tiles = {max(16, min(triton.next_power_of_2(case.dim), most)) for most in (64, 128)}
    warps = (4, 8) if case.side >= 64 else (1, 4)
    precisions = ("ieee", "tf32x3") if case.type == "f32" else ("ieee",)
    return list(itertools.product(sorted(tiles), warps, precisions))


def launch(
    case: Case,
    tiling: tuple[int, int, str],
    source: torch.Tensor,
    indices: torch.Tensor,
    out: torch.Tensor,
) -> None:
    tile, warps, precision = tiling
    inner, packed = case.form == "inner", case.output == "packed"
    grid = (len(out) * (1 if inner else triton.cdiv(case.dim, tile) ** 2),)
    real = tl.float64 if case.type == "f64" else tl.float32
    fused[grid](
        source, indices, out, case.dim, inner, packed, tile, precision, real, num_warps=warps
    )


def variants(case: Case, *arrays: torch.Tensor) -> list[Callable[[], None]]:
    return [functools.partial(launch, case, tiling, *arrays) for tiling in tilings(case)]


def compile_one(case: Case, tiling: tuple[int, int, str]) -> None:
    source = torch.zeros(N, case.dim, device="cuda", dtype=TYPES[case.type])
    indices = torch.zeros(N, device="cuda", dtype=torch.int32)
    out = torch.empty(1, case.values, device="cuda", dtype=case.out_type)
    launch(case, tiling, source, indices, out)
    if case.output == "full":
        gather(source, indices, torch.empty_like(source))


def fill_cache(cases: list[Case]) -> None:
    """Compiles the hundreds of kernels on every core, ahead of the timing."""
    work = [(case, tiling) for case in cases if case.plain for tiling in tilings(case)]
    with multiprocessing.get_context("spawn").Pool() as pool:
        pool.starmap(compile_one, work, chunksize=1)
