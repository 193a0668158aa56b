#include "cpu/common/batch.h"

#include "cpu/common/long_sum.h"
#include "cpu/common/reals.h"
#include "kernels/interrupt.h"

/* The scratch that holds a batch's centre and totals, whichever threads help to compute them. */
static const gs_batch_arrays *arrays_of(const gs_open_batch *open) {
  return &open->threads.workspaces->arrays;
}

typedef struct list_scan {
  const gs_open_batch *open;
  gs_list_summary total;
} list_scan;

static void scan_part(void *context, gs_workspace *workspace, gs_range entries, void *part) {
  (void)workspace;
  const gs_open_batch *open = ((list_scan *)context)->open;
  *(gs_list_summary *)part = open->kernels->scan(open->batch.problem, entries);
}

static void add_summary(void *context, const void *summary) {
  gs_list_summary *total = &((list_scan *)context)->total;
  const gs_list_summary *part = summary;
  if (total->count == 0 || part->heaviest > total->heaviest) {
    total->heaviest = part->heaviest;
    total->heaviest_entry = part->heaviest_entry;
  }
  if (total->bad_entry < 0) total->bad_entry = part->bad_entry;
  total->count += part->count;
  total->weight += part->weight;
}

static gs_list_summary scan_list(const gs_open_batch *open) {
  gs_range entries = open->batch.entries;
  if (gs_count(entries) <= GS_PART_TERMS) return open->kernels->scan(open->batch.problem, entries);
  list_scan scan = {open, {.bad_entry = -1}};
  gs_list_summary part;
  gs_sum_in_parts(open->threads, entries,
                  &(gs_long_sum){scan_part, add_summary, &scan, &part, sizeof part});
  return scan.total;
}

typedef struct vector_sum {
  const gs_open_batch *open;
  const void *factors;
  double constant;
} vector_sum;

static void sum_vector_part(void *context, gs_workspace *workspace, gs_range entries, void *part) {
  const vector_sum *sum = context;
  sum->open->kernels->sum_vectors(&sum->open->batch, entries, sum->factors, sum->constant,
                                  workspace->arrays.panels, part);
}

static void add_vector(void *context, const void *part) {
  const gs_open_batch *open = ((vector_sum *)context)->open;
  gs_add_to_totals(arrays_of(open)->vector_totals, part, GSYRK_F64, open->batch.problem->dim);
}

/* The sum of the centred vectors, each times its factor, or times `constant` if there are none. */
static double *sum_vectors(const gs_open_batch *open, const void *factors, double constant) {
  const gs_batch_arrays *arrays = arrays_of(open);
  int64_t dim = open->batch.problem->dim;
  int64_t bytes = gs_round_up(dim + 1, GS_MAX_SIMD_WIDTH) * (int64_t)sizeof(double);
  vector_sum sum = {open, factors, constant};
  memset(arrays->vector_totals, 0, dim * sizeof(double));
  gs_sum_in_parts(open->threads, open->batch.entries,
                  &(gs_long_sum){sum_vector_part, add_vector, &sum, arrays->vector, bytes});
  return arrays->vector_totals;
}

/* Sets the centre to the mean, by averaging the differences from an anchor. Those are small even
   where the vectors are far from the origin, so the sum loses no digits to that distance. */
static void average_around(const gs_open_batch *open, const void *anchor, gsyrk_type type,
                           double weight) {
  const gsyrk_problem *p = open->batch.problem;
  open->kernels->set_center(&open->batch, anchor, type, NULL);
  double *shift = sum_vectors(open, p->weights, 1);
  for (int64_t at = 0; at < p->dim; at++) shift[at] /= weight;
  open->kernels->set_center(&open->batch, anchor, type, shift);
}

/* The first anchor is the vector with the largest weight. If that is an outlier, the mean is off by
   a rounding error of its distance. G bears that, but b takes the error once for each entry. So for
   b the mean is taken again, with the first result as the anchor. */
static void center_on_mean(const gs_open_batch *open, const gs_list_summary *list, bool needs_b) {
  const gsyrk_problem *p = open->batch.problem;
  const char *heaviest =
      (const char *)p->source + gs_vector_offset(p, gs_stored_index(p, list->heaviest_entry));
  average_around(open, heaviest, p->source_type, list->weight);
  if (needs_b) average_around(open, open->batch.center_high, gs_real_type(p), list->weight);
}

static void find_center(gs_open_batch *open, const gs_list_summary *list, bool needs_b) {
  gs_batch *batch = &open->batch;
  const gsyrk_problem *p = batch->problem;
  batch->center_high = arrays_of(open)->center_high;
  batch->center_low = arrays_of(open)->center_low;
  if (p->centering == GSYRK_CENTER_MEAN) {
    center_on_mean(open, list, needs_b);
    return;
  }
  const void *given = gs_element_at(p->centers, batch->number * p->center_stride, p->center_type);
  open->kernels->set_center(batch, given, p->center_type, NULL);
}

