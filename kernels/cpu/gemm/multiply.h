/* A patch's sums: which operands are packed, and the order of the tiles. */
#pragma once

#include "kernels/cpu/gemm/pack.h"
#include "kernels/cpu/gemm/tiny.h"

/* An operand of reals is read where it lies if it fits in the first cache or is hardly reused. */
enum { SMALL_PAGE_VALUES = (32 << 10) / GS_REAL_BYTES };

static bool reads_a_in_place(const gsyrk_product *p) {
  return p->type == REAL_TYPE &&
         (p->m * p->k <= SMALL_PAGE_VALUES || (!p->trans_a && p->n <= 16 * LANES));
}

static bool reads_b_in_place(const gsyrk_product *p) {
  return p->type == REAL_TYPE && !p->trans_b && (p->k * p->n <= SMALL_PAGE_VALUES || p->m <= 4);
}

static operand a_in_place(const gs_patch *patch, gs_range rows, gs_range terms) {
  const gsyrk_product *p = patch->product;
  return (operand){(const real *)p->a + patch->a_first + gs_offset_in_a(p, rows.begin, terms.begin),
                   patch->a_at, gs_offset_in_a(p, 1, 0), gs_offset_in_a(p, 0, 1)};
}

/* Where the patch's rows from `top` on go. Terms after the first add to what is there. */
static void aim(tiling *t, const gs_patch *patch, int64_t top, real *sums, bool first) {
  const gsyrk_product *p = patch->product;
  int64_t batch = patch->batches.begin, left = patch->columns.begin;
  t->ld_out = sums ? gs_scratch_stride(gs_span(patch->columns)) : p->ld_out;
  t->stride_out = sums ? gs_span(patch->rows) * t->ld_out : p->stride_out;
  t->out = sums ? sums + (top - patch->rows.begin) * t->ld_out
                : (real *)patch->out + batch * p->stride_out + top * p->ld_out + left;
  t->alpha = sums ? 1 : factor_of(p->alpha);
  t->beta = factor_of(p->beta);
  t->ldc = p->ldc;
  t->stride_c = p->stride_c;
  t->c = p->c && !sums ? (const real *)p->c + batch * p->stride_c + top * p->ldc + left : NULL;
  if (!first) *t = continued(*t);
}

static void multiply_slab(const gs_patch *patch, gs_range terms, real *packs, real *sums,
                          bool first, fetcher *ahead) {
  const gsyrk_product *p = patch->product;
  int64_t columns = gs_span(patch->columns), a_at[GS_GEMM_RUN], b_at[GS_GEMM_RUN];
  tiling t;
  t.ahead = ahead;
  t.batches = gs_span(patch->batches);
  t.terms = gs_span(terms);
  real *packed_a = packs, *packed_b = packs + t.batches * gs_packed_a_values(patch);
  bool packs_b = !reads_b_in_place(p);
  if (packs_b) pack_b(patch, terms, packed_b, b_at);
  for (int64_t top = patch->rows.begin; top < patch->rows.end; top += GS_GEMM_BAND) {
    gs_range rows = gs_piece(patch->rows, top, GS_GEMM_BAND);
    t.a = reads_a_in_place(p) ? a_in_place(patch, rows, terms)
                              : pack_a(patch, rows, terms, packed_a, a_at);
    aim(&t, patch, top, sums, first);
    for (int64_t left = 0, width; left < columns; left += width) {
      width = strip_width(columns - left);
      int64_t offset = patch->b_first + gs_offset_in_b(p, terms.begin, patch->columns.begin + left);
      t.b = packs_b ? (operand){packed_b + left * t.terms, b_at, width, 1}
                    : (operand){(const real *)p->b + offset, patch->b_at, p->ldb, 1};
      if (is_tiny(&t, columns))
        tinies[t.terms - 1][columns - 1](&t, gs_span(rows));
      else
        multiply_strip(&t, gs_span(rows), left, columns - left);
    }
  }
}

/* An empty sum is that of one term, 0 times 0. */
static void multiply_nothing(const gs_patch *patch, real *sums) {
  static const int64_t same_page[GS_GEMM_RUN];
  static const real zeros[MOST_VECTORS * LANES];
  operand zero = {.values = zeros, .at = same_page, .column_step = 1};
  tiling t = {zero, zero, gs_span(patch->batches), .terms = 1, .ahead = &(fetcher){0}};
  aim(&t, patch, patch->rows.begin, sums, true);
  int64_t columns = gs_span(patch->columns);
  for (int64_t left = 0; left < columns; left += strip_width(columns - left))
    multiply_strip(&t, gs_span(patch->rows), left, columns - left);
}

static void multiply(const gs_patch *patch, gs_range terms, void *packs, void *sums) {
  if (gs_span(terms) == 0) {
    multiply_nothing(patch, sums);
    return;
  }
  fetcher ahead = {0};
  if (patch->next[0].start)
    start_fetching(&ahead, patch->next,
                   gs_span(patch->batches) * gs_ceil_div(gs_span(terms), PANEL) *
                       count_tiles(gs_span(patch->rows), gs_span(patch->columns)));
  for (int64_t term = terms.begin; term < terms.end; term += GS_GEMM_DEPTH)
    multiply_slab(patch, gs_piece(terms, term, GS_GEMM_DEPTH), packs, sums, term == terms.begin,
                  &ahead);
}
