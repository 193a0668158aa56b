/* Sharing the rows of ALS's kernels among threads. */
#include "cpu/als/als.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/descriptor.h"
#include "core/pages.h"
#include "cpu/als/fused_step.h"
#include "cpu/als/lists.h"
#include "cpu/common/region.h"
#include "cpu/engine.h"
#include "cpu/gemm/gemm.h"

/* The count of values whose pass costs about as much as waking one thread. */
static const double THREAD_COST = 5e4;
/* Each thread takes about this many ranges of rows, so that all finish close together. */
enum { RANGES_PER_THREAD = 64 };

/* An allocation begins with a cache line that holds its size. */
static int64_t capacity_of(const void *allocation) {
  return allocation ? *(const int64_t *)allocation : 0;
}

static gsyrk_status allocate(gs_engine *engine, void *stream, int64_t bytes, void **memory,
                             gs_error *error) {
  (void)stream;
  int64_t *allocation = engine->spare;
  engine->spare = NULL;
  if (capacity_of(allocation) < bytes) {
    free(allocation);
    allocation = gs_allocate_pages(GS_CACHE_LINE + bytes);
    if (!allocation)
      return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for %" PRId64 " bytes of scratch", bytes);
    *allocation = bytes;
  }
  *memory = (char *)allocation + GS_CACHE_LINE;
  return GSYRK_OK;
}

static void release(gs_engine *engine, void *stream, void *memory) {
  (void)stream;
  free(engine->spare);
  engine->spare = (char *)memory - GS_CACHE_LINE;
}

typedef void row_function(const gs_als_kernels *kernels, const void *arguments, int64_t row,
                          gs_findings *findings);

static gsyrk_status for_each_row(gs_engine *engine, int64_t rows, double values,
                                 row_function *function, const void *arguments, gs_error *error) {
  gs_threads threads = gs_threads_for_cost(engine->threads, values, THREAD_COST);
  int64_t step = 1 + rows / threads.count / RANGES_PER_THREAD;
  gs_region region;
  gs_region_open(&region);
#pragma omp parallel num_threads(threads.count)
  {
    gs_region_enter(&region);
    gs_findings *findings = &gs_this_thread(threads).workspaces->findings;
#pragma omp for schedule(dynamic) nowait
    for (int64_t first = 0; first < rows; first += step) {
      int64_t end = gs_interrupted() ? first : gs_min(first + step, rows);
      for (int64_t row = first; row < end; row++)
        function(engine->isa->als, arguments, row, findings);
    }
    gs_region_leave(&region);
  }
  return gs_interrupt_status(error);
}

static void pass_entries(const gs_als_kernels *kernels, const void *arguments, int64_t row,
                         gs_findings *findings) {
  gs_range list;
  gs_pass_entries(kernels, arguments, row, &list, findings);
}

static gsyrk_status entry_pass(gs_engine *engine, void *stream, const gs_entry_pass *pass,
                               gs_error *error) {
  (void)stream;
  double values = (double)pass->als.entries * (double)(pass->columns + 4);
  return for_each_row(engine, pass->als.rows, values, pass_entries, pass, error);
}

static void pass_row(const gs_als_kernels *kernels, const void *arguments, int64_t row,
                     gs_findings *findings) {
  const gs_row_pass *pass = arguments;
  gs_range list = gs_list_of(pass->als.offsets, pass->als.entries, row, findings);
  if (!pass->scores ||
      gs_has_good_indices(kernels, pass->als.indices, pass->als.others, row, list, findings)) {
    kernels->row_pass(pass, row, list);
    return;
  }
  gs_row_pass rest = *pass;
  rest.biases = NULL;
  rest.fit = NULL;
  kernels->row_pass(&rest, row, list);
  if (pass->biases) pass->biases[row] = NAN;
  if (pass->fit) pass->fit[row] = NAN;
}

static gsyrk_status row_pass(gs_engine *engine, void *stream, const gs_row_pass *pass,
                             gs_error *error) {
  (void)stream;
  const gsyrk_als *p = &pass->als;
  double values = (double)p->rows * (double)(pass->penalty ? p->dim + 8 : 8) +
                  (pass->scores ? 8 * (double)p->entries : 0);
  return for_each_row(engine, p->rows, values, pass_row, pass, error);
}

static void write_ridge_term(const gs_als_kernels *kernels, const void *arguments, int64_t row,
                             gs_findings *findings) {
  (void)findings;
  const gs_dense_term *term = arguments;
  gs_combination c = {.columns = term->columns, .out = term->out, .out_stride = term->out_stride};
  if (term->ridges) {
    c.a = term->x + term->first;
    c.a_stride = term->x_stride;
    c.a_scale = -term->ridges[row];
  }
  kernels->combine(&c, row);
}

