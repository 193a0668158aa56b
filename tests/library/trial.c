/* Makes the seeded arrays and the descriptor of a problem from its recipe. */
#include "trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/descriptor.h"

void trial_set_index(trial *t, int64_t entry, int64_t stored) {
  if (t->problem.index_type == GSYRK_I64)
    ((int64_t *)t->indices)[entry] = stored;
  else
    ((int32_t *)t->indices)[entry] = (int32_t)stored;
}

void trial_set_source(trial *t, int64_t vector, int64_t at, double value) {
  set_value(t->source, t->problem.source_type, vector * t->problem.source_stride + at, value);
}

static void *make_vectors(const recipe *r, rng *random, gsyrk_type type, int64_t count) {
  int64_t stride = r->dim + r->margin;
  void *vectors = allocate(count * stride, gs_type_size(type));
  for (int64_t vector = 0; vector < count; vector++)
    for (int64_t at = 0; at < stride; at++) {
      double value = r->origin + random_between(random, r->positive ? 0.5 : -1, 1);
      set_value(vectors, type, vector * stride + at, at < r->dim ? value : NAN);
    }
  return vectors;
}

/* As in real lists, most are short, and some are empty or as long as may be. */
static int64_t random_length(rng *random, int64_t longest) {
  if (random_one_in(random, 6)) return longest;
  return random_below(random, 1 + (random_one_in(random, 2) ? longest : gs_min(longest, 5)));
}

static void make_offsets(trial *t, rng *random) {
  const recipe *r = &t->made_from;
  gsyrk_problem *p = &t->problem;
  p->offsets = t->offsets = allocate(r->batches + 1, sizeof *t->offsets);
  t->offsets[0] = r->first_offset;
  for (int64_t batch = 0; batch < r->batches; batch++)
    t->offsets[batch + 1] =
        t->offsets[batch] + (r->lengths ? r->lengths[batch] : random_length(random, r->length));
  p->entries = t->offsets[r->batches] + r->first_offset;
  if (r->lists == RAGGED_UNSTATED && r->form == GSYRK_OUTER) p->length = 0;
}

static void make_indices(trial *t, rng *random) {
  const recipe *r = &t->made_from;
  gsyrk_problem *p = &t->problem;
  p->indices = t->indices = allocate(p->entries, gs_type_size(p->index_type));
  for (int64_t entry = 0; entry < p->entries; entry++) trial_set_index(t, entry, INT32_MAX - 1);
  for (int64_t batch = 0; batch < p->batches; batch++) {
    int64_t begin = t->offsets ? t->offsets[batch] : batch * r->length;
    int64_t end = t->offsets ? t->offsets[batch + 1] : begin + r->length, vector = 0;
    for (int64_t entry = begin; entry < end; entry++) {
      if (entry == begin || !r->one_index)
        vector = r->nan_vector + random_below(random, p->vectors - r->nan_vector);
      bool is_padding = random_between(random, 0, 1) < r->padding;
      trial_set_index(t, entry, is_padding ? p->pad : vector + p->index_base);
    }
  }
}

static void *make_factors(const trial *t, rng *random, double low, double high) {
  const gsyrk_problem *p = &t->problem;
  void *factors = allocate(p->entries, gs_type_size(gs_real_type(p)));
  double factor = 0;
  for (int64_t entry = 0; entry < p->entries; entry++) {
    int64_t stored = get_index(p, entry);
    if (entry == 0 || !t->made_from.one_index) factor = random_between(random, low, high);
    set_value(factors, gs_real_type(p), entry,
              stored == p->pad || stored == INT32_MAX - 1 ? NAN : factor);
  }
  return factors;
}

/* No element is larger than the diagonal's, as in a Gram matrix. */
static void *make_base(const gsyrk_problem *p, bool definite, rng *random) {
  double spread = definite ? 0.5 / sqrt((double)p->dim) : 1;
  void *base = allocate(p->dim * p->dim, gs_type_size(gs_real_type(p)));
  for (int64_t row = 0; row < p->dim; row++)
    for (int64_t column = 0; column < p->dim; column++) {
      double value = random_between(random, -1, 1);
      value = row == column ? value + 2 : value * spread;
      set_value(base, gs_real_type(p), row * p->dim + column, column <= row ? value : NAN);
    }
  return base;
}

