/* Reading and checking the metadata of an existing output. */
#pragma once

#include "core/error.h"
#include "io/h5.h"
#include "io/output/format.h"

typedef struct gs_metadata {
  gs_contents contents;
  gs_layout layout;
} gs_metadata;

/* The status for a file that is a model of als, which has no ledger: see io/model. The error says
 * what the file is. */
#define GS_IS_MODEL ((gsyrk_status)102)

/* Fails with GSYRK_INVALID unless the file is an output of a known format with sound metadata. It
 * may have lost results from its end. Free the metadata even after a failure. */
gsyrk_status gs_metadata_read(const char *path, gs_metadata *metadata, gs_error *error);
void gs_metadata_free(gs_metadata *metadata);

/* Whether an open HDF5 file is an output in which some block is missing or pending. */
bool gs_is_unfinished_output(hid_t file);
