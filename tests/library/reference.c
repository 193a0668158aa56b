/* Computes a batch's G and b from their definition, in extended precision, with their error
 * bounds. */
#include "reference.h"

#include <math.h>
#include <stdlib.h>

/* Terms that are laid out at a time. */
enum { CHUNK = 8192 };

/* A batch's entries, padding included. */
typedef struct list {
  const gsyrk_problem *problem;
  int64_t length, count;
  const double **vectors;        /* null at padding */
  double *weights;               /* 0 at padding */
  long double weight, magnitude; /* the sums of w and of |w| */
  double *anchor;                /* the centre is anchor + shift */
  double *shift;
  bool threaded; /* large enough to share among threads */
} list;

double *decode_source(const gsyrk_problem *p) {
  double *source = allocate(p->vectors * p->dim, sizeof *source);
  for (int64_t vector = 0; vector < p->vectors; vector++)
    for (int64_t at = 0; at < p->dim; at++)
      source[vector * p->dim + at] =
          get_value(p->source, p->source_type, vector * p->source_stride + at);
  return source;
}

bool is_bad_index(const gsyrk_problem *p, int64_t stored) {
  return stored != p->pad && (stored < p->index_base || stored - p->index_base >= p->vectors);
}

double weight_of(const gsyrk_problem *p, int64_t entry) {
  return p->weights ? get_value(p->weights, gs_real_type(p), entry) : 1;
}

double rhs_of(const gsyrk_problem *p, int64_t entry) {
  return p->rhs ? get_value(p->rhs, gs_real_type(p), entry) : p->rhs_value;
}

static double divisor_of(gsyrk_divisor kind, int64_t count, long double weight) {
  if (kind == GSYRK_DIVIDE_NONE || count == 0) return 1;
  if (kind == GSYRK_DIVIDE_N) return (double)count;
  if (kind == GSYRK_DIVIDE_N_MINUS_1) return (double)gs_max(count - 1, 1);
  return (double)(kind == GSYRK_DIVIDE_SUM ? weight : weight - 1);
}

reference reference_list(const gsyrk_problem *p, int64_t batch) {
  reference wanted = {.begin = p->offsets ? p->offsets[batch] : batch * p->length,
                      .end = p->offsets ? p->offsets[batch + 1] : (batch + 1) * p->length};
  if (wanted.begin < 0 || wanted.end < wanted.begin || wanted.end > p->entries ||
      wanted.end - wanted.begin > gs_longest(p)) {
    wanted.kind = BAD_OFFSETS;
    return wanted;
  }
  long double weight = 0;
  for (int64_t entry = wanted.begin; entry < wanted.end; entry++) {
    if (is_bad_index(p, get_index(p, entry))) wanted.kind = BAD_INDEX;
    if (get_index(p, entry) == p->pad) continue;
    weight += weight_of(p, entry);
    wanted.count++;
  }
  if (wanted.kind == DEFINED && p->centering == GSYRK_CENTER_MEAN && wanted.count && weight == 0)
    wanted.kind = UNDEFINED_MEAN;
  wanted.divisor = divisor_of(p->divisor, wanted.count, weight);
  if (wanted.kind == DEFINED && wanted.divisor <= 0) wanted.kind = NO_DIVISOR;
  return wanted;
}

static list read_list(const gsyrk_problem *p, const double *source, const reference *wanted) {
  list l = {.problem = p,
            .length = p->form == GSYRK_INNER ? p->length : wanted->end - wanted->begin};
  l.vectors = allocate(l.length, sizeof *l.vectors);
  l.weights = allocate(l.length, sizeof *l.weights);
  l.anchor = allocate(p->dim, sizeof *l.anchor);
  l.shift = allocate(p->dim, sizeof *l.shift);
  l.threaded = (l.length + 8) * (p->dim + 8) * gs_side(p) > 3000000;
  for (int64_t place = 0; place < wanted->end - wanted->begin; place++) {
    int64_t stored = get_index(p, wanted->begin + place);
    if (stored == p->pad) continue;
    l.vectors[place] = source + (stored - p->index_base) * p->dim;
    l.weights[place] = weight_of(p, wanted->begin + place);
    l.weight += l.weights[place];
    l.magnitude += fabs(l.weights[place]);
    l.count++;
  }
  return l;
}

static double centered(const list *l, int64_t place, int64_t at) {
  return l->vectors[place] ? l->vectors[place][at] - l->anchor[at] - l->shift[at] : 0;
}

/* Finds the mean as a nearby point, the anchor, plus a small shift. One number, even a long double,
 * would lose the digits of a mean that is far from the origin. */
