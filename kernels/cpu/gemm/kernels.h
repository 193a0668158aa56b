/* The CPU kernels of a product: one source, built for each instruction set and for sums in f32, f64
 * and i64. "Real" is the sum's type, even if that is i64.
 */
#pragma once

#include "kernels/cpu/kernels.h"
#include "kernels/product.h"

enum {
  /* Operands are packed this many terms at a time, so that a strip of b stays in the first cache,
   */
  GS_GEMM_DEPTH = 256,
  /* and a this many rows at a time, so that they stay in the second. */
  GS_GEMM_BAND = 96,
  /* The most batches in a patch. */
  GS_GEMM_RUN = 128
};

/* Memory that may be prefetched, but need not exist. */
typedef struct gs_stretch {
  uintptr_t start;
  int64_t bytes;
} gs_stretch;

enum { GS_STRETCHES = 3 };

/* The same rows and columns of some consecutive batches: whole small pages, or a block of one. */
typedef struct gs_patch {
  const gsyrk_product *product;
  void *out; /* of the whole call */
  gs_range batches, rows, columns;
  /* The patch's batch l takes the page that lies a_first + a_at[l] values into a. */
  int64_t a_first, b_first;
  const int64_t *a_at, *b_at;
  gs_stretch next[GS_STRETCHES]; /* of a, b and the output: what the next patch will touch */
} gs_patch;

/* Values from one row of reals in scratch to the next: an odd count of cache lines, if long. */
GS_INLINE int64_t gs_scratch_stride(int64_t values) {
  return gs_round_up(values, GS_MOST_LANES) | (values > GS_PANEL_TERMS ? GS_MOST_LANES : 0);
}

/* Reals in a patch's sums, which are [batches, rows, gs_scratch_stride(columns)]. */
GS_INLINE int64_t gs_sum_values(const gs_patch *patch) {
  return gs_span(patch->batches) * gs_span(patch->rows) *
         gs_scratch_stride(gs_span(patch->columns));
}

/* Reals in one batch's packed a, and in its packed b. */
GS_INLINE int64_t gs_packed_a_values(const gs_patch *patch) {
  return gs_min(gs_span(patch->rows), GS_GEMM_BAND) *
         gs_scratch_stride(gs_min(patch->product->k, GS_GEMM_DEPTH));
}

GS_INLINE int64_t gs_packed_b_values(const gs_patch *patch) {
  return gs_min(patch->product->k, GS_GEMM_DEPTH) *
         gs_round_up(gs_span(patch->columns), GS_MOST_LANES);
}

typedef struct gs_gemm_kernels {
  int64_t lanes;
  /* Sums over some terms, of floats at most a part's, into `sums`. If that is null it writes the
     output itself, with alpha and beta, which must then be of reals. `packs` has room for every
     batch's packed a and b. */
  void (*multiply)(const gs_patch *patch, gs_range terms, void *packs, void *sums);
  /* Rounds alpha sums + beta c into the output, and returns the overflows. Floats only. */
  int64_t (*finish)(const gs_patch *patch, const void *sums);
} gs_gemm_kernels;

extern const gs_gemm_kernels gs_portable_gemm_f32, gs_portable_gemm_f64, gs_portable_gemm_i64;
extern const gs_gemm_kernels gs_avx2_gemm_f32, gs_avx2_gemm_f64, gs_avx2_gemm_i64;
extern const gs_gemm_kernels gs_avx512_gemm_f32, gs_avx512_gemm_f64, gs_avx512_gemm_i64;
