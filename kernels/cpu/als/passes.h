/* The passes over a row's entries, and over its factors. */
#pragma once

#include "kernels/cpu/als/kernels.h"
#include "kernels/cpu/common/rows.h"

enum {
  ROWS_AHEAD = 12,         /* that `combine` prefetches */
  SCORES_AT_ONCE = 256,    /* on the stack, between computing them and using them */
  PREFETCHED_VALUES = 1024 /* of the vectors ahead: enough to cover the latency of memory */
};

static int64_t find_bad_index(const int32_t *indices, gs_range entries, int64_t limit) {
  uint32_t largest = 0;
  for (int64_t at = entries.begin; at < entries.end; at++)
    largest = (uint32_t)indices[at] > largest ? (uint32_t)indices[at] : largest;
  if (largest < limit) return entries.end;
  while (entries.begin < entries.end && (uint32_t)indices[entries.begin] < limit) entries.begin++;
  return entries.begin;
}

/* The products of `left` with four vectors, of at least SIMD_WIDTH columns. The last load overlaps
   the one before it, so that nothing past the columns is read. */
SPECIALIZED quad dot_four_vectors(const float *left, const float *const right[QUAD],
                                  int64_t columns) {
  vec sums[QUAD] = {0};
  int64_t at = 0;
  for (; at + SIMD_WIDTH <= columns; at += SIMD_WIDTH) {
    vec values = load(left + at);
    UNROLLED for (int k = 0; k < QUAD; k++) sums[k] += values * load(right[k] + at);
  }
  if (at < columns) {
    int64_t last = columns - SIMD_WIDTH;
    vec values = blend(first_elements(at - last), (vec){0}, load(left + last));
    UNROLLED for (int k = 0; k < QUAD; k++) sums[k] += values * load(right[k] + last);
  }
  return add_across(add_across(reduce_to_quad(sums[0]), reduce_to_quad(sums[2])),
                    add_across(reduce_to_quad(sums[1]), reduce_to_quad(sums[3])));
}

SPECIALIZED quad dot_four_short_vectors(const float *left, const float *const right[QUAD],
                                        int64_t columns) {
  quad sums = {0};
  for (int64_t at = 0; at < columns; at++)
    sums += left[at] * (quad){right[0][at], right[1][at], right[2][at], right[3][at]};
  return sums;
}

/* The entry may be another row's, so its index is not known to be good. */
SPECIALIZED void prefetch_vector(const gs_entry_pass *pass, int64_t columns, int64_t entry) {
  uintptr_t index = (uint32_t)pass->als.indices[gs_min(entry, pass->als.entries - 1)];
  uintptr_t first = (uintptr_t)pass->right + index * (uintptr_t)pass->right_stride * sizeof(float);
  for (int64_t at = 0; at < columns * (int64_t)sizeof(float); at += GS_CACHE_LINE)
    prefetch(first + (uintptr_t)at);
}

SPECIALIZED void find_products_as(int64_t columns, const gs_entry_pass *pass, int64_t row,
                                  gs_range entries, quad *products) {
  const float *left = pass->left + row * pass->left_stride;
  int64_t ahead = QUAD + PREFETCHED_VALUES / gs_max(columns, 32);
  for (int64_t first = entries.begin; first < entries.end; first += QUAD) {
    const float *right[QUAD];
    UNROLLED for (int k = 0; k < QUAD; k++) {
      right[k] =
          pass->right + pass->als.indices[gs_min(first + k, entries.end - 1)] * pass->right_stride;
      prefetch_vector(pass, columns, first + k + ahead);
    }
    *products++ = columns >= SIMD_WIDTH ? dot_four_vectors(left, right, columns)
                                        : dot_four_short_vectors(left, right, columns);
  }
}

/* With the usual widths of a block as constants, the row stays in registers. */
static void find_products(const gs_entry_pass *pass, int64_t row, gs_range entries,
                          quad *products) {
  if (pass->columns == 16)
    find_products_as(16, pass, row, entries, products);
  else if (pass->columns == 64)
    find_products_as(64, pass, row, entries, products);
  else
    find_products_as(pass->columns, pass, row, entries, products);
}