static void find_mean(list *l) {
  int64_t heaviest = -1;
  for (int64_t place = 0; place < l->length; place++)
    if (l->vectors[place] && (heaviest < 0 || fabs(l->weights[place]) > fabs(l->weights[heaviest])))
      heaviest = place;
  if (heaviest < 0) return;
#pragma omp taskloop if (l->threaded)
  for (int64_t at = 0; at < l->problem->dim; at++) {
    l->anchor[at] = l->vectors[heaviest][at];
    for (int pass = 0; pass < 2; pass++) { /* the first anchor may be an outlier */
      long double sum = 0, anchor = l->anchor[at] += l->shift[at];
      for (int64_t place = 0; place < l->length; place++)
        if (l->vectors[place]) sum += l->weights[place] * (l->vectors[place][at] - anchor);
      l->shift[at] = (double)(sum / l->weight);
    }
  }
}

/* Sums a few terms at a time in double, and adds those sums in long double. */
double wide_dot(const double *a, const double *b, int64_t terms) {
  long double total = 0;
  int64_t term = 0;
  for (; term + 32 <= terms; term += 32) {
    double sums[4] = {0};
    for (int step = 0; step < 32; step += 4)
      for (int lane = 0; lane < 4; lane++)
        sums[lane] += a[term + step + lane] * b[term + step + lane];
    total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  for (; term < terms; term++) total += a[term] * b[term];
  return (double)total;
}

/* One row's terms, plain and weighted. Returns their sum of |w| x x. */
static double lay_out(const list *l, int64_t row, int64_t first, int64_t terms,
                      double *restrict plain, double *restrict weighted) {
  bool inner = l->problem->form == GSYRK_INNER;
  double square = 0;
  for (int64_t term = 0; term < terms; term++) {
    plain[term] = inner ? centered(l, row, first + term) : centered(l, first + term, row);
    weighted[term] = inner ? plain[term] : l->weights[first + term] * plain[term];
    square += fabs(weighted[term] * plain[term]);
  }
  return square;
}

/* Adds terms to the matrix, and to its diagonal as computed with |w|. */
static void add_terms(const list *l, int64_t first, int64_t terms, double *gram, double *diagonal) {
  bool inner = l->problem->form == GSYRK_INNER;
  int64_t side = gs_side(l->problem), stride = terms + 8;
  double *plain = allocate(2 * side * stride, sizeof *plain), *weighted = plain + side * stride;
#pragma omp taskloop if (l->threaded)
  for (int64_t row = 0; row < side; row++)
    diagonal[row] += lay_out(l, row, first, terms, plain + row * stride, weighted + row * stride);
#pragma omp taskloop if (l->threaded) num_tasks(l->threaded ? side : 1)
  for (int64_t row = 0; row < side; row++)
    for (int64_t column = 0; column <= row; column++)
      if (!inner || (l->vectors[row] && l->vectors[column]))
        gram[gs_triangle(row) + column] +=
            wide_dot(weighted + row * stride, plain + column * stride, terms);
  free(plain);
}

static void divide_and_add_base(const list *l, double divisor, double *gram, double *diagonal) {
  const gsyrk_problem *p = l->problem;
  for (int64_t row = 0; row < gs_side(p); row++) {
    double base = 0;
    for (int64_t column = 0; column <= row; column++, gram++) {
      if (p->base) base = get_value(p->base, gs_real_type(p), row * p->dim + column);
      *gram = *gram / divisor + base;
    }
    diagonal[row] = diagonal[row] / divisor + fabs(base);
  }
}

static void add_ridge(const list *l, int64_t batch, reference *wanted, double *diagonal) {
  const gsyrk_problem *p = l->problem;
  long double ridge = p->ridges ? get_value(p->ridges, gs_real_type(p), batch) : p->ridge;
  long double size = fabsl(ridge), trace = 0, absolute_trace = 0;
  for (int64_t row = 0; row < gs_side(p); row++) {
    trace += wanted->gram[gs_triangle(row) + row];
    absolute_trace += diagonal[row];
  }
  if (p->ridge_trace != 0) {
    ridge += p->ridge_trace * (trace > 0 ? trace : 1);
    size += fabs(p->ridge_trace) * (trace > 0 ? absolute_trace : fmaxl(absolute_trace, 1));
    if (fabsl(trace) < wanted->tolerance * absolute_trace)
      wanted->ridge_doubt = fabs(p->ridge_trace);
  }
  wanted->ridge = (double)ridge;
  for (int64_t row = 0; row < gs_side(p); row++) {
    if (p->form == GSYRK_INNER && !l->vectors[row]) continue;
    wanted->gram[gs_triangle(row) + row] += (double)ridge;
    diagonal[row] += (double)size;
  }
}

static void take_roots(const list *l, double *diagonal) {
  const gsyrk_problem *p = l->problem;
  bool use_largest = p->form == GSYRK_INNER && p->centering == GSYRK_CENTER_MEAN;
  double largest = 0;
  for (int64_t row = 0; row < gs_side(p); row++) largest = fmax(largest, diagonal[row]);
  for (int64_t row = 0; row < gs_side(p); row++)
    diagonal[row] = sqrt(use_largest && l->vectors[row] ? largest : diagonal[row]);
}

static double factor_of(const list *l, const reference *wanted, int64_t place, int64_t response) {
  const gsyrk_problem *p = l->problem;
  if (!p->response) return rhs_of(p, wanted->begin + place);
  int64_t vector = get_index(p, wanted->begin + place) - p->index_base;
  return l->weights[place] *
         get_value(p->response, gs_real_type(p), vector * p->responses + response) /
         wanted->divisor;
}

/* The error of an element of b may be in proportion to its sum of |r| |x|. With centring on the
 * mean, the mean's error adds to b, so the norm of those sums is used instead, times the factor by
 * which the weights cancel. */
static void find_rhs(const list *l, reference *wanted, int64_t response) {
  const gsyrk_problem *p = l->problem;
  double *rhs = wanted->rhs + response * p->dim, *slack = wanted->rhs_slack + response * p->dim;
#pragma omp taskloop if (l->threaded)
  for (int64_t at = 0; at < p->dim; at++) {
    long double sum = 0;
    double size = 0;
    for (int64_t place = 0; place < l->length; place++) {
      if (!l->vectors[place]) continue;
      double term = factor_of(l, wanted, place, response) * centered(l, place, at);
      sum += term;
      size += fabs(term);
    }
    rhs[at] = (double)sum;
    slack[at] = size * wanted->tolerance;
  }
  if (p->centering != GSYRK_CENTER_MEAN || l->count == 0) return;
  double norm = 0;
  for (int64_t at = 0; at < p->dim; at++)
    if (isfinite(slack[at])) norm = hypot(norm, slack[at]);
  for (int64_t at = 0; at < p->dim; at++)
    slack[at] = norm * (double)(l->magnitude / fabsl(l->weight));
}

double tolerance_for(gsyrk_type real, int64_t terms) {
  if (real == GSYRK_F64) return terms <= 64 ? 1e-14 : 1e-13;
  return terms <= 64 ? 4e-6 : 1e-5;
}

reference reference_of(const gsyrk_problem *p, const double *source, int64_t batch) {
  reference wanted = reference_list(p, batch);
  if (wanted.kind != DEFINED) return wanted;
  list l = read_list(p, source, &wanted);
  if (p->centering == GSYRK_CENTER_MEAN) find_mean(&l);
  for (int64_t at = 0; p->centers && at < p->dim; at++)
    l.anchor[at] = get_value(p->centers, p->center_type, batch * p->center_stride + at);

  bool inner = p->form == GSYRK_INNER;
  int64_t terms = inner ? p->dim : l.length;
  wanted.tolerance = tolerance_for(gs_real_type(p), inner ? p->dim : l.count);
  /* The weights are summed in f64, and may cancel. */
  if (p->weights && p->divisor >= GSYRK_DIVIDE_SUM && isfinite(wanted.divisor))
    wanted.tolerance += 0x1p-51 * (double)l.magnitude / wanted.divisor;
  wanted.gram = allocate(gs_triangle(gs_side(p)), sizeof *wanted.gram);
  double *diagonal = wanted.roots = allocate(gs_side(p), sizeof *diagonal);
  for (int64_t first = 0; first < terms; first += CHUNK)
    add_terms(&l, first, gs_min(CHUNK, terms - first), wanted.gram, diagonal);
  divide_and_add_base(&l, wanted.divisor, wanted.gram, diagonal);
  add_ridge(&l, batch, &wanted, diagonal);
  take_roots(&l, diagonal);
  if (!inner && (p->rhs || p->rhs_value != 0 || p->response || p->prior)) {
    wanted.rhs = allocate(p->responses * p->dim, sizeof(double));
    wanted.rhs_slack = allocate(p->responses * p->dim, sizeof(double));
    for (int64_t response = 0; response < p->responses; response++) find_rhs(&l, &wanted, response);
    for (int64_t at = 0; p->prior && at < p->dim; at++) {
      double prior = get_value(p->prior, gs_real_type(p), batch * p->dim + at);
      wanted.rhs[at] += prior;
      wanted.rhs_slack[at] += fabs(prior) * wanted.tolerance;
    }
  }
  free(l.vectors);
  free(l.weights);
  free(l.anchor);
  free(l.shift);
  return wanted;
}

void reference_free(reference *wanted) {
  free(wanted->gram);
  free(wanted->roots);
  free(wanted->rhs);
  free(wanted->rhs_slack);
}
