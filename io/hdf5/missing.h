/* The stored values by which netCDF and R say that a value is missing. */
#pragma once

#include "core/error.h"
#include "io/array/conventions.h"
#include "io/array/encoding.h"
#include "io/h5.h"

/* Fills in encoding->missing. The rest of the encoding must be set. */
gsyrk_status gs_hdf5_read_missing(hid_t dataset, const char *label, bool is_from_r,
                                  gs_conventions *conventions, gs_encoding *encoding,
                                  gs_error *error);
