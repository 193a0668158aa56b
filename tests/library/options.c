/* Recipes with their options turned on. */
#include "trial.h"

static void draw_source(recipe *r, rng *random) {
  /* A margin either keeps the vectors aligned, for the fast paths, or does not. */
  int64_t margins[] = {
      0, 0, 1, 3, gs_round_up(r->dim, 8) - r->dim, gs_round_up(r->dim + 1, 8) - r->dim};
  r->margin = RANDOM_FROM(random, margins);
  r->misaligned = random_one_in(random, 4);
  r->nan_vector = random_one_in(random, 2);
  r->positive = random_one_in(random, 4);
  if (random_one_in(random, 2)) r->out_type = RANDOM_FROM(random, float_types);
}

static void draw_lists(recipe *r, rng *random) {
  static const double paddings[] = {0, 0, 0.1, 0.7};
  if (!r->lengths) r->lists = random_one_in(random, 2) ? FIXED : RAGGED;
  if (r->lists && random_one_in(random, 2)) r->lists = RAGGED_UNSTATED;
  if (r->lists && random_one_in(random, 2)) r->first_offset = random_below(random, 40);
  r->padding = RANDOM_FROM(random, paddings);
  r->index_type = random_one_in(random, 2) ? GSYRK_I32 : GSYRK_I64;
  r->index_base = random_one_in(random, 3);
  if (!r->vectors) r->vectors = 2 + random_below(random, 300);
  /* Just before the first vector, just past the last, a valid index, and the type's extreme. */
  int64_t pads[] = {r->index_base - 1, r->vectors + r->index_base, 1,
                    r->index_type == GSYRK_I32 ? INT32_MIN : INT64_MAX};
  r->custom_pad = random_one_in(random, 3);
  r->pad = RANDOM_FROM(random, pads);
}

static void draw_terms(recipe *r, rng *random) {
  r->weights = random_below(random, 3);
  r->centering = random_below(random, 3);
  r->center_type = random_one_in(random, 2) ? GSYRK_F32 : GSYRK_F64;
  if (r->centering && random_one_in(random, 2)) r->origin = 20;
  r->divisor = random_below(random, 3);
  r->base = random_one_in(random, 3);
  r->packed = random_one_in(random, 3);
  r->ridge = random_one_in(random, 2) ? NO_TERM : 1 + random_below(random, 2);
  r->ridge_trace = random_one_in(random, 3) ? 0.01 : 0;
  r->rhs = random_below(random, 3);
  if (r->solves || r->asks.values) r->packed = false;
  if (!r->solves) return;
  if (!r->rhs) r->rhs = ONE_EACH;
  if (!r->ridge && random_one_in(random, 2)) r->ridge = ONE_FOR_ALL;
}

recipe solving(recipe plain) {
  plain.solves = true;
  plain.ridge = plain.rhs = ONE_FOR_ALL;
  return plain;
}

recipe decomposing(recipe plain) {
  plain.asks.values = plain.asks.vectors = true;
  return plain;
}

recipe with_lengths(recipe r, const int64_t *lengths, int64_t batches) {
  r.lists = r.seed % 3 ? RAGGED : RAGGED_UNSTATED;
  r.lengths = lengths;
  r.batches = batches;
  r.length = 0;
  for (int64_t at = 0; at < batches; at++) r.length = gs_max(r.length, lengths[at]);
  return r;
}

recipe with_random_options(recipe plain) {
  rng random = {~plain.seed};
  draw_source(&plain, &random);
  draw_lists(&plain, &random);
  draw_terms(&plain, &random);
  return plain;
}

recipe with_all_options(recipe plain) {
  plain.padding = 0.1;
  plain.nan_vector = plain.base = true;
  plain.weights = SIGNED;
  plain.centering = GSYRK_CENTER_MEAN;
  plain.divisor = GSYRK_DIVIDE_N_MINUS_1;
  plain.ridge = plain.rhs = ONE_EACH;
  plain.ridge_trace = 0.01;
  return plain;
}
