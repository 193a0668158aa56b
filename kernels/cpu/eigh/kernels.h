/* The kernels that find eigenvalues and eigenvectors, and write what follows from them. Their
 * matrices have the leading dimension gs_row_stride(side). */
#pragma once

#include "kernels/cpu/common/batch.h"

typedef enum gs_outcome { GS_DECOMPOSED, GS_NOT_FINITE, GS_NOT_CONVERGED } gs_outcome;

/* A matrix's eigenvalues and eigenvectors, as reals in scratch, in no particular order. */
typedef struct gs_spectrum {
  gs_outcome outcome;  /* the rest is valid only if this is GS_DECOMPOSED */
  const void *values;  /* value k is at k * pair_step */
  const void *vectors; /* its vector's component i is at k * pair_step + i * component_step */
  int64_t pair_step, component_step;
} gs_spectrum;

/* Matrices up to this side are decomposed in groups, with one in each SIMD element. */
enum { GS_MAX_EIGH_GROUP_SIDE = 48 };

/* Divide and conquer cuts a larger one into leaves of at most this side, which form groups. */
enum { GS_LEAF_SIDE = 16 };

/* The reals in which a group is decomposed: a matrix, with a column of padding, and three rows. */
GS_INLINE int64_t gs_group_values(int64_t side) {
  return (side + 3) * (side | 1) * GS_MAX_SIMD_WIDTH;
}

/* The reals at the start of the kernels' memory that hold the input, and that `write` uses
   afterwards. A spectrum lies past them. */
GS_INLINE int64_t gs_eigh_input_values(int64_t side) {
  int64_t rows = 3 * (gs_round_up(side, GS_MAX_SIMD_WIDTH) + GS_MAX_SIMD_WIDTH);
  if (side <= GS_MAX_EIGH_GROUP_SIDE) rows = gs_max(rows, (side + 1) * GS_MAX_SIMD_WIDTH);
  return rows * gs_row_stride(side);
}

/* The reals of the kernels' memory. One matrix alone takes a further matrix, and rows for a strip
   and for some vectors. */
GS_INLINE int64_t gs_eigh_values(int64_t side) {
  int64_t alone =
      (gs_round_up(side, GS_MAX_SIMD_WIDTH) + 5 * GS_MAX_SIMD_WIDTH) * gs_row_stride(side) +
      gs_group_values(GS_LEAF_SIDE);
  return gs_eigh_input_values(side) +
         gs_max(alone, side <= GS_MAX_EIGH_GROUP_SIDE ? gs_group_values(side) : 0);
}

/* The rows of a batch's G that are not padding. Only those are decomposed. */
GS_INLINE int64_t gs_used_side(const gs_batch *batch) {
  return batch->problem->form == GSYRK_INNER ? batch->count : batch->problem->dim;
}

typedef struct gs_eigh_kernels {
  int64_t simd_width;

  /* Moves the rows and columns of the inner form's padding to the end of G's lower triangle. */
  void (*move_padding_last)(const gs_batch *batch, const gs_submatrix *gram);
  /* Decomposes the first `used` rows of the lower triangle at the start of `memory`. It may leave
     out the vectors whose places in the ascending order are not `wanted`. */
  gs_spectrum (*decompose)(void *memory, int64_t side, int64_t used, gs_range wanted);
  /* Decomposes simd_width lower triangles, each of `side` rows, that follow each other from the
     start of `memory`. Matrix i counts as zero unless bit i of `present` is set. */
  void (*decompose_group)(void *memory, int64_t side, uint32_t present, bool with_vectors,
                          gs_spectrum *spectra);
  /* Writes a batch's values, vectors and power to the start of the results, and adds to the count
     of overflows. Returns false if the power does not exist, and leaves that unwritten. */
  bool (*write)(const gs_batch *batch, const gs_spectrum *spectrum, const gsyrk_eigh_results *to,
                void *memory, int64_t *overflows);
  /* The same for the first `count` batches of a group at once, without a power. They must all have
     been decomposed, and have no padding in G. Returns the count of overflows. */
  int64_t (*write_group)(const gsyrk_problem *problem, int64_t count, const gsyrk_eigh_results *to,
                         void *memory);
} gs_eigh_kernels;
