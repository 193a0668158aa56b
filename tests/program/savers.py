"""Files as other tools save them, made with h5py."""

import contextlib
from pathlib import Path

import h5py
import numpy as np

MATLAB_HEADER = b"MATLAB 7.3 MAT-file, Platform: GLNXA64".ljust(124) + b"\x00\x02IM"
JLD2_HEADER = b"HDF5-based Julia Data Format, version 0.2.0\x00"


def save(path, **arrays):
    with h5py.File(path, "a") as file:
        for name, values in arrays.items():
            file[name] = values
    return path


@contextlib.contextmanager
def with_header(path, header):
    with h5py.File(path, "w", userblock_size=512) as file:
        yield file
    with Path(path).open("r+b") as raw:
        raw.write(header)


def matlab_array(file, name, values, matlab_class=None):
    """`values` has the shape that h5py shows."""
    values = np.asarray(values)
    if values.size:
        file[name] = values
    else:
        file[name] = np.array(values.shape[::-1], "u8")
        file[name].attrs["MATLAB_empty"] = np.uint8(1)
    classes = {"float64": "double", "float32": "single"}
    matlab_class = matlab_class or classes.get(values.dtype.name, values.dtype.name)
    file[name].attrs["MATLAB_class"] = np.bytes_(matlab_class)


def save_matlab(path, **arrays):
    with with_header(path, MATLAB_HEADER) as file:
        for name, values in arrays.items():
            matlab_array(file, name, values)
    return path


def matlab_sparse(file, name, rows, offsets, indices, values):
    group = file.create_group(name)
    group.attrs["MATLAB_class"] = np.bytes_("double")
    group.attrs["MATLAB_sparse"] = np.uint64(rows)
    group["jc"] = np.asarray(offsets, "u8")
    if len(indices):
        group["ir"] = np.asarray(indices, "u8")
        group["data"] = np.asarray(values, "f8")


def anndata_sparse(file, name, shape, offsets, indices, values, encoding="csr_matrix"):
    group = file.create_group(name)
    group.attrs["encoding-type"] = encoding
    group.attrs["shape"] = shape
    for member, data in (("indptr", offsets), ("indices", indices), ("data", values)):
        group.create_dataset(member, data=data, compression="gzip")


def create(file, name, values, stored_type, creation=None):
    """A dataset of any HDF5 type and creation properties; HDF5 converts the values."""
    values = np.ascontiguousarray(values)
    space = h5py.h5s.create_simple(values.shape)
    dataset = h5py.h5d.create(file.id, name.encode(), stored_type, space, dcpl=creation)
    if values.size:
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, values)


def float_type(exponent_bits, mantissa_bits, big_endian=False):
    bits = 1 + exponent_bits + mantissa_bits
    stored = (h5py.h5t.IEEE_F32BE if big_endian else h5py.h5t.IEEE_F32LE).copy()
    stored.set_fields(bits - 1, mantissa_bits, exponent_bits, 0, mantissa_bits)
    stored.set_size(bits // 8)
    stored.set_ebias(2 ** (exponent_bits - 1) - 1)
    return stored


def virtual(file, name, shape, dtype, parts):
    """`parts` lists (rows, file name, dataset name), stacked from the top."""
    layout = h5py.VirtualLayout(shape, dtype)
    row = 0
    for rows, file_name, dataset in parts:
        layout[row : row + rows] = h5py.VirtualSource(str(file_name), dataset, (rows, *shape[1:]))
        row += rows
    file.create_virtual_dataset(name, layout)


def with_attributes(path, name, values, **attributes):
    with h5py.File(path, "a") as file:
        file[name] = values
        file[name].attrs.update(attributes)


def octave_variable(file, name, values, kind="matrix"):
    """`values` has the shape that h5py shows."""
    group = file.create_group(name)
    group.attrs["OCTAVE_NEW_FORMAT"] = np.uint8(1)
    group["type"] = np.bytes_(kind)
    group["value"] = values


def seurat_sparse(file, name, matrix):
    matrix = matrix.tocsc()
    for member in "indptr", "indices", "data":
        file[f"{name}/{member}"] = getattr(matrix, member)
    file[name].attrs["dims"] = np.array(matrix.shape, "i4")


def r_logical(file, name, values):
    """As hdf5r saves it: 2 is NA."""
    kind = h5py.enum_dtype({"FALSE": 0, "TRUE": 1, "NA": 2}, basetype="u1")
    file.create_dataset(name, data=np.asarray(values, "u1"), dtype=kind)
