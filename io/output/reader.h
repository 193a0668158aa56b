/* An output file that exists, read by one rank. Nothing in it is trusted before it is checked. */
#pragma once

#include "core/error.h"
#include "io/h5.h"
#include "io/output/format.h"

typedef struct gs_reader gs_reader;

enum { GS_MAX_DEVICE_TAGS = 8 };

/* What the sealed marks add up to. */
typedef struct gs_ledger_totals {
  int64_t blocks, batches;
  gs_warnings warnings;
  gs_device_tag devices[GS_MAX_DEVICE_TAGS];
  int device_count;
} gs_ledger_totals;

/* Refuses a file that cannot be opened, or that another program has open for writing. */
gsyrk_status gs_output_check_idle(const char *path, gs_error *error);

/* GSYRK_INVALID if this is no whole output of a known format. The path must outlive the reader. */
gsyrk_status gs_reader_open(const char *path, gs_reader **reader, gs_error *error);

/* Takes null. */
void gs_reader_close(gs_reader *reader);

const gs_contents *gs_reader_contents(const gs_reader *reader);

gsyrk_status gs_reader_marks(gs_reader *reader, int64_t first, int64_t count, gs_mark *marks,
                             gs_error *error);

/* Goes through the ledger. `done` is null, or has room for every block. */
gsyrk_status gs_reader_totals(gs_reader *reader, gs_ledger_totals *totals, bool *done,
                              gs_error *error);

/* Reads the batches of each dataset into its buffer in `results`. */
gsyrk_status gs_reader_results(gs_reader *reader, int64_t first, int64_t batches,
                               void *const *results, gs_error *error);

/* For any open HDF5 file: whether it has a ledger in which a block is not marked as done. */
bool gs_is_unfinished_output(hid_t file);
