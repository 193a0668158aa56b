/* From sums in scratch to an output that is narrower than they are, or took more than one part. */
#pragma once

#include "kernels/cpu/gemm/kernels.h"
#include "kernels/cpu/gemm/stored.h"

/* Returns minus the overflows of each lane. */
SPECIALIZED vec_mask finish_row_as(gsyrk_type type, const gsyrk_product *p, const real *sums,
                                   const char *c, char *out, int64_t count) {
  int64_t size = gs_type_size(type);
  real alpha = factor_of(p->alpha), beta = factor_of(p->beta);
  vec_mask overflows = {0};
  for (int64_t at = 0; at < count; at += LANES) {
    vec values = load(sums + at);
    if (!c)
      values *= alpha;
    else /* no limit beyond the values: another thread may be writing the next ones */
      values = combine(alpha, values, beta,
                       p->c_type == type
                           ? load_some_as(type, c + at * size, count - at, c)
                           : load_some_as(REAL_TYPE, c + at * sizeof(real), count - at, c));
    overflows += overflows_as(type, values) & first_lanes(count - at);
    if (count - at >= LANES) {
      store_as(type, out + at * size, values);
    } else {
      stored_vec last;
      store_as(type, &last, values);
      copy_bytes(out + at * size, &last, (count - at) * size);
    }
  }
  return overflows;
}

SPECIALIZED int64_t finish_as(gsyrk_type type, const gs_patch *patch, const real *sums) {
  const gsyrk_product *p = patch->product;
  int64_t left = patch->columns.begin, count = gs_span(patch->columns);
  vec_mask overflows = {0};
  for (int64_t batch = patch->batches.begin; batch < patch->batches.end; batch++)
    for (int64_t row = patch->rows.begin; row < patch->rows.end; row++) {
      int64_t in_c = (batch * p->stride_c + row * p->ldc + left) * gs_type_size(p->c_type);
      int64_t in_out = (batch * p->stride_out + row * p->ld_out + left) * gs_type_size(type);
      overflows += finish_row_as(type, p, sums, p->c ? (const char *)p->c + in_c : NULL,
                                 (char *)patch->out + in_out, count);
      sums += gs_scratch_stride(count);
    }
  int64_t total = 0;
  for (int lane = 0; lane < LANES; lane++) total -= overflows[lane];
  return total;
}

static int64_t finish(const gs_patch *patch, const void *sums) {
  return WITH_TYPE(patch->product->out_type, finish_as, patch, sums);
}
