/* The eigenvalues and eigenvectors of a symmetric matrix, in extended precision. */
#pragma once

#include "verify/matrix.h"

typedef struct gs_exact_spectrum {
  gs_exact *values;  /* [side], in no order */
  gs_exact *vectors; /* [side, side]: a row for each value; null unless they were asked for */
} gs_exact_spectrum;

/* Decomposes a finite matrix. Free the spectrum even after a failure. Returns GS_STOPPED on a
 * signal. */
gsyrk_status gs_exact_spectrum_find(const gs_exact_matrix *matrix, bool with_vectors,
                                    gs_exact_spectrum *spectrum, gs_error *error);

void gs_exact_spectrum_free(gs_exact_spectrum *spectrum);
