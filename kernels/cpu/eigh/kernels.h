/* The kernels that find eigenvalues and eigenvectors, and write what follows from them. */
#pragma once

#include "kernels/cpu/common/batch.h"

typedef enum gs_outcome { GS_DECOMPOSED, GS_NOT_FINITE, GS_NOT_CONVERGED } gs_outcome;

/* A matrix's eigenvalues and eigenvectors, as reals in scratch, in no particular order. */
typedef struct gs_spectrum {
  gs_outcome outcome;  /* the rest is valid only if this is GS_DECOMPOSED */
  const void *values;  /* value k is at k * step */
  const void *vectors; /* its vector's component i is at k * vector_step + i * step */
  int64_t vector_step, step;
} gs_spectrum;

/* The QL iteration collects the rotations of this many sweeps before it applies them. */
enum { GS_QL_SWEEPS = 16 };

/* Two matrices, the cosines and sines of the sweeps, and a few vectors. */
GS_INLINE int64_t gs_decomposition_rows(int64_t side) {
  return 2 * (gs_round_up(side, GS_MAX_SIMD_WIDTH) + GS_QL_SWEEPS) + 8;
}

/* The reals that `decompose` works in, the matrix included. */
GS_INLINE int64_t gs_decomposition_values(int64_t side) {
  return gs_decomposition_rows(side) * gs_row_stride(side);
}

/* The reals of scratch that `write` takes: three matrices and three bands of rows. */
GS_INLINE int64_t gs_writing_values(int64_t side) {
  return 3 * (gs_round_up(side, GS_MAX_SIMD_WIDTH) + GS_MAX_SIMD_WIDTH) * gs_row_stride(side);
}

/* The rows of a batch's G that are not padding. Only those are decomposed. */
GS_INLINE int64_t gs_used_side(const gs_batch *batch) {
  return batch->problem->form == GSYRK_INNER ? batch->count : batch->problem->dim;
}

typedef struct gs_eigh_kernels {
  /* Moves the rows and columns of the inner form's padding to the end of G's lower triangle. */
  void (*move_padding_last)(const gs_batch *batch, const gs_submatrix *gram);
  /* Decomposes the matrix whose lower triangle is at the start of `memory`. It may leave out the
     vectors whose places in the ascending order are not `wanted`. */
  gs_spectrum (*decompose)(void *memory, int64_t side, int64_t stride, gs_range wanted);
  /* Writes a batch's values, vectors and power to the start of the results, and adds to the count
     of overflows. Returns false if the power does not exist, and leaves that unwritten. */
  bool (*write)(const gs_batch *batch, const gs_spectrum *spectrum, const gsyrk_eigh_results *to,
                void *scratch, int64_t *overflows);
} gs_eigh_kernels;
