/* Solves a batch's reference system, and derives the error bound and whether it must be flagged. */
#include "solution.h"

#include <math.h>
#include <stdlib.h>

/* G x = b without the inner form's padding. Matrices are packed lower triangles. */
typedef struct equations {
  int64_t side;
  int64_t *places; /* of the unknowns, in the whole solution */
  double *gram;
  double *b;     /* [responses, side] */
  double *sizes; /* the diagonal as computed with |w| */
  double *factor;
} equations;

static equations pose(const gsyrk_problem *p, const reference *batch, bool *fixed) {
  bool inner = p->form == GSYRK_INNER;
  int64_t side = gs_side(p);
  equations e = {.places = allocate(side, sizeof *e.places),
                 .gram =
                     allocate(2 * gs_triangle(side) + (1 + p->responses) * side, sizeof(double))};
  e.factor = e.gram + gs_triangle(side);
  e.sizes = e.factor + gs_triangle(side);
  e.b = e.sizes + side;
  for (int64_t place = 0; place < side; place++) {
    int64_t entry = batch->begin + place;
    fixed[place] =
        batch->count == 0 || (inner && (entry >= batch->end || get_index(p, entry) == p->pad));
    if (fixed[place]) continue;
    e.places[e.side] = place;
    for (int64_t column = 0; column <= e.side; column++)
      e.gram[gs_triangle(e.side) + column] = batch->gram[gs_triangle(place) + e.places[column]];
    if (inner) e.b[e.side] = rhs_of(p, entry);
    e.sizes[e.side++] = batch->roots[place] * batch->roots[place];
  }
  for (int64_t at = 0; batch->rhs && at < p->responses * e.side; at++) e.b[at] = batch->rhs[at];
  return e;
}

static void equations_free(equations *e) {
  free(e->places);
  free(e->gram);
}

/* Cholesky's factor of G, with each diagonal element moved by `share` times its size. */
static bool factor(const equations *e, double share) {
  for (int64_t row = 0; row < e->side; row++) {
    double *l = e->factor + gs_triangle(row);
    for (int64_t column = 0; column <= row; column++) {
      const double *above = e->factor + gs_triangle(column);
      double rest = e->gram[gs_triangle(row) + column] - wide_dot(l, above, column);
      l[column] = column < row ? rest / above[column] : sqrt(rest + share * e->sizes[row]);
    }
    if (!(l[row] > 0)) return false;
  }
  return true;
}

static void apply_inverse(const equations *e, double *v) {
  for (int64_t row = 0; row < e->side; row++) {
    const double *l = e->factor + gs_triangle(row);
    v[row] = (v[row] - wide_dot(l, v, row)) / l[row];
  }
  for (int64_t row = e->side - 1; row >= 0; row--) {
    const double *l = e->factor + gs_triangle(row);
    double found = v[row] /= l[row];
    for (int64_t at = 0; at < row; at++) v[at] -= found * l[at];
  }
}

/* v has room for twice the side. */
static void apply_gram(const equations *e, double *v) {
  for (int64_t row = 0; row < e->side; row++) v[e->side + row] = v[row];
  const double *old = v + e->side;
  for (int64_t row = 0; row < e->side; row++) {
    const double *g = e->gram + gs_triangle(row);
    v[row] = wide_dot(g, old, row + 1);
    for (int64_t at = 0; at < row; at++) v[at] += g[at] * old[row];
  }
}

static double norm_of(const double *v, int64_t count) { return sqrt(wide_dot(v, v, count)); }

/* Estimates a norm by the power method. That can only underestimate, which tightens the bound. */
static double norm_of_map(const equations *e, void (*apply)(const equations *, double *)) {
  enum { STEPS = 8 };
  double *v = allocate(2 * e->side, sizeof *v), norm = 0;
  rng random = {1};
  for (int64_t at = 0; at < e->side; at++) v[at] = random_between(&random, -1, 1);
  for (int step = 0; step < STEPS; step++) {
    apply(e, v);
    norm = norm_of(v, e->side);
    for (int64_t at = 0; at < e->side; at++) v[at] /= norm;
  }
  free(v);
  return norm;
}

