/* The half step. kernels/als.h has the quadratic that it minimises for each row x.
 *
 * An exact step is one solve for x. A step in blocks (iALS++) keeps each entry's score, and for
 * each block b of columns solves for the change d of x[b]:
 *
 *     (sum w y[b] y[b]' + a G[b, b] + ridge I) d = sum (t - w s) y[b] - a x G[:, b] - ridge x[b]
 */
#include "als/step.h"

#include "core/descriptor.h"

typedef struct step {
  const gs_als_queue *queue;
  const gsyrk_als *p;
  float *scores, *weights, *rhs; /* [entries]; each is null where it is not needed */
  float *ridges;                 /* [rows] */
  float *base;                   /* [block, block] */
  float *prior, *solution;       /* [rows, block] */
  float *slice;                  /* [others, block], or null to read the columns where they are */
  int32_t *info;                 /* [rows] */
} step;

enum { SCRATCH_ARRAYS = 9 };

static bool is_exact(const gsyrk_als *p) { return p->block == p->dim; }

int32_t gs_als_default_block(const gs_als_ops *ops, int64_t dim) {
  return dim <= ops->exact_dim ? (int32_t)dim : ops->block;
}

/* Whether the back end takes each row through all its blocks in one kernel. */
static bool is_fused(const gs_als_queue *queue, const gsyrk_als *p) {
  return queue && queue->backend->als->fused_step && !is_exact(p) &&
         p->block == queue->backend->als->block;
}

/* Some columns of long rows fall into few of a CPU's cache sets, and lie on many pages. A copy pays
   where each row is gathered several times. */
static bool copies_slices(const gs_als_queue *queue, const gsyrk_als *p) {
  return !queue->backend->device && !is_exact(p) && p->entries / 4 >= p->others;
}

static void list_scratch(step *s, bool needs_fit, gs_scratch_array arrays[SCRATCH_ARRAYS]) {
  const gsyrk_als *p = s->p;
  int64_t size = sizeof(float), entries = p->entries * size, rows = p->rows * size;
  bool blocks = !is_exact(p), implicit = p->loss == GSYRK_LOSS_IMPLICIT;
  bool solves = !is_fused(s->queue, p);
  gs_scratch_array all[SCRATCH_ARRAYS] = {
      {&s->scores, blocks || needs_fit || gs_als_has_biases(p) ? entries : 0},
      {&s->weights, implicit ? entries : 0},
      {&s->rhs, blocks || p->loss != GSYRK_LOSS_IALS ? entries : 0},
      {&s->ridges, blocks || !implicit ? rows : 0},
      {&s->base, solves && gs_als_gram_weight(p) != 0 ? size * p->block * p->block : 0},
      {&s->prior, solves && blocks ? rows * p->block : 0},
      {&s->solution, solves && (blocks || p->stride != p->dim) ? rows * p->block : 0},
      {&s->slice,
       solves && s->queue && copies_slices(s->queue, p) ? size * p->others * p->block : 0},
      {&s->info, rows}};
  for (int at = 0; at < SCRATCH_ARRAYS; at++) arrays[at] = all[at];
}

int64_t gs_als_step_bytes(const gsyrk_als *als) {
  gs_scratch_array arrays[SCRATCH_ARRAYS];
  list_scratch(&(step){.p = als}, true, arrays);
  return gs_als_bytes_of(arrays, SCRATCH_ARRAYS);
}

/* A pass that computes the scores from all the columns. */
static gs_entry_pass scoring(const gsyrk_als *p, float *scores) {
  gs_entry_pass pass = {
      *p, p->dim, p->factors, p->other_factors, p->stride, .right_stride = p->stride};
  pass.scores = scores;
  return pass;
}

/* Some columns of the other side's factors. */
typedef struct slice {
  int64_t first, columns;
  const float *values;
  int64_t stride;
} slice;

/* Solves the systems of those columns, with the prior if there is one. */
static gsyrk_status solve(const step *s, slice y, float *solution) {
  const gsyrk_als *p = s->p;
  int64_t first = y.first, columns = y.columns;
  const gs_als_queue *q = s->queue;
  if (s->base)
    GS_TRY(gs_als_scale(q, columns, columns, gs_als_gram_weight(p),
                        p->other_gram + first * p->dim + first, p->dim, s->base, columns));
  gsyrk_problem given = {.size = sizeof given,
                         .source = y.values,
                         .vectors = p->others,
                         .dim = columns,
                         .source_stride = y.stride,
                         .indices = p->indices,
                         .batches = p->rows,
                         .length = p->length,
                         .offsets = p->offsets,
                         .entries = p->entries,
                         .custom_pad = 1,
                         .pad = INT64_MAX, /* which no index is */
                         .weights = s->weights,
                         .base = s->base,
                         .ridge = p->ridge,
                         .ridges = p->loss == GSYRK_LOSS_IMPLICIT ? NULL : s->ridges,
                         .rhs = s->rhs,
                         .rhs_value = s->rhs ? 0 : 1,
                         .prior = s->prior};
  gsyrk_problem problem;
  GS_TRY(gs_problem_read(&given, &problem, q->error));
  gsyrk_solve_results results = {.size = sizeof results, .info = s->info};
  results.solution = solution;
  return q->backend->solve(q->engine, q->stream, &problem, &results, q->error);
}

/* Writes the ridges and the biases. Sets `last` to the pass that writes the weights and rhs of the
   first solve. */
