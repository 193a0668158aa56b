/* The inputs of gemm: stacks of matrices, or pages, and the indices that pick from them.
 *
 * As in input.h, nothing calls MPI, and bad input gives GSYRK_INVALID and a message fit to show.
 */
#pragma once

#include "io/input/input.h"

typedef enum gs_term { GS_A, GS_B, GS_C, GS_A_INDICES, GS_B_INDICES, GS_TERMS } gs_term;

/* Zero means "not given", except for alpha. The strings must outlive the input. */
typedef struct gs_pages_options {
  const char *path;
  const char *arrays[GS_TERMS];
  bool has_order, has_index_base, trans_a, trans_b;
  gsyrk_order order;
  int32_t index_base;
  double alpha, beta;
  gsyrk_type out_type;
  bool shapes_only; /* a dry run, perhaps for larger nodes than this one */
} gs_pages_options;

/* A term as it is read. The pages of indices hold one value, which counts from 0. */
typedef struct gs_stack {
  const char *name;               /* the option's, without its dashes */
  const gs_array_identity *array; /* null for a term that the job does not have */
  gsyrk_type type;
  int64_t pages, page_values;
  bool picked, shared; /* picked pages, or a single one, are shared by the batches */
  bool may_be_refused; /* for its values, so it must be read once before the job starts */
} gs_stack;

typedef struct gs_pages gs_pages;

/* Checks all that metadata can tell. On failure *pages is null. */
gsyrk_status gs_pages_open(const gs_pages_options *options, gs_pages **pages, gs_error *error);

/* Takes null. */
void gs_pages_close(gs_pages *pages);

/* The whole job, with every type filled in, and no pointer, stride or count of pages. */
const gsyrk_product *gs_pages_product(const gs_pages *pages);

const gs_stack *gs_pages_stack(const gs_pages *pages, gs_term term);

/* Refuses a path that names a file which the job reads. */
gsyrk_status gs_pages_check_output(const gs_pages *pages, const char *path, gs_error *error);

/* How many pages to read at a time, to come near `bytes`. */
int64_t gs_pages_slab(const gs_pages *pages, gs_term term, int64_t bytes);

/* Reads and checks `count` pages of a, b or c, and writes them `stride` values apart. */
gsyrk_status gs_pages_read(gs_pages *pages, gs_term term, int64_t first, int64_t count,
                           void *values, int64_t stride, gs_error *error);

/* Reads and checks the indices of `count` batches, and adds to the tally. */
gsyrk_status gs_pages_read_indices(gs_pages *pages, gs_term term, int64_t first, int64_t count,
                                   void *indices, gs_input_tally *tally, gs_error *error);

/* The tallies are those of a's indices and of b's. */
void gs_pages_describe(const gs_pages *pages, const gs_input_tally tallies[2],
                       gs_input_notes *notes);

static inline gs_term gs_indices_of(gs_term operand) { return operand + GS_A_INDICES - GS_A; }
static inline gs_term gs_picked_by(gs_term indices) { return indices - GS_A_INDICES + GS_A; }
