"""gsyrk-import, which turns a log of ratings into a sparse matrix in an HDF5 file.

`command` is the entry point. `text` and `parquet` read a log as blocks of `rows`, `matrix` sorts
those on the disk, and `output` writes the file. Nothing else in the package imports these modules.
"""
