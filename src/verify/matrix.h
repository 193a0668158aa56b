/* A batch's whole G in extended precision, without the rows and columns of the inner form's
 * padding. A "place" is an index into a stored result, which has that padding, and a "row" is one
 * into this matrix. */
#pragma once

#include "verify/reference.h"

typedef struct gs_exact_matrix {
  const gs_reference *batch;
  int64_t side;
  int64_t *places;  /* [side]: that of each row */
  gs_exact *g;      /* [side, side] */
  gs_exact *scales; /* [side]: the diagonal with every term made positive */
  bool finite;
} gs_exact_matrix;

/* Free the matrix even after a failure. Returns GS_STOPPED on a signal. */
gsyrk_status gs_exact_matrix_load(gs_reference *batch, gs_exact_matrix *matrix, gs_error *error);

void gs_exact_matrix_free(gs_exact_matrix *matrix);

/* Whether a place in a solution, an inverse or a power is computed. The others hold 0: those of
 * padding, and all in an empty batch. */
bool gs_is_computed(const gs_reference *batch, int64_t place);

/* Whether `rows` stored rows of a result hold 0 in those other places. With `square`, the result
 * must also be symmetric. */
bool gs_has_its_zeros(const gs_reference *batch, const void *result, int64_t rows, bool square);
