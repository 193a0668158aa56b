"""The benchmark's rows, and the data and the float64 answers for each."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gsyrk
import h5py
import torch

TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
N = 32
TRAFFIC = 4 << 30  # bytes that a row moves: far more than the caches hold

SHAPES = [("outer", m) for m in (32, 64, 100, 128, 256)] + [("inner", 128), ("inner", 768)]


@dataclass(frozen=True)
class Case:
    group: str
    form: str
    type: str
    dim: int
    output: str = "full"  # or "packed", or "f16"
    lists: str = "fixed"  # or "films", or "long"
    weighted_mean: bool = False
    source_bytes: int = 1 << 30

    @property
    def name(self) -> str:
        return f"{self.group}/{self.form}/{self.type}/{self.dim}"

    @property
    def side(self) -> int:
        return self.dim if self.form == "outer" else N

    @property
    def out_type(self) -> torch.dtype:
        if self.output == "f16":
            return torch.float16
        return torch.float64 if self.type == "f64" else torch.float32

    @property
    def values(self) -> int:
        return self.side * (self.side + 1) // 2 if self.output == "packed" else self.side**2

    @property
    def plain(self) -> bool:
        """Whether the peers can run it."""
        return self.lists == "fixed" and not self.weighted_mean


def all_cases() -> list[Case]:
    cases = [
        Case(output, form, kind, dim, output)
        for output in ("full", "packed", "f16")
        for kind in TYPES
        for form, dim in SHAPES
    ]
    cases += [Case("tiny", "outer", kind, dim) for kind in TYPES for dim in (3, 8, 16)]
    cases += [Case("centred", "outer", "f32", dim, weighted_mean=True) for dim in (3, 64)]
    cases += [Case("films", "outer", kind, 64, lists="films") for kind in TYPES]
    cases += [Case("long", "outer", "f16", 64, lists="long")]
    cases += [
        Case("cached", form, kind, dim, source_bytes=16 << 20)
        for kind in ("f16", "f32")
        for form, dim in (("outer", 32), ("outer", 64), ("inner", 128))
    ]
    return cases


@functools.lru_cache(maxsize=1)
def random_values(kind: str, size: int) -> torch.Tensor:
    return torch.randn(size // TYPES[kind].itemsize, device="cuda", dtype=TYPES[kind])


class Data:
    def __init__(self, case: Case, ratings: Path | None = None) -> None:
        self.case = case
        values = random_values(case.type, case.source_bytes)
        self.source = values[: len(values) // case.dim * case.dim].view(-1, case.dim)
        entry_bytes = case.dim * self.source.itemsize + 4
        batch_bytes = case.values * case.out_type.itemsize

        self.offsets = None
        if case.lists == "films":
            with h5py.File(ratings) as file:
                lengths = torch.from_numpy(file["films/indptr"][:].astype("int64")).diff()
            once = int(lengths.sum()) * entry_bytes + len(lengths) * batch_bytes
            lengths = lengths.repeat(TRAFFIC // once)
            self.offsets = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)]).cuda()
            self.batches, self.length, entries = len(lengths), 0, int(lengths.sum())
        else:
            self.length = 10**6 if case.lists == "long" else N
            fitting = min(1 << 22, TRAFFIC // (N * entry_bytes + batch_bytes))
            self.batches = 64 if case.lists == "long" else fitting
            entries = self.batches * self.length

        self.indices = torch.randint(len(self.source), (entries,), device="cuda", dtype=torch.int32)
        self.weights = torch.rand(entries, device="cuda") + 0.5 if case.weighted_mean else None
        self.out = torch.empty(self.batches, case.values, device="cuda", dtype=case.out_type)
        vectors = self.source.nbytes if case.group == "cached" else entries * (entry_bytes - 4)
        self.bytes = vectors + self.out.nbytes + self.indices.nbytes * (1 + case.weighted_mean)

    def by_gsyrk(self, **changes: Any) -> Callable[[], object]:
        case, ragged = self.case, self.offsets is not None
        shape = (-1,) if ragged else (self.batches, self.length)
        packed = case.output == "packed"
        options = {"form": case.form, "packed": packed, "offsets": self.offsets, "check": False}
        options["out"] = self.out if packed else self.out.view(-1, case.side, case.side)
        if self.weights is not None:
            options |= {"weights": self.weights.view(shape), "center": "mean"}
        lists = self.indices.view(shape)
        return functools.partial(gsyrk.gram, self.source, lists, **options | changes)

    def exact(self, batch: int) -> torch.Tensor:
        span = slice(batch * self.length, (batch + 1) * self.length)
        if self.offsets is not None:
            span = slice(*self.offsets[batch : batch + 2].tolist())
        x = self.source[self.indices[span].long()].double()
        if self.weights is None:
            return x.T @ x if self.case.form == "outer" else x @ x.T
        w = self.weights[span].double()[:, None]
        x = x - (w * x).sum(0) / w.sum()
        return (w * x).T @ x

    @functools.cached_property
    def sample(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Some batches, the first and last included, their exact values and the error allowed."""
        batches = torch.linspace(0, self.batches - 1, 16, dtype=torch.float64).long()
        exact = torch.stack([self.exact(batch) for batch in batches.tolist()])
        roots = exact.diagonal(dim1=1, dim2=2).sqrt()
        short = self.case.lists == "fixed" and self.case.form == "outer"
        tolerances = (1e-14, 1e-13) if self.case.type == "f64" else (4e-6, 1e-5)
        allowed = tolerances[not short] * roots[:, :, None] * roots[:, None, :]
        if self.case.output == "f16":
            allowed += exact.abs() * 2**-11 + 2**-25
        if self.case.output == "packed":
            rows, columns = torch.tril_indices(self.case.side, self.case.side)
            exact, allowed = exact[:, rows, columns], allowed[:, rows, columns]
        return batches, exact.flatten(1), allowed.flatten(1)

    def is_right(self, slack: float = 1) -> bool:
        batches, exact, allowed = self.sample
        close = (self.out[batches].double() - exact).abs() <= slack * allowed
        return bool(close.all()) and not bool(self.out.max().isnan())
