"""The descriptors of gsyrk.h, for the GPU's benchmarks and the CPU's."""

import ctypes
from ctypes import c_double, c_int32, c_int64, c_size_t, c_void_p


def fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class Config(ctypes.Structure):
    _fields_ = [("size", c_size_t), *fields(c_int32, "device ordinal threads kernel")]


class Problem(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("source", c_void_p),
        *fields(c_int32, "source_type out_type"),
        *fields(c_int64, "vectors dim source_stride"),
        ("indices", c_void_p),
        *fields(c_int32, "index_type index_base"),
        *fields(c_int64, "batches length"),
        ("offsets", c_void_p),
        *fields(c_int64, "entries pad"),
        *fields(c_int32, "custom_pad form"),
        ("weights", c_void_p),
        *fields(c_int32, "centering center_type"),
        ("centers", c_void_p),
        ("center_stride", c_int64),
        *fields(c_int32, "divisor packed"),
        ("base", c_void_p),
        ("ridge", c_double),
        ("ridges", c_void_p),
        ("ridge_trace", c_double),
        ("rhs", c_void_p),
        ("rhs_value", c_double),
    ]


class Product(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        *fields(c_int32, "type out_type order trans_a trans_b scaled"),
        *fields(c_double, "alpha beta"),
        *fields(c_int64, "m n k batches"),
        ("a", c_void_p),
        *fields(c_int64, "lda stride_a"),
        ("b", c_void_p),
        *fields(c_int64, "ldb stride_b"),
        ("c", c_void_p),
        *fields(c_int64, "ldc stride_c ld_out stride_out"),
        *fields(c_int32, "c_type index_type"),
        *fields(c_void_p, "a_indices b_indices"),
        *fields(c_int64, "a_pages b_pages"),
        *fields(c_int32, "index_base count_overflows"),
    ]
