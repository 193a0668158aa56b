/* The kernel of eigh, as the C code that launches it sees it. A group of threads decomposes one
   matrix that gram has written, and each thread owns a few neighbouring rows of it. */
#pragma once

#include "kernels/cuda/gram/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The kernel's instances, for growing sides. */
typedef enum gs_eigh_instance {
  GS_EIGH_BY_LANES,      /* a thread block is one warp, with one or more groups */
  GS_EIGH_BY_BLOCK,      /* a thread block is one group */
  GS_EIGH_PARTLY_GLOBAL, /* the same, with the matrix's first columns in global memory */
  GS_EIGH_IN_GLOBAL      /* the same, with all of it in global memory */
} gs_eigh_instance;

/* The bytes of a column that a thread owns. */
GS_INLINE GS_CONSTEXPR int gs_eigh_own_bytes(gs_eigh_instance instance) {
  return instance == GS_EIGH_BY_LANES || instance == GS_EIGH_IN_GLOBAL ? 16 : 8;
}

/* The columns whose loads start together. A matrix is filled up to a multiple of this. */
GS_INLINE GS_CONSTEXPR int gs_eigh_chunk(gs_eigh_instance instance) {
  return instance == GS_EIGH_BY_LANES ? 4 : instance == GS_EIGH_IN_GLOBAL ? 16 : 8;
}

enum { GS_EIGH_SWEEPS = 4 }; /* whose rotations are applied in one pass over the eigenvectors */

/* The pairs of reals in one of a group's arrays: one for each row, and spare ones that loops may
   read past its end, or before the start of the next array. */
GS_INLINE int gs_eigh_array_pairs(int padded, gs_eigh_instance instance) {
  return padded + gs_eigh_chunk(instance) + GS_EIGH_SWEEPS;
}

enum { GS_EIGH_MOST_WARPS = 16 };

/* A group's shared memory, in pairs, and an odd count against bank conflicts:
 *
 *     the tridiagonal matrix      one array
 *     work                        GS_EIGH_SWEEPS arrays
 *     lines and order             two int16_t for each row
 *     the warps' partial sums     GS_EIGH_MOST_WARPS pairs, unless the group is within a warp
 */
GS_INLINE int gs_eigh_group_pairs(int padded, gs_eigh_instance instance, int real_bytes) {
  int arrays = (1 + GS_EIGH_SWEEPS) * gs_eigh_array_pairs(padded, instance);
  int of_warps = instance == GS_EIGH_BY_LANES ? 0 : GS_EIGH_MOST_WARPS;
  return (arrays + 2 * padded / real_bytes + of_warps) | 1;
}

/* Shared memory holds the last columns of the thread block's matrices, and then its
   groups' pairs. A column of each group's matrix lies beside that of the next group's. */
typedef struct gs_eigh_args {
  gs_gram_call call; /* `gram` holds the full matrices, in the arithmetic's type */
  gsyrk_eigh_results results;
  void *matrices;         /* real [batches, global_columns, stride]: the first columns */
  int32_t global_columns; /* a multiple of GS_EIGH_SWEEPS */
  int32_t side, padded;   /* the latter is a multiple of the chunk */
  int32_t stride;         /* reals from one column to the next */
  int32_t group_size;     /* a power of two within a warp, or a multiple of the warp */
} gs_eigh_args;

const void *gs_eigh_kernel(gsyrk_type real, gs_eigh_instance instance);

#ifdef __cplusplus
}
#endif