/* The second pass corrects the first by its residual, taken in long double. */
static void solve_refined(const equations *e, const double *b, double *x) {
  double *step = allocate(e->side, sizeof *step);
  for (int pass = 0; pass < 2; pass++) {
    for (int64_t row = 0; row < e->side; row++) {
      long double rest = b[row];
      for (int64_t at = 0; pass && at < e->side; at++)
        rest -= (long double)e->gram[gs_triangle(gs_max(row, at)) + gs_min(row, at)] * x[at];
      step[row] = (double)rest;
    }
    apply_inverse(e, step);
    for (int64_t at = 0; at < e->side; at++) x[at] += step[at];
  }
  free(step);
}

/* Where signed terms cancel, G is known only as well as their magnitudes allow. Otherwise no size
   exceeds G's norm, and the slacks are exactly the promised bounds. */
static double norm_of_gram(const equations *e) {
  double norm = norm_of_map(e, apply_gram);
  for (int64_t at = 0; at < e->side; at++) norm = fmax(norm, e->sizes[at]);
  return norm;
}

static double slack_of_b(const gsyrk_problem *p, const reference *batch, const equations *e,
                         int64_t response) {
  if (p->form == GSYRK_INNER) return batch->tolerance * norm_of(e->b, e->side);
  if (!batch->rhs) return 0;
  /* About the mean, each element holds the norm already. */
  return norm_of(batch->rhs_slack + response * e->side,
                 p->centering == GSYRK_CENTER_MEAN ? 1 : e->side);
}

static void find_solutions(const gsyrk_problem *p, const reference *batch, const equations *e,
                           solution *wanted) {
  double norm = norm_of_gram(e), inverse_norm = norm_of_map(e, apply_inverse);
  wanted->x = allocate(p->responses * gs_side(p), sizeof(double));
  wanted->slacks = allocate(p->responses, sizeof(double));
  wanted->inverse_slack = batch->tolerance * norm * inverse_norm * inverse_norm;
  for (int64_t response = 0; response < p->responses; response++) {
    double *x = allocate(e->side, sizeof *x);
    solve_refined(e, e->b + response * e->side, x);
    wanted->slacks[response] = inverse_norm * (batch->tolerance * norm * norm_of(x, e->side) +
                                               slack_of_b(p, batch, e, response));
    for (int64_t at = 0; at < e->side; at++)
      wanted->x[response * gs_side(p) + e->places[at]] = x[at];
    free(x);
  }
}

/* An error in an element of G moves the logdet by that times the inverse's element. */
static void find_inverse(const gsyrk_problem *p, const reference *batch, const equations *e,
                         solution *wanted) {
  double *row = allocate(e->side, sizeof *row), sensitivity = 0;
  long double logdet = 0;
  wanted->inverse = allocate(gs_side(p) * gs_side(p), sizeof(double));
  for (int64_t unit = 0; unit < e->side; unit++) {
    for (int64_t at = 0; at < e->side; at++) row[at] = at == unit;
    apply_inverse(e, row);
    for (int64_t at = 0; at < e->side; at++) {
      wanted->inverse[e->places[unit] * gs_side(p) + e->places[at]] = row[at];
      sensitivity += fabs(row[at]) * sqrt(e->sizes[unit] * e->sizes[at]);
    }
    logdet += 2 * logl(e->factor[gs_triangle(unit) + unit]);
  }
  wanted->logdet = (double)logdet;
  wanted->logdet_slack = batch->tolerance * (sensitivity + fabs(wanted->logdet));
  free(row);
}

bool lacks_entries(const gsyrk_problem *p, const reference *batch, int64_t number) {
  double ridge = p->ridges ? get_value(p->ridges, gs_real_type(p), number) : p->ridge;
  if (p->base || ridge != 0 || p->ridge_trace != 0) return false;
  bool mean = p->centering == GSYRK_CENTER_MEAN;
  return p->form == GSYRK_INNER ? mean || batch->count > p->dim : batch->count - mean < p->dim;
}

static bool is_finite(const double *values, int64_t count) {
  for (int64_t at = 0; at < count; at++)
    if (!isfinite(values[at])) return false;
  return true;
}

