/* A model's factors and biases as a job's input, from a file of any format that has arrays of
 * their names. */
#pragma once

#include "io/model/ids.h"
#include "io/problem/array_set.h"

/* Their roles in an array set. Each side's are numbered like the sides. */
enum { GS_FACTORS = 0, GS_BIASES = GS_SIDES, GS_MEAN = 2 * GS_SIDES, GS_MODEL_ROLES };

typedef struct gs_factors_input {
  gs_array_set set; /* its `input` is the model's path */
  int64_t rows[GS_SIDES], dim;
  bool has_biases;
  double mean; /* 0 if there is none */
} gs_factors_input;

/* Opens and prepares the arrays, once set.input is set. Close the set even after a failure. */
gsyrk_status gs_factors_open(gs_factors_input *input, gs_error *error);

/* Opens a further dataset of the model, which must have `rows` values, in a role of the caller's.
 */
gsyrk_status gs_factors_open_vector(gs_factors_input *input, int role, const char *dataset,
                                    int64_t rows, gs_error *error);

/* Reads rows of a role's array, and stores them `stride` values apart. The mean is read as f64, and
 * the others as f32. */
gsyrk_status gs_factors_read(gs_factors_input *input, int role, int64_t first, int64_t rows,
                             void *values, int64_t stride, gs_error *error);

/* Reads a side's ids, if the model has them. Free them even after a failure. */
gsyrk_status gs_factors_read_ids(const gs_factors_input *input, gs_als_side side, gs_ids *ids,
                                 gs_error *error);

/* The name of a role's array. */
const char *gs_model_role_name(int role);
