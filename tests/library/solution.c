/* Solves a batch's reference system, and derives the error bound and whether it must be flagged. */
#include "solution.h"

#include <math.h>
#include <stdlib.h>

/* G x = b without the inner form's padding. Matrices are packed lower triangles. */
typedef struct equations {
  int64_t side;
  int64_t *places; /* of the unknowns, in the whole solution */
  double *gram, *b;
  double *sizes; /* the diagonal as computed with |w| */
  double *factor;
} equations;

static equations pose(const gsyrk_problem *p, const reference *batch, bool *fixed) {
  bool inner = p->form == GSYRK_INNER;
  int64_t side = gs_side(p);
  equations e = {.places = allocate(side, sizeof *e.places),
                 .gram = allocate(2 * (gs_triangle(side) + side), sizeof(double))};
  e.factor = e.gram + gs_triangle(side);
  e.b = e.factor + gs_triangle(side);
  e.sizes = e.b + side;
  for (int64_t place = 0; place < side; place++) {
    int64_t entry = batch->begin + place;
    fixed[place] =
        batch->count == 0 || (inner && (entry >= batch->end || get_index(p, entry) == p->pad));
    if (fixed[place]) continue;
    e.places[e.side] = place;
    for (int64_t column = 0; column <= e.side; column++)
      e.gram[gs_triangle(e.side) + column] = batch->gram[gs_triangle(place) + e.places[column]];
    e.b[e.side] = inner ? rhs_of(p, entry) : batch->rhs ? batch->rhs[place] : 0;
    e.sizes[e.side++] = batch->roots[place] * batch->roots[place];
  }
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
static void solve_refined(const equations *e, double *x) {
  double *step = allocate(e->side, sizeof *step);
  for (int pass = 0; pass < 2; pass++) {
    for (int64_t row = 0; row < e->side; row++) {
      long double rest = e->b[row];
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
   exceeds G's norm, and this is exactly the promised bound. */
static double slack_of(const gsyrk_problem *p, const reference *batch, const equations *e,
                       const double *x) {
  double norm = norm_of_map(e, apply_gram), rhs_slack = 0;
  for (int64_t at = 0; at < e->side; at++) norm = fmax(norm, e->sizes[at]);
  if (p->form == GSYRK_INNER)
    rhs_slack = batch->tolerance * norm_of(e->b, e->side);
  else if (batch->rhs) /* about the mean, each element holds the norm already */
    rhs_slack = norm_of(batch->rhs_slack, p->centering == GSYRK_CENTER_MEAN ? 1 : e->side);
  return norm_of_map(e, apply_inverse) *
         (batch->tolerance * norm * norm_of(x, e->side) + rhs_slack);
}

static bool lacks_entries(const gsyrk_problem *p, const reference *batch, int64_t number) {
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

static void solve(const gsyrk_problem *p, const reference *batch, const equations *e,
                  solution *wanted) {
  /* The errors of G move an eigenvalue by less than this, unless their signs are correlated. */
  double margin = 4 * batch->tolerance * sqrt((double)e->side);
  wanted->expected = MAY_FLAG;
  if (batch->ridge_doubt != 0) return;
  if (!factor(e, 0)) {
    if (!factor(e, margin)) wanted->expected = MUST_FLAG;
    return;
  }
  double *x = allocate(e->side, sizeof *x);
  solve_refined(e, x);
  wanted->slack = slack_of(p, batch, e, x);
  wanted->x = allocate(gs_side(p), sizeof *x);
  for (int64_t at = 0; at < e->side; at++) wanted->x[e->places[at]] = x[at];
  free(x);
  if (factor(e, -margin)) wanted->expected = MUST_SOLVE;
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

solution solution_of(const gsyrk_problem *p, const double *source, int64_t batch) {
  solution wanted = {.expected = gs_side(p) ? MUST_FLAG : MUST_SOLVE,
                     .fixed = allocate(gs_side(p), sizeof(bool))};
  reference known = reference_of(p, source, batch);
  if (known.kind != DEFINED) return wanted;
  equations e = pose(p, &known, wanted.fixed);
  wanted.nonfinite = !is_finite(e.gram, gs_triangle(e.side)) || !is_finite(e.b, e.side);
  wanted.singular_by_count = lacks_entries(p, &known, batch);
  if (e.side == 0)
    wanted.expected = MUST_SOLVE;
  else if (!wanted.singular_by_count && !wanted.nonfinite)
    solve(p, &known, &e, &wanted);
  if (wanted.expected == MAY_FLAG && suits_smaller_system(p, &known, &e) &&
      has_independent_vectors(p, source, batch, &known))
    wanted.expected = MUST_SOLVE;
  equations_free(&e);
  reference_free(&known);
  return wanted;
}

void solution_free(solution *wanted) {
  free(wanted->x);
  free(wanted->fixed);
}
