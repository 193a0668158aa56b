/* Reading a model file, to report on it, check it or continue it. io/model/factors.h reads one as a
 * job's input. */
#pragma once

#include "io/model/model.h"

/* All zero when it is closed. */
typedef struct gs_model_reader {
  const char *path;
  int64_t file; /* an hid_t */
  gs_model model;
  int64_t rows[GS_SIDES], dim; /* 0 if the file has no factors */
  bool truncated;
} gs_model_reader;

/* Fails with GSYRK_INVALID unless this is a model with sound attributes. The path must outlive the
 * reader, which is closed after a failure. */
gsyrk_status gs_model_reader_open(const char *path, gs_model_reader *reader, gs_error *error);

void gs_model_reader_close(gs_model_reader *reader);

/* Reads rows of an array of factors or biases, without gaps. */
gsyrk_status gs_model_read_array(const gs_model_reader *reader, gs_als_copy result,
                                 gs_als_array array, gs_als_range rows, float *values,
                                 gs_error *error);

typedef void gs_damage_visitor(void *state, const char *dataset);

/* Reads every dataset that has a checksum from the disk, and calls `visit`, unless that is null,
 * with the name of each that differs. Returns how many do. */
int gs_model_find_damage(const gs_model_reader *reader, gs_damage_visitor *visit, void *state);
