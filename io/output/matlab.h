/* What makes an output a MATLAB v7.3 file too: a header in its user block, a class on every object,
 * two axes or more, and an empty array stored as its own extents. */
#pragma once

#include "io/output/rows.h"

enum { GS_MATLAB_HEADER_BYTES = 512 };

/* For a file that HDF5 has closed. False leaves the cause in errno. */
bool gs_matlab_put_header(int descriptor);

/* The class of a type of results, or of the ledger's bytes. */
const char *gs_matlab_class(hid_t type);

gsyrk_status gs_matlab_set_class(hid_t file, const char *object, const char *class,
                                 gs_error *error);
gsyrk_status gs_matlab_set_empty(hid_t file, const char *dataset, gs_error *error);

bool gs_matlab_is_empty(hid_t dataset);

/* The rank of an empty array, or 0 unless it has this type and at most three axes. */
int gs_matlab_empty_shape(hid_t dataset, hid_t type, hsize_t *extents);

/* Whether the output is a MAT-file, whatever its name is now. */
bool gs_is_matlab_file(hid_t file);

/* MATLAB has no records, so in a MAT-file a mark is a row of bytes. The caller closes the type. */
hid_t gs_ledger_type(hid_t file);
