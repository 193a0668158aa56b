/* The inputs of gemm: stacks of pages (matrices), and the indices that pick from them.
 *
 * Nothing here calls MPI. Bad input, a damaged file included, gives GSYRK_INVALID and a message
 * that is escaped for display. A read gives GSYRK_FAILED once an input file has changed. */
#pragma once

#include "io/array/indices.h"
#include "io/problem/array_set.h"
#include "io/problem/notes.h"

typedef enum gs_gemm_role {
  GS_A,
  GS_B,
  GS_C,
  GS_A_INDICES,
  GS_B_INDICES,
  GS_GEMM_ROLES
} gs_gemm_role;

/* Zero means "not given", except for alpha. The strings must outlive the input. */
typedef struct gs_gemm_input_options {
  const char *path;
  const char *arrays[GS_GEMM_ROLES];
  gsyrk_product product; /* the fields that no array decides, such as alpha and trans_a */
  bool has_order, has_index_base;
  int32_t index_base;
  bool is_columns[GS_GEMM_ROLES]; /* the array is [L, M], and each page is one column of M */
  int64_t conventions;            /* the version of gs_conventions */
  bool shapes_only; /* a dry run: this node's memory is no limit, and arrays may be unwritten */
} gs_gemm_input_options;

/* How one of the input arrays is read, as a stack of pages. In an array of indices, each page is
 * one index, which counts from 0. */
typedef struct gs_stack {
  const char *name;           /* the option's, without its dashes */
  const gs_array_info *array; /* null for a role that the job does not have */
  gsyrk_type type;
  int64_t pages, page_values;
  int32_t index_base;  /* of an array of indices */
  bool picked;         /* indices choose a page for each batch */
  bool shared;         /* all batches need all of it: it is picked from, or a single page */
  bool needs_checking; /* it may hold invalid values, so it is also read before the job starts */
} gs_stack;

typedef struct gs_gemm_input gs_gemm_input;

/* Opens the arrays, and checks all that can be told without reading their values. On failure *input
 * is null. */
gsyrk_status gs_gemm_input_open(const gs_gemm_input_options *options, gs_gemm_input **input,
                                gs_error *error);

/* Closes the arrays and frees the input. Accepts null. */
void gs_gemm_input_close(gs_gemm_input *input);

/* The whole job, with every type filled in, and no pointer, stride or count of pages. */
const gsyrk_product *gs_gemm_input_product(const gs_gemm_input *input);

/* How a role's array is read. */
const gs_stack *gs_gemm_input_stack(const gs_gemm_input *input, gs_gemm_role role);

/* The arrays, numbered by gs_gemm_role, and their files. */
gs_array_set *gs_gemm_input_arrays(gs_gemm_input *input);

/* How many pages to read at a time, to come near `bytes`. */
int64_t gs_gemm_input_pages_per_read(const gs_gemm_input *input, gs_gemm_role role, int64_t bytes);

/* Reads and checks `count` pages of a, b or c, and writes them `stride` values apart. */
gsyrk_status gs_gemm_input_read(gs_gemm_input *input, gs_gemm_role role, int64_t first,
                                int64_t count, void *values, int64_t stride, gs_error *error);

/* Reads and checks the indices of `count` batches, and adds to `counts`. */
gsyrk_status gs_gemm_input_read_indices(gs_gemm_input *input, gs_gemm_role role, int64_t first,
                                        int64_t count, void *indices, gs_index_counts *counts,
                                        gs_error *error);

/* Fills in the notes that describe the inputs. `counts` are those of a's indices and of b's. */
void gs_gemm_input_describe(const gs_gemm_input *input, const gs_index_counts counts[2],
                            gs_input_notes *notes);

/* The role of the indices that pick from a or b. */
static inline gs_gemm_role gs_indices_of(gs_gemm_role operand) {
  return operand + GS_A_INDICES - GS_A;
}

/* The role that these indices pick from. */
static inline gs_gemm_role gs_picked_by(gs_gemm_role indices) {
  return indices - GS_A_INDICES + GS_A;
}