static bool refuse(gs_threads threads, gs_findings cause) {
  gs_findings_add(&threads.workspaces->findings, &cause);
  return false;
}

bool gs_batch_open(const gs_gram_kernels *kernels, gs_threads threads, const gsyrk_problem *problem,
                   int64_t number, bool needs_b, gs_open_batch *open) {
  *open = (gs_open_batch){{.problem = problem, .number = number}, kernels, threads};
  gs_batch *batch = &open->batch;
  if (!gs_batch_entries(problem, number, &batch->entries))
    return refuse(threads, (gs_findings){.fault = GS_BAD_OFFSETS,
                                         .batch = number,
                                         .position = batch->entries.begin,
                                         .value = batch->entries.end});
  gs_list_summary list = scan_list(open);
  /* An interrupt may have left some indices unchecked. */
  if (gs_count(batch->entries) > GS_PART_TERMS && gs_interrupted()) return false;
  batch->count = list.count;
  batch->divisor = gs_any_divisor(problem, list.count, list.weight);
  if (list.bad_entry >= 0)
    return refuse(threads, (gs_findings){.fault = GS_BAD_INDEX,
                                         .batch = number,
                                         .position = list.bad_entry - batch->entries.begin,
                                         .value = gs_stored_index(problem, list.bad_entry)});
  if (batch->divisor <= 0) return refuse(threads, (gs_findings){.undefined_means = 1});
  if (!problem->centering || list.count == 0 || problem->dim == 0) return true;
  if (problem->centering == GSYRK_CENTER_MEAN && list.weight == 0)
    return refuse(threads, (gs_findings){.undefined_means = 1});
  find_center(open, &list, needs_b);
  return true;
}

bool gs_batch_open_uncounted(const gs_gram_kernels *kernels, gs_threads threads,
                             const gsyrk_problem *problem, int64_t number, bool needs_b,
                             gs_open_batch *open) {
  int64_t counted = threads.workspaces->findings.undefined_means;
  bool opened = gs_batch_open(kernels, threads, problem, number, needs_b, open);
  threads.workspaces->findings.undefined_means = counted;
  return opened;
}

/* A sum of matrices: a submatrix of G, or the b of some responses. */
typedef struct submatrix_sum {
  const gs_open_batch *open;
  const gs_submatrix *submatrix;
  int64_t stride; /* of a part, and of the totals */
  bool of_responses;
} submatrix_sum;

static void multiply_part(void *context, gs_workspace *workspace, gs_range terms, void *part) {
  const submatrix_sum *sum = context;
  const gs_batch *batch = &sum->open->batch;
  const gs_gram_kernels *kernels = sum->open->kernels;
  gs_submatrix partial = {sum->submatrix->rows, sum->submatrix->columns, part, sum->stride};
  if (sum->of_responses)
    kernels->sum_responses(batch, terms, &partial, workspace->arrays.panels);
  else
    kernels->multiply(batch, terms, &partial, workspace->arrays.panels, NULL);
}

static void add_submatrix(void *context, const void *part) {
  const submatrix_sum *sum = context;
  gs_add_to_totals(arrays_of(sum->open)->submatrix_totals, part,
                   gs_real_type(sum->open->batch.problem),
                   gs_count(sum->submatrix->rows) * sum->stride);
}

static void multiply_in_parts(submatrix_sum sum, gs_range terms) {
  const gs_batch_arrays *arrays = arrays_of(sum.open);
  const gs_submatrix *submatrix = sum.submatrix;
  gsyrk_type real = gs_real_type(sum.open->batch.problem);
  int64_t rows = gs_count(submatrix->rows);
  int64_t bytes = gs_round_up(rows, GS_MAX_SIMD_WIDTH) * sum.stride * gs_type_size(real);
  memset(arrays->submatrix_totals, 0, rows * sum.stride * sizeof(double));
  gs_sum_in_parts(
      sum.open->threads, terms,
      &(gs_long_sum){multiply_part, add_submatrix, &sum, arrays->spare_submatrix, bytes});
  for (int64_t row = 0; row < rows; row++)
    gs_round_totals((char *)submatrix->values + row * submatrix->stride * gs_type_size(real),
                    arrays->submatrix_totals + row * sum.stride, real,
                    gs_count(submatrix->columns));
}