/* Each output has a loop of its own, and the loss is a constant, so that the loops vectorise. */
SPECIALIZED void write_terms(gsyrk_loss loss, const gs_entry_pass *pass, int64_t row,
                             gs_range entries, const float *scores) {
  const gsyrk_als *given = &pass->als;
  const gsyrk_als p = {.loss = loss,
                       .alpha = given->alpha,
                       .mean = given->mean,
                       .ratings = given->ratings,
                       .other_biases = given->other_biases};
  const int32_t *indices = given->indices;
  float bias = gs_als_has_biases(&p) ? given->biases[row] : 0;
  float *restrict weights = pass->weights, *restrict rhs = pass->rhs;
  if (weights)
    for (int64_t at = entries.begin; at < entries.end; at++)
      weights[at] = gs_als_terms_of(&p, at, indices[at], bias).weight;
  if (rhs)
    for (int64_t at = entries.begin; at < entries.end; at++)
      rhs[at] =
          gs_als_residual(gs_als_terms_of(&p, at, indices[at], bias), scores[at - entries.begin]);
}

static void entry_pass(const gs_entry_pass *pass, int64_t row, gs_range entries) {
  for (int64_t first = entries.begin; first < entries.end; first += SCORES_AT_ONCE) {
    gs_range some = gs_subrange(entries, first, SCORES_AT_ONCE);
    int64_t count = gs_count(some);
    _Alignas(GS_CACHE_LINE) float scores[SCORES_AT_ONCE];
    if (pass->columns)
      find_products(pass, row, some, (quad *)scores);
    else
      memset(scores, 0, count * sizeof *scores);
    if (pass->old_scores)
      for (int64_t at = 0; at < count; at++) scores[at] += pass->old_scores[first + at];
    if (pass->scores) memcpy(pass->scores + first, scores, count * sizeof *scores);
    gsyrk_loss loss = pass->als.loss;
    if (loss == GSYRK_LOSS_IMPLICIT) write_terms(GSYRK_LOSS_IMPLICIT, pass, row, some, scores);
    if (loss == GSYRK_LOSS_IALS) write_terms(GSYRK_LOSS_IALS, pass, row, some, scores);
    if (loss == GSYRK_LOSS_EXPLICIT) write_terms(GSYRK_LOSS_EXPLICIT, pass, row, some, scores);
  }
}

static double sum_of_squares(const float *values, int64_t count) {
  enum { SUMS = 8 };
  double sums[SUMS] = {0}, total = 0;
  int64_t at = 0;
  for (; at + SUMS <= count; at += SUMS)
    for (int k = 0; k < SUMS; k++) sums[k] += (double)values[at + k] * values[at + k];
  for (; at < count; at++) total += (double)values[at] * values[at];
  for (int k = 0; k < SUMS; k++) total += sums[k];
  return total;
}

static void row_pass(const gs_row_pass *pass, int64_t row, gs_range entries) {
  const gsyrk_als *p = &pass->als;
  int64_t count = gs_count(entries);
  float *factors = p->factors + row * p->stride, bias = gs_als_has_biases(p) ? p->biases[row] : 0;
  if (pass->clear_empty && count == 0) memset(factors, 0, p->dim * sizeof *factors);
  if (pass->ridges) pass->ridges[row] = (float)gs_als_ridge(p, count);
  if (pass->penalty)
    pass->penalty[row] = gs_als_penalty(p, count, sum_of_squares(factors, p->dim), bias);
  if (pass->biases) {
    double sum = 0;
    for (int64_t at = entries.begin; at < entries.end; at++)
      sum += gs_als_residual(gs_als_terms_of(p, at, p->indices[at], 0), pass->scores[at]);
    pass->biases[row] = gs_als_best_bias(p, count, sum);
  }
  if (pass->fit) {
    double sum = 0;
    for (int64_t at = entries.begin; at < entries.end; at++)
      sum += gs_als_fit(p, gs_als_terms_of(p, at, p->indices[at], bias), pass->scores[at]);
    pass->fit[row] = sum;
  }
}

/* The output may be an input, but no value depends on another's place. */
SPECIALIZED void combine_values(gs_combination c, const float *a, const float *b, float *out) {
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (int64_t at = 0; at < c.columns; at++)
    out[at] = gs_combined(&c, a ? a[at] : 0, b ? b[at] : 0);
}

static void combine(const gs_combination *c, int64_t row) {
  const float *a = c->a ? c->a + row * c->a_stride : NULL,
              *b = c->b ? c->b + row * c->b_stride : NULL;
  float *out = c->out + row * c->out_stride;
  /* The processor's own prefetching does not follow a few columns from one long row to the next. */
  if (a) prefetch((uintptr_t)a + ROWS_AHEAD * c->a_stride * sizeof *a);
  if (a && b)
    combine_values(*c, a, b, out);
  else if (a)
    combine_values(*c, a, NULL, out);
  else
    combine_values(*c, NULL, b, out);
}
