/* What the front ends share about eigh's vectors: which of them a user's words choose, and their
 * layout for MATLAB. */
#pragma once

#include <stdbool.h>

#include "gsyrk.h"

#define GS_VECTOR_CHOICES "all|none|smallest:R|largest:R"

typedef struct gs_vector_choice {
  enum { GS_ALL_VECTORS, GS_NO_VECTORS, GS_SMALLEST_VECTORS, GS_LARGEST_VECTORS } which;
  int64_t count; /* R, or 0 */
} gs_vector_choice;

/* Reads one of GS_VECTOR_CHOICES, with R from 1. Returns false for any other text. */
bool gs_vector_choice_parse(const char *text, gs_vector_choice *choice);

/* Sets first_vector and vector_count, which is 0 for none. Returns false if R exceeds the side. */
bool gs_vector_choice_apply(gs_vector_choice choice, int64_t side, gsyrk_eigh_results *results);

/* Turns [batches, side, count] in host memory into [batches, count, side], which MATLAB sees as
 * side by count by batches. Returns false if there is no memory for that. */
bool gs_vectors_to_column_order(void *vectors, gsyrk_type type, int64_t batches, int64_t side,
                                int64_t count);