void gs_batch_submatrix(const gs_open_batch *open, const gs_submatrix *submatrix) {
  const gs_batch *batch = &open->batch;
  const gsyrk_problem *p = batch->problem;
  gs_workspace *workspace = open->threads.workspaces;
  gs_range terms = p->form == GSYRK_INNER ? (gs_range){0, p->dim} : batch->entries;
  if (gs_side(p) > GS_SUBMATRIX_SIDE && gs_interrupted()) return;
  if (gs_count(terms) <= GS_PART_TERMS)
    open->kernels->multiply(batch, terms, submatrix, workspace->arrays.panels, &workspace->pending);
  else
    multiply_in_parts((submatrix_sum){open, submatrix, gs_submatrix_stride(p), false}, terms);
  if (batch->divisor != 1) open->kernels->divide(submatrix, batch->divisor);
  if (p->base) open->kernels->add_base(p, submatrix);
  if (p->form == GSYRK_INNER && batch->count < p->length)
    open->kernels->clear_padding(batch, submatrix);
}

void gs_batch_gram(const gs_open_batch *open, const gs_submatrix *gram) {
  const gsyrk_problem *p = open->batch.problem;
  int64_t size = gs_type_size(gs_real_type(p));
  double trace = 0;
  for (int64_t row = 0; row < gram->rows.end; row += GS_SUBMATRIX_SIDE)
    for (int64_t column = 0; column <= row; column += GS_SUBMATRIX_SIDE) {
      gs_submatrix submatrix = {gs_subrange(gram->rows, row, GS_SUBMATRIX_SIDE),
                                gs_subrange(gram->columns, column, GS_SUBMATRIX_SIDE),
                                (char *)gram->values + (row * gram->stride + column) * size,
                                gram->stride};
      gs_batch_submatrix(open, &submatrix);
      if (column == row && gs_needs_trace(p)) trace += open->kernels->trace(&submatrix);
    }
  double ridge = gs_ridge(p, open->batch.number, trace);
  if (ridge != 0) open->kernels->add_ridge(&open->batch, gram, ridge);
}

static void finish_rhs(const gs_batch *batch, double *totals, void *rhs) {
  const gsyrk_problem *p = batch->problem;
  gsyrk_type real = gs_real_type(p);
  if (p->prior)
    gs_add_to_totals(totals, gs_element_at(p->prior, batch->number * p->dim, real), real, p->dim);
  gs_round_totals(rhs, totals, real, p->dim);
}

void gs_batch_rhs(const gs_open_batch *open, void *rhs) {
  const gsyrk_problem *p = open->batch.problem;
  finish_rhs(&open->batch, sum_vectors(open, p->rhs, p->rhs_value), rhs);
}

/* Short vectors have kernels without panels, and a larger G or a longer sum takes several calls. */
static bool is_gathered_once(const gs_batch *batch) {
  int64_t dim = batch->problem->dim;
  return dim > GS_MAX_SIMD_WIDTH && dim <= GS_SUBMATRIX_SIDE &&
         gs_count(batch->entries) <= GS_PART_TERMS;
}

void gs_batch_system(const gs_open_batch *open, const gs_submatrix *gram, void *rhs) {
  int64_t dim = open->batch.problem->dim;
  if (!is_gathered_once(&open->batch)) {
    gs_batch_gram(open, gram);
    gs_batch_rhs(open, rhs);
    return;
  }
  gs_open_batch both = *open;
  double *totals = both.batch.rhs_sums = arrays_of(open)->vector_totals;
  memset(totals, 0, gs_round_up(dim, GS_MAX_SIMD_WIDTH) * sizeof *totals);
  gs_batch_gram(&both, gram);
  finish_rhs(&open->batch, totals, rhs);
}

static void sum_responses(const gs_open_batch *open, const gs_submatrix *b) {
  const gs_batch *batch = &open->batch;
  if (gs_count(batch->entries) <= GS_PART_TERMS)
    open->kernels->sum_responses(batch, batch->entries, b, arrays_of(open)->panels);
  else
    multiply_in_parts((submatrix_sum){open, b, b->stride, true}, batch->entries);
}

void gs_batch_responses(const gs_open_batch *open, const gs_submatrix *gram,
                        const gs_submatrix *b) {
  const gs_batch *batch = &open->batch;
  gs_open_batch both = *open;
  if (gram && is_gathered_once(batch)) both.batch.response_sums = b;
  if (gram) gs_batch_gram(&both, gram);
  if (!both.batch.response_sums) sum_responses(open, b);
  /* Rows that begin after the columns do not lie on the diagonal, and so are divided whole. */
  gs_submatrix whole = {{1, 1 + gs_count(b->rows)}, b->columns, b->values, b->stride};
  if (batch->divisor != 1) open->kernels->divide(&whole, batch->divisor);
}
