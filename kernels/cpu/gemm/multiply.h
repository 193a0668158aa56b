/* Computing a task: which operands are packed, and in what order the tiles run. */
#pragma once

#include "kernels/cpu/gemm/pack.h"
#include "kernels/cpu/gemm/tiny.h"
#include "kernels/interrupt.h"

/* An operand of reals is not packed if it fits in L1, or if each value is used only a few times. */
enum { SMALL_PAGE_VALUES = (32 << 10) / GS_REAL_BYTES };

static bool reads_a_in_place(const gsyrk_product *p) {
  return p->type == REAL_TYPE &&
         (p->m * p->k <= SMALL_PAGE_VALUES || (!p->trans_a && p->n <= 16 * SIMD_WIDTH));
}

static bool reads_b_in_place(const gsyrk_product *p) {
  return p->type == REAL_TYPE && !p->trans_b && (p->k * p->n <= SMALL_PAGE_VALUES || p->m <= 4);
}

static operand a_in_place(const gs_gemm_task *task, gs_range rows, gs_range terms) {
  const gsyrk_product *p = task->product;
  return (operand){(const real *)p->a + task->a_first + gs_offset_in_a(p, rows.begin, terms.begin),
                   task->a_at, gs_offset_in_a(p, 1, 0), gs_offset_in_a(p, 0, 1)};
}

/* Sets where the task's rows from `top` on are written: to `sums`, or to the output if that is
   null. Unless these are the first terms, they are added to what is there. */
static void set_destination(tile_arguments *t, const gs_gemm_task *task, int64_t top, real *sums,
                            bool first) {
  const gsyrk_product *p = task->product;
  int64_t batch = task->batches.begin, left = task->columns.begin;
  t->ld_out = sums ? gs_scratch_stride(gs_count(task->columns)) : p->ld_out;
  t->stride_out = sums ? gs_count(task->rows) * t->ld_out : p->stride_out;
  t->out = sums ? sums + (top - task->rows.begin) * t->ld_out
                : (real *)task->out + batch * p->stride_out + top * p->ld_out + left;
  t->alpha = sums ? 1 : to_real(p->alpha);
  t->beta = to_real(p->beta);
  t->ldc = p->ldc;
  t->stride_c = p->stride_c;
  t->c = p->c && !sums ? (const real *)p->c + batch * p->stride_c + top * p->ldc + left : NULL;
  if (!first) *t = accumulating(*t);
}

/* Computes up to GS_PACKED_TERMS terms of the task. */
static void pack_and_multiply(const gs_gemm_task *task, gs_range terms, real *packs, real *sums,
                              bool first, task_prefetcher *prefetcher) {
  const gsyrk_product *p = task->product;
  int64_t columns = gs_count(task->columns), a_at[GS_TASK_BATCHES], b_at[GS_TASK_BATCHES];
  tile_arguments t;
  t.prefetcher = prefetcher;
  t.batches = gs_count(task->batches);
  t.terms = gs_count(terms);
  real *packed_a = packs, *packed_b = packs + t.batches * gs_packed_a_values(task);
  bool packs_b = !reads_b_in_place(p);
  if (packs_b) pack_b(task, terms, packed_b, b_at);
  for (int64_t top = task->rows.begin; top < task->rows.end; top += GS_PACKED_ROWS) {
    gs_range rows = gs_subrange(task->rows, top, GS_PACKED_ROWS);
    t.a = reads_a_in_place(p) ? a_in_place(task, rows, terms)
                              : pack_a(task, rows, terms, packed_a, a_at);
    set_destination(&t, task, top, sums, first);
    for (int64_t left = 0, width; left < columns; left += width) {
      width = strip_width(columns - left);
      int64_t offset = task->b_first + gs_offset_in_b(p, terms.begin, task->columns.begin + left);
      t.b = packs_b ? (operand){packed_b + left * t.terms, b_at, width, 1}
                    : (operand){(const real *)p->b + offset, task->b_at, p->ldb, 1};
      if (is_tiny(&t, columns))
        tiny_kernels[t.terms - 1][columns - 1](&t, gs_count(rows));
      else
        multiply_strip(&t, gs_count(rows), left, columns - left);
    }
  }
}

/* Where k is 0, the tiles run on the single term 0 times 0, and so still apply beta and c. */
static void multiply_no_terms(const gs_gemm_task *task, real *sums) {
  static const int64_t same_page[GS_TASK_BATCHES];
  static const real zeros[MOST_VECS * SIMD_WIDTH];
  operand zero = {.values = zeros, .at = same_page, .column_step = 1};
  tile_arguments t = {zero, zero, gs_count(task->batches), .terms = 1,
                      .prefetcher = &(task_prefetcher){0}};
  set_destination(&t, task, task->rows.begin, sums, true);
  int64_t columns = gs_count(task->columns);
  for (int64_t left = 0; left < columns; left += strip_width(columns - left))
    multiply_strip(&t, gs_count(task->rows), left, columns - left);
}

static void multiply(const gs_gemm_task *task, gs_range terms, void *packs, void *sums) {
  if (gs_count(terms) == 0) {
    multiply_no_terms(task, sums);
    return;
  }
  task_prefetcher prefetcher = {0};
  if (task->next[0].start)
    start_prefetching(&prefetcher, task->next,
                      gs_count(task->batches) * gs_ceil_div(gs_count(terms), PANEL_TERMS) *
                          count_tiles(gs_count(task->rows), gs_count(task->columns)));
  for (int64_t term = terms.begin; term < terms.end; term += GS_PACKED_TERMS) {
    if (term > terms.begin && gs_interrupted()) return;
    pack_and_multiply(task, gs_subrange(terms, term, GS_PACKED_TERMS), packs, sums,
                      term == terms.begin, &prefetcher);
  }
}