static void solve(const gsyrk_problem *p, const reference *batch, request asks, const equations *e,
                  solution *wanted) {
  /* The errors of G move an eigenvalue by less than this, unless their signs are correlated. */
  double margin = 4 * batch->tolerance * sqrt((double)e->side);
  wanted->expected = MAY_FLAG;
  if (batch->ridge_doubt != 0) return;
  if (!factor(e, 0)) {
    if (!factor(e, margin)) wanted->expected = MUST_FLAG;
    return;
  }
  find_solutions(p, batch, e, wanted);
  if (!factor(e, -margin)) return;
  wanted->expected = MUST_SOLVE;
  if ((asks.logdet || asks.inverse) && factor(e, 0)) find_inverse(p, batch, e, wanted);
}

static bool has_negative_weight(const gsyrk_problem *p, const reference *batch) {
  for (int64_t entry = batch->begin; p->weights && entry < batch->end; entry++)
    if (get_index(p, entry) != p->pad && get_value(p->weights, gs_real_type(p), entry) < 0)
      return true;
  return false;
}

/* Whether products and squares of a few such values neither overflow nor underflow in f32. */
static bool is_moderate(double value) { return value > 0x1p-40 && value < 0x1p40; }

/* Whether the list may be solved by its smaller system alone, and no rounding can put that in
   doubt. A base always leaves doubt, and so does a mean, which makes the vectors dependent. */
static bool suits_smaller_system(const gsyrk_problem *p, const reference *batch,
                                 const equations *e) {
  enum { LARGEST_SIDE_BY_G_ALONE = 32, MOST_ENTRIES = 2 * GSYRK_MAX_SOLVE_SIDE };
  bool suits = p->form == GSYRK_OUTER && p->dim > LARGEST_SIDE_BY_G_ALONE &&
               batch->count < p->dim && batch->end - batch->begin <= MOST_ENTRIES && !p->base &&
               p->centering != GSYRK_CENTER_MEAN && !has_negative_weight(p, batch) &&
               batch->ridge_doubt == 0 && is_moderate(batch->ridge) &&
               is_moderate(norm_of(e->b, e->side));
  for (int64_t at = 0; at < e->side; at++) suits = suits && is_moderate(e->sizes[at]);
  return suits;
}

/* Whether the inner products of the list's vectors, scaled to a unit diagonal, have no eigenvalue
   below 1/8. The ridge only adds to that diagonal in the smaller system. */
static bool has_independent_vectors(const gsyrk_problem *p, const double *source, int64_t number,
                                    const reference *batch) {
  gsyrk_problem inner = *p;
  inner.form = GSYRK_INNER;
  inner.length = batch->end - batch->begin;
  inner.divisor = GSYRK_DIVIDE_NONE;
  inner.weights = inner.ridges = NULL;
  inner.ridge = inner.ridge_trace = 0;
  reference products = reference_of(&inner, source, number);
  bool *fixed = allocate(inner.length, sizeof *fixed);
  equations e = pose(&inner, &products, fixed);
  bool independent = factor(&e, -0.125);
  free(fixed);
  equations_free(&e);
  reference_free(&products);
  return independent;
}

solution solution_of(const gsyrk_problem *p, request asks, const double *source, int64_t batch) {
  solution wanted = {.expected = gs_side(p) ? MUST_FLAG : MUST_SOLVE,
                     .fixed = allocate(gs_side(p), sizeof(bool))};
  reference known = reference_of(p, source, batch);
  if (known.kind != DEFINED) return wanted;
  equations e = pose(p, &known, wanted.fixed);
  wanted.nonfinite =
      !is_finite(e.gram, gs_triangle(e.side)) || !is_finite(e.b, p->responses * e.side);
  wanted.singular_by_count = lacks_entries(p, &known, batch);
  if (e.side == 0)
    wanted.expected = MUST_SOLVE;
  else if (!wanted.singular_by_count && !wanted.nonfinite)
    solve(p, &known, asks, &e, &wanted);
  bool plain = !p->response && !p->prior && !asks.logdet && !asks.inverse;
  if (wanted.expected == MAY_FLAG && plain && suits_smaller_system(p, &known, &e) &&
      has_independent_vectors(p, source, batch, &known))
    wanted.expected = MUST_SOLVE;
  equations_free(&e);
  reference_free(&known);
  return wanted;
}

void solution_free(solution *wanted) {
  free(wanted->x);
  free(wanted->slacks);
  free(wanted->inverse);
  free(wanted->fixed);
}
