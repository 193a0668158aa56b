/* The filters that a dataset's chunks have passed through. */
#pragma once

#include "core/error.h"
#include "io/h5.h"

/* Refuses a dataset with a filter that HDF5 cannot load. It registers lzf and zstd where they are
 * needed, because Debian 12 has no plug-in for either that loads. `creation` is the
 * dataset's creation property list. */
gsyrk_status gs_hdf5_check_filters(hid_t creation, const char *label, gs_error *error);
