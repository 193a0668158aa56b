"""Files of the formats that are not HDF5, where NumPy and SciPy cannot write them."""

import io
import json
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np


def npy_bytes(values, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, values, version)
    return file.getvalue()


def npy_with_header(header, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + data


def save_zip(path, members, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def safetensors_bytes(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def save_safetensors(path, types=None, **arrays):
    """The header is not padded, so the values are not aligned."""
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, values in arrays.items():
        dtype = values.dtype
        default = "BOOL" if dtype.kind == "b" else f"{dtype.kind.upper()}{8 * dtype.itemsize}"
        header[name] = {
            "dtype": (types or {}).get(name, default),
            "shape": values.shape,
            "data_offsets": [len(data), len(data) + values.nbytes],
        }
        data += values.tobytes()
    Path(path).write_bytes(safetensors_bytes(header, data))


def save_vecs(path, values):
    length = struct.pack("<i", values.shape[1])
    Path(path).write_bytes(b"".join(length + row.tobytes() for row in values))


def save_bin(path, values):
    Path(path).write_bytes(struct.pack("<II", *values.shape) + values.tobytes())


MAT_TYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 9, "i8": 12}
MAT_CLASSES = {"sparse": 5, "double": 6, "single": 7, "int8": 8, "int32": 12, "int64": 14}


def mat_element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def mat_variable(name, matlab_class, dimensions, *arrays, compress=False):
    """Each array is stored in its own type, whatever the class."""
    parts = [np.array([MAT_CLASSES[matlab_class], 0], "u4"), np.array(dimensions, "i4")]
    parts += [np.frombuffer(name.encode(), "i1"), *arrays]
    data = b"".join(mat_element(MAT_TYPES[part.dtype.str[1:]], part.tobytes()) for part in parts)
    if not compress:
        return mat_element(14, data)
    data = zlib.compress(mat_element(14, data))
    return struct.pack("<II", 15, len(data)) + data


def save_mat(path, *variables):
    Path(path).write_bytes(b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + b"".join(variables))
