"""Other ways to compute a plain case. Of each one's variants, the fastest right one counts."""

import ctypes
import functools
import math
from collections.abc import Callable
from pathlib import Path

import cupy
import torch
import triton_peer
from cases import Data, N

Variants = list[Callable[[], object]]

TYPE_CODES = {torch.float16: 1, torch.bfloat16: 2, torch.float32: 3, torch.float64: 4}  # gsyrk_type


def cublas(data: Data) -> Variants:
    """A gather, cuBLAS's strided batched GEMM, and a pass to pack or round where that is needed."""
    case, kind = data.case, data.source.dtype
    gathered = torch.empty(data.batches, N, case.dim, device="cuda", dtype=kind)
    left, right = (gathered.mT, gathered) if case.form == "outer" else (gathered, gathered.mT)
    product_type = kind if kind == case.out_type else torch.promote_types(kind, torch.float32)
    product = data.out
    if case.output == "packed" or product_type != case.out_type:
        product = torch.empty(data.batches, case.side**2, device="cuda", dtype=product_type)
    widen = {} if product_type == kind else {"out_dtype": product_type}
    rows, columns = torch.tril_indices(case.side, case.side, device="cuda")
    lower = (rows * case.side + columns).expand(data.batches, -1)

    def run() -> None:
        triton_peer.gather(data.source, data.indices, gathered)
        torch.bmm(left, right, out=product.view(-1, case.side, case.side), **widen)
        if case.output == "packed":
            torch.gather(product, 1, lower, out=data.out)
        elif product is not data.out:
            data.out.copy_(product)

    return [run]


def triton(data: Data) -> Variants:
    return list(triton_peer.variants(data.case, data.source, data.indices, data.out))


def cublasdx(library: Path, data: Data) -> Variants:
    case = data.case
    enqueue = ctypes.CDLL(str(library)).peer_cublasdx
    types = TYPE_CODES[data.source.dtype], TYPE_CODES[case.out_type]
    shape = case.form == "inner", *types, case.output == "packed", case.dim
    source, indices, out = (
        ctypes.c_void_p(a.data_ptr()) for a in (data.source, data.indices, data.out)
    )
    arrays = source, indices, ctypes.c_int64(data.batches), out
    runs = [functools.partial(enqueue, n, *shape, *arrays, None) for n in range(8)]
    return [run for run in runs if run() == 0]


def traffic(data: Data) -> Variants:
    """Not a peer: it only moves the same bytes."""
    vector_bytes = data.case.dim * data.source.itemsize
    word_bytes = math.gcd(vector_bytes, 16)
    word = {2: "unsigned short", 4: "unsigned", 8: "unsigned long long", 16: "uint4"}[word_bytes]
    names = {n: f"traffic<{word}, {vector_bytes // word_bytes}, {n}>" for n in (8, 16, 32)}
    code = Path(__file__).with_name("traffic.cu").read_text()
    module = cupy.RawModule(code=code, options=("-std=c++17",), name_expressions=[*names.values()])
    arrays = (array.data_ptr() for array in (data.source, data.indices, data.out))
    arguments = (*arrays, cupy.int32(data.out[0].nbytes))
    return [
        functools.partial(module.get_function(name), (data.batches // n,), (256,), arguments)
        for n, name in names.items()
    ]