/* The response is NaN for a vector that no list holds. */
static void *make_response(const trial *t, rng *random) {
  const gsyrk_problem *p = &t->problem;
  void *response = allocate(p->vectors * p->responses, gs_type_size(gs_real_type(p)));
  for (int64_t at = 0; at < p->vectors * p->responses; at++) {
    int64_t vector = at / p->responses;
    bool unused = vector + p->index_base == p->pad || (vector == 0 && t->made_from.nan_vector);
    set_value(response, gs_real_type(p), at, unused ? NAN : random_between(random, -2, 2));
  }
  return response;
}

static void *make_apply(const trial *t, rng *random) {
  const gsyrk_problem *p = &t->problem;
  int64_t side = gs_side(p), each = t->how.asks.apply_rows * side;
  void *x = allocate(p->batches * each, gs_type_size(gs_real_type(p)));
  for (int64_t at = 0; at < p->batches * each; at++)
    set_value(x, gs_real_type(p), at,
              is_padding_row(p, at / each, at % side) ? NAN : random_between(random, -2, 2));
  return x;
}

static void make_terms(trial *t, rng *random) {
  const recipe *r = &t->made_from;
  gsyrk_problem *p = &t->problem;
  if (r->centering == GSYRK_CENTER_GIVEN)
    p->centers = t->centers = make_vectors(r, random, p->center_type, p->batches);
  if (r->ridge) p->ridge = 0.3; /* an array of ridges takes its place */
  if (r->ridge == ONE_EACH) {
    p->ridges = t->ridges = allocate(p->batches, gs_type_size(gs_real_type(p)));
    for (int64_t batch = 0; batch < p->batches; batch++)
      set_value(t->ridges, gs_real_type(p), batch, random_between(random, 0, 2));
  }
  bool outer = r->form == GSYRK_OUTER;
  if (!outer && !r->solves) return;
  if (outer && r->weights)
    p->weights = t->weights = make_factors(t, random, r->weights == SIGNED ? -1 : 0.1, 2);
  if (outer && r->base) p->base = t->base = make_base(p, r->solves, random);
  if (outer && r->responses) {
    p->responses = r->responses;
    p->response = t->response = make_response(t, random);
    return;
  }
  if (outer && r->prior) {
    p->prior = t->prior = allocate(p->batches * p->dim, gs_type_size(gs_real_type(p)));
    for (int64_t at = 0; at < p->batches * p->dim; at++)
      set_value(t->prior, gs_real_type(p), at, random_between(random, -3, 3));
  }
  if (r->rhs) p->rhs_value = 1.7; /* likewise */
  if (r->rhs == ONE_EACH) p->rhs = t->rhs = make_factors(t, random, -2, 2);
  t->how.wants_rhs = r->rhs != NO_TERM;
}

static gsyrk_problem describe(const recipe *r) {
  gsyrk_problem p = {.size = sizeof p,
                     .source_type = r->source_type ? r->source_type : GSYRK_F32,
                     .out_type = r->out_type,
                     .vectors = r->vectors ? r->vectors : 200,
                     .dim = r->dim,
                     .source_stride = r->dim + r->margin,
                     .index_type = r->index_type ? r->index_type : GSYRK_I32,
                     .index_base = r->index_base,
                     .batches = r->batches,
                     .length = r->length,
                     .entries = r->batches * r->length,
                     .pad = r->custom_pad ? r->pad : -1,
                     .custom_pad = r->custom_pad,
                     .form = r->form,
                     .centering = r->centering,
                     .center_stride = r->dim + r->margin,
                     .divisor = r->divisor,
                     .packed = r->packed,
                     .ridge_trace = r->ridge_trace,
                     .responses = 1};
  if (!p.out_type) p.out_type = gs_real_type(&p);
  p.center_type = r->center_type ? r->center_type : gs_real_type(&p);
  return p;
}

