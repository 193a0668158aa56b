/* The inputs of gram, solve and eigh. They are opened and checked once, and then read by blocks.
 *
 * Nothing here calls MPI. Bad input, a damaged file included, gives GSYRK_INVALID and a message
 * that is escaped for display. A read gives GSYRK_FAILED once an input file has changed. */
#pragma once

#include <stdbool.h>

#include "core/error.h"
#include "io/array/indices.h"
#include "io/array/regroup.h"
#include "io/problem/array_set.h"
#include "io/problem/notes.h"

typedef enum gs_gram_role {
  GS_SOURCE,
  GS_BASE,
  GS_RESPONSE,
  GS_OFFSETS, /* this one and those below are read block by block */
  GS_INDICES,
  GS_WEIGHTS,
  GS_RHS,
  GS_CENTERS,
  GS_RIDGES,
  GS_APPLY,
  GS_GRAM_ROLES
} gs_gram_role;

/* The option's name without its dashes: "source", "center", "ridge" and so on. */
const char *gs_gram_role_name(gs_gram_role role);

/* Zero means "not given". The strings must outlive the input. */
typedef struct gs_gram_input_options {
  const char *path;
  const char *arrays[GS_GRAM_ROLES]; /* "group/name" or "other.h5:/name" */
  int64_t dim;
  bool has_index_base, has_pad;
  int32_t index_base;
  int64_t pad;
  int64_t conventions;   /* the version of gs_conventions */
  gsyrk_problem problem; /* with the fields set that no array decides, such as form and ridge */
  int64_t max_side;      /* GSYRK_MAX_GRAM_SIDE by default */
  int64_t memory;   /* bytes that the source, or one batch, may take; this machine's by default */
  bool shapes_only; /* a dry run: arrays that were never written are only noted */
} gs_gram_input_options;

typedef struct gs_gram_input gs_gram_input;

/* Opens the arrays, and checks all that can be told without reading their values. On failure *input
 * is null. */
gsyrk_status gs_gram_input_open(const gs_gram_input_options *options, gs_gram_input **input,
                                gs_error *error);

/* Closes the arrays and frees the input. Accepts null. */
void gs_gram_input_close(gs_gram_input *input);

/* The whole job, with every default filled in and no pointer set. Indices count from 0 and pad with
 * -1, strides equal dim, and entries is always set. With offsets, length is 0 until
 * gs_gram_input_set_longest. */
const gsyrk_problem *gs_gram_input_problem(const gs_gram_input *input);

/* A role's array, or null if the job has none. A sparse matrix gives GS_INDICES and GS_OFFSETS. */
const gs_array_info *gs_gram_input_array(const gs_gram_input *input, gs_gram_role role);

/* The arrays, numbered by gs_gram_role, and their files. */
gs_array_set *gs_gram_input_arrays(gs_gram_input *input);

/* What regroups the lists, if they are a sparse matrix that is not stored by them; else null. */
gs_regrouping *gs_gram_input_regrouping(gs_gram_input *input);

/* GS_RESPONSE holds q values for each vector, and GS_APPLY q rows for each batch. */
typedef struct gs_gram_sets {
  int64_t count; /* q; 1 without the array */
  bool has_axis; /* whether the array has an axis for q, which its results then have too */
} gs_gram_sets;

gs_gram_sets gs_gram_input_sets(const gs_gram_input *input, gs_gram_role role);

/* How many rows of the source or the response to read at a time: near `bytes`, at least one, and
 * whole chunks if possible. */
int64_t gs_gram_input_rows_per_read(const gs_gram_input *input, gs_gram_role role, int64_t bytes);

/* Reads dim values of source_type for each vector, `stride` values apart. */
gsyrk_status gs_gram_input_read_source(gs_gram_input *input, int64_t first, int64_t count,
                                       void *vectors, int64_t stride, gs_error *error);

/* Reads whole rows of GS_RESPONSE or GS_APPLY, as gs_real_type. */
gsyrk_status gs_gram_input_read_rows(gs_gram_input *input, gs_gram_role role, int64_t first,
                                     int64_t count, void *values, gs_error *error);

/* Reads [dim, dim] values of gs_real_type. Refuses a base that is not symmetric within
 * rounding. */
gsyrk_status gs_gram_input_read_base(gs_gram_input *input, void *base, gs_error *error);

/* Reads the batches + 1 offsets from batch `first` on, as stored, and checks them. */
gsyrk_status gs_gram_input_read_offsets(gs_gram_input *input, int64_t first, int64_t batches,
                                        int64_t *offsets, gs_error *error);

/* Takes the length of the job's longest ragged list, and checks the limits that depend on it. */
gsyrk_status gs_gram_input_set_longest(gs_gram_input *input, int64_t longest, gs_error *error);

/* Fills in a block's start, size and bytes from its batches and entries. */
void gs_gram_input_lay_out(const gs_gram_input *input, gs_block *block);

/* Reads and checks a block that has been laid out, in the types of gs_gram_input_problem and with
 * offsets that start at 0. It leaves out GS_APPLY. Adds to `counts`. */
gsyrk_status gs_gram_input_read_block(gs_gram_input *input, const gs_block *block, void *buffer,
                                      gs_index_counts *counts, gs_error *error);

/* The problem of a block whose buffer, or a device's copy of it, is at `buffer`. The caller adds
 * source, source_stride, base and response. */
gsyrk_problem gs_gram_input_block_problem(const gs_gram_input *input, const gs_block *block,
                                          const void *buffer);

/* Fills in the notes that describe the inputs. `counts` are those of all the indices. */
void gs_gram_input_describe(const gs_gram_input *input, const gs_index_counts *counts,
                            gs_input_notes *notes);