static gsyrk_status prepare(const step *s, gs_entry_pass *last) {
  const gsyrk_als *p = s->p;
  bool blocks = !is_exact(p);
  if (s->ridges)
    GS_TRY(GS_ENQUEUE(s->queue, row_pass,
                      &(gs_row_pass){*p, .clear_empty = blocks, .ridges = s->ridges}));
  gs_entry_pass pass = blocks ? scoring(p, s->scores) : (gs_entry_pass){.als = *p};
  if (gs_als_has_biases(p)) {
    pass = scoring(p, s->scores);
    GS_TRY(GS_ENQUEUE(s->queue, entry_pass, &pass));
    GS_TRY(GS_ENQUEUE(s->queue, row_pass, &(gs_row_pass){*p, s->scores, .biases = p->biases}));
    pass = (gs_entry_pass){.als = *p};
    if (blocks) pass.old_scores = pass.scores = s->scores;
  }
  pass.weights = s->weights;
  pass.rhs = s->rhs;
  *last = pass;
  return GSYRK_OK;
}

static gsyrk_status solve_exactly(const step *s, bool needs_scores) {
  const gsyrk_als *p = s->p;
  GS_TRY(solve(s, (slice){0, p->dim, p->other_factors, p->stride},
               s->solution ? s->solution : p->factors));
  if (s->solution)
    GS_TRY(gs_als_scale(s->queue, p->rows, p->dim, 1, s->solution, p->dim, p->factors, p->stride));
  gs_entry_pass pass = scoring(p, s->scores);
  return needs_scores ? GS_ENQUEUE(s->queue, entry_pass, &pass) : GSYRK_OK;
}

static gsyrk_status solve_block(const step *s, int64_t first, bool needs_scores) {
  const gsyrk_als *p = s->p;
  int64_t columns = gs_min(p->block, p->dim - first);
  GS_TRY(GS_ENQUEUE(s->queue, dense_term,
                    &(gs_dense_term){.rows = p->rows,
                                     .depth = s->base ? p->dim : 0,
                                     .columns = columns,
                                     .x = p->factors,
                                     .matrix = s->base ? p->other_gram + first : NULL,
                                     .out = s->prior,
                                     .x_stride = p->stride,
                                     .matrix_stride = p->dim,
                                     .out_stride = columns,
                                     .scale = -gs_als_gram_weight(p),
                                     .ridges = s->ridges,
                                     .first = first}));
  slice y = {first, columns, gs_element_at(p->other_factors, first, GSYRK_F32), p->stride};
  if (s->slice) {
    GS_TRY(gs_als_scale(s->queue, p->others, columns, 1, y.values, y.stride, s->slice, columns));
    y = (slice){first, columns, s->slice, columns};
  }
  GS_TRY(solve(s, y, s->solution));
  float *x = p->factors + first;
  GS_TRY(GS_ENQUEUE(
      s->queue, combine,
      &(gs_combination){p->rows, columns, x, s->solution, x, p->stride, columns, p->stride, 1, 1}));
  bool last = first + columns == p->dim;
  if (last && !needs_scores) return GSYRK_OK;
  return GS_ENQUEUE(s->queue, entry_pass,
                    &(gs_entry_pass){.als = *p,
                                     .columns = columns,
                                     .left = s->solution,
                                     .right = y.values,
                                     .left_stride = columns,
                                     .right_stride = y.stride,
                                     .old_scores = s->scores,
                                     .scores = s->scores,
                                     .rhs = last ? NULL : s->rhs});
}

static gsyrk_status sum_rows(const gs_als_queue *queue, const gsyrk_als *p, const float *scores,
                             gs_row_losses to) {
  gs_row_pass pass = {*p, to.fit ? scores : NULL, .fit = to.fit, .penalty = to.penalty};
  return to.fit || to.penalty ? GS_ENQUEUE(queue, row_pass, &pass) : GSYRK_OK;
}

static gsyrk_status run(const step *s, gs_row_losses losses) {
  const gsyrk_als *p = s->p;
  gs_entry_pass pass;
  GS_TRY(prepare(s, &pass));
  if (is_fused(s->queue, p)) {
    GS_TRY(GS_ENQUEUE(s->queue, fused_step, &pass));
    return sum_rows(s->queue, p, s->scores, losses);
  }
  if (s->rhs) GS_TRY(GS_ENQUEUE(s->queue, entry_pass, &pass));
  if (is_exact(p))
    GS_TRY(solve_exactly(s, losses.fit));
  else
    for (int64_t first = 0; first < p->dim; first += p->block)
      GS_TRY(solve_block(s, first, losses.fit));
  return sum_rows(s->queue, p, s->scores, losses);
}

gsyrk_status gs_als_step(const gs_als_queue *queue, const gsyrk_als *als, gs_row_losses losses) {
  step s = {.queue = queue, .p = als};
  gs_scratch_array arrays[SCRATCH_ARRAYS];
  list_scratch(&s, losses.fit, arrays);
  void *memory;
  GS_TRY(gs_als_allocate(queue, arrays, SCRATCH_ARRAYS, &memory));
  gsyrk_status status = run(&s, losses);
  gs_als_release(queue, memory);
  return status;
}

gsyrk_status gs_als_loss(const gs_als_queue *queue, const gsyrk_als *als, gs_row_losses losses) {
  float *scores;
  void *memory;
  gs_scratch_array array = {&scores, losses.fit ? als->entries * (int64_t)sizeof *scores : 0};
  GS_TRY(gs_als_allocate(queue, &array, 1, &memory));
  gs_entry_pass pass = scoring(als, scores);
  gsyrk_status status = scores ? GS_ENQUEUE(queue, entry_pass, &pass) : GSYRK_OK;
  if (status == GSYRK_OK) status = sum_rows(queue, als, scores, losses);
  gs_als_release(queue, memory);
  return status;
}