trial trial_make(recipe wanted) {
  trial t = {
      .made_from = wanted,
      .problem = describe(&wanted),
      .how = {.solves = wanted.solves, .asks = wanted.asks, .misaligned = wanted.misaligned}};
  gsyrk_problem *p = &t.problem;
  rng random = {wanted.seed};
  p->source = t.source = make_vectors(&wanted, &random, p->source_type, p->vectors);
  for (int64_t at = 0; wanted.nan_vector && at < p->dim; at++) trial_set_source(&t, 0, at, NAN);
  if (wanted.lists != FIXED) make_offsets(&t, &random);
  make_indices(&t, &random);
  make_terms(&t, &random);
  if (wanted.asks.apply_rows) t.how.apply = t.apply = make_apply(&t, &random);
  return t;
}

void trial_free(trial *t) {
  void *arrays[] = {t->source, t->indices, t->weights,  t->centers, t->base, t->ridges,
                    t->rhs,    t->offsets, t->response, t->prior,   t->apply};
  for (int64_t at = 0; at < COUNT(arrays); at++) free(arrays[at]);
}

static const void *skip_values(const void *array, gsyrk_type type, int64_t count) {
  return array ? (const char *)array + count * gs_type_size(type) : NULL;
}

gsyrk_problem trial_slice(const trial *t, int64_t first, int64_t count) {
  gsyrk_problem p = t->problem;
  gsyrk_type real = gs_real_type(&p);
  p.batches = count;
  p.centers = skip_values(p.centers, p.center_type, first * p.center_stride);
  p.ridges = skip_values(p.ridges, real, first);
  p.prior = skip_values(p.prior, real, first * p.dim);
  p.offsets = skip_values(p.offsets, GSYRK_I64, first);
  if (p.offsets) return p;
  p.entries = count * p.length;
  p.indices = skip_values(p.indices, p.index_type, first * p.length);
  p.weights = skip_values(p.weights, real, first * p.length);
  p.rhs = skip_values(p.rhs, real, first * p.length);
  return p;
}

static void print_request(const gsyrk_problem *p, request asks) {
  if (p->response || asks.logdet || asks.inverse)
    printf("  responses=%" PRId64 " logdet=%d inverse=%d\n", p->response ? p->responses : 0,
           asks.logdet, asks.inverse);
  if (p->prior) printf("  with a prior\n");
  if (asks.values)
    printf("  eigh first_vector=%" PRId64 " vectors=%" PRId64
           " power=%d exponent=%g apply_rows=%" PRId64 "\n",
           asks.first_vector, vectors_asked(p, asks), asks.power, asks.exponent, asks.apply_rows);
}

void trial_print(const trial *t) {
  static const char *const lists[] = {"fixed", "ragged", "ragged"}, *const signs[] = {
                                                                        "no", "positive", "signed"};
  static const char *const centers[] = {"no", "mean", "given"};
  static const char *const divisors[] = {"no", "n", "n-1", "sum", "sum-1"};
  static const char *const terms[] = {"no", "value", "array"};
  const gsyrk_problem *p = &t->problem;
  const recipe *r = &t->made_from;
  printf("  %s %s->%s dim=%" PRId64 " length=%" PRId64 " batches=%" PRId64 " %s entries=%" PRId64
         " seed=%" PRIu64 "\n",
         p->form == GSYRK_INNER ? "inner" : "outer", gs_type_name(p->source_type),
         gs_type_name(p->out_type), p->dim, p->length, p->batches, lists[r->lists], p->entries,
         r->seed);
  printf("  weights=%s center=%s/%s divide=%s base=%d ridge=%s ridge_trace=%g rhs=%s packed=%d\n",
         signs[p->weights ? r->weights : ABSENT], centers[p->centering],
         gs_type_name(p->center_type), divisors[p->divisor], p->base != NULL, terms[r->ridge],
         p->ridge_trace, terms[t->how.wants_rhs ? r->rhs : NO_TERM], p->packed);
  printf("  vectors=%" PRId64 " stride=%" PRId64
         " misaligned=%d origin=%g positive=%d nan_vector=%d %s index_base=%d pad=%" PRId64
         " padding=%g one_index=%d first_offset=%" PRId64 "\n",
         p->vectors, t->how.spread_stride ? t->how.spread_stride : p->source_stride,
         t->how.misaligned, r->origin, r->positive, r->nan_vector, gs_type_name(p->index_type),
         p->index_base, p->pad, r->padding, r->one_index, r->first_offset);
  print_request(p, t->how.asks);
}