/* On the CPU, a row of a product does not depend on the other rows. */
static gsyrk_status dense_term(gs_engine *engine, void *stream, const gs_dense_term *term,
                               gs_error *error) {
  (void)stream;
  GS_TRY(for_each_row(engine, term->rows, (double)(term->rows * term->columns), write_ridge_term,
                      term, error));
  int64_t most_rows = GSYRK_MAX_PAGE_BYTES / (int64_t)sizeof(float) / GSYRK_MAX_ALS_DIM;
  for (int64_t first = 0; term->depth && first < term->rows; first += most_rows) {
    float *out = term->out + first * term->out_stride;
    gsyrk_product given = {.size = sizeof given,
                           .scaled = 1,
                           .alpha = term->scale,
                           .beta = 1,
                           .m = gs_min(most_rows, term->rows - first),
                           .n = term->columns,
                           .k = term->depth,
                           .batches = 1,
                           .a = term->x + first * term->x_stride,
                           .lda = term->x_stride,
                           .b = term->matrix,
                           .ldb = term->matrix_stride,
                           .c = out,
                           .ld_out = term->out_stride};
    gsyrk_product product;
    GS_TRY(gs_product_read(&given, out, &product, error));
    GS_TRY(gs_cpu_gemm(engine->isa, engine->threads, &product, out, error));
  }
  return GSYRK_OK;
}

static void combine_row(const gs_als_kernels *kernels, const void *arguments, int64_t row,
                        gs_findings *findings) {
  (void)findings;
  kernels->combine(arguments, row);
}

static gsyrk_status combine(gs_engine *engine, void *stream, const gs_combination *c,
                            gs_error *error) {
  (void)stream;
  return for_each_row(engine, c->rows, (double)(c->rows * c->columns), combine_row, c, error);
}

static gsyrk_status count_up(gs_engine *engine, void *stream, const gs_counting *counting,
                             gs_error *error) {
  (void)engine;
  (void)stream;
  (void)error;
  for (int64_t at = 0; at < counting->size; at++)
    counting->indices[at] = at < counting->count ? (int32_t)at : -1;
  return GSYRK_OK;
}

/* A chunk sum is shared among threads as rows of this many values. */
enum { SUMS_AT_ONCE = 512 };

static void add_some_chunks(const gs_als_kernels *kernels, const void *arguments, int64_t row,
                            gs_findings *findings) {
  (void)kernels;
  (void)findings;
  const gs_chunk_sum *sum = arguments;
  int64_t first = row * SUMS_AT_ONCE, count = gs_min(SUMS_AT_ONCE, sum->size - first);
  double totals[SUMS_AT_ONCE] = {0};
  for (int64_t chunk = 0; chunk < sum->count; chunk++)
    for (int64_t at = 0; at < count; at++)
      totals[at] += sum->chunks[chunk * sum->size + first + at];
  for (int64_t at = 0; at < count; at++) sum->out[first + at] = (float)totals[at];
}

static gsyrk_status add_chunks(gs_engine *engine, void *stream, const gs_chunk_sum *sum,
                               gs_error *error) {
  (void)stream;
  return for_each_row(engine, gs_ceil_div(sum->size, SUMS_AT_ONCE),
                      (double)(sum->count * sum->size), add_some_chunks, sum, error);
}

static void select_for_user(const gs_als_kernels *kernels, const void *arguments, int64_t row,
                            gs_findings *findings) {
  const gs_top_selection *s = arguments;
  const gsyrk_ranking *r = &s->ranking;
  int64_t user = s->first_user + row;
  float *products = (float *)s->products + row * s->stride;
  gs_range list =
      r->offsets ? gs_list_of(r->offsets, r->entries, user, findings) : (gs_range){0, 0};
  if (s->first_item == 0) gs_has_good_indices(kernels, r->indices, r->items, user, list, findings);
  for (int64_t at = list.begin; at < list.end; at++) {
    uint64_t column = (uint64_t)(r->indices[at] - s->first_item);
    if (column < (uint64_t)s->items) products[column] = NAN;
  }
  kernels->select(s, user, products);
}

static gsyrk_status select_top(gs_engine *engine, void *stream, const gs_top_selection *selection,
                               gs_error *error) {
  (void)stream;
  return for_each_row(engine, selection->users, (double)(selection->users * selection->items),
                      select_for_user, selection, error);
}

const gs_als_ops gs_cpu_als = {.allocate = allocate,
                               .release = release,
                               .entry_pass = entry_pass,
                               .row_pass = row_pass,
                               .dense_term = dense_term,
                               .combine = combine,
                               .count_up = count_up,
                               .add_chunks = add_chunks,
                               .select = select_top,
                               .fused_step = gs_cpu_fused_step,
                               .exact_dim = 32,
                               .block = GS_FUSED_BLOCK,
                               .chunk_items = 528,
                               .chunk_scores = 1 << 20};
