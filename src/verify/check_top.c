/* A top list is right if its scores are, if it is in order, and if no other item beats its last. */
#include "verify/check_top.h"

#include <math.h>
#include <stdlib.h>

/* A score, and the sum of its terms' magnitudes. */
typedef struct score {
  double value, scale;
} score;

static score score_of(const gsyrk_ranking *r, int64_t item) {
  score s = {r->mean, fabs(r->mean)};
  if (r->user_biases) {
    s.value += (double)r->user_biases[0] + r->item_biases[item];
    s.scale += (double)fabsf(r->user_biases[0]) + fabsf(r->item_biases[item]);
  }
  for (int64_t k = 0; k < r->dim; k++) {
    double term = (double)r->user_factors[k] * r->item_factors[item * r->dim + k];
    s.value += term;
    s.scale += fabs(term);
  }
  return s;
}

static gs_outcome compare(const gsyrk_ranking *r, float stored, score s) {
  return gs_compare_sum(stored, GSYRK_F32, s.value, s.scale, GSYRK_F32, r->dim + 3);
}

/* Marks the listed items as taken, and sets `length` to their number. */
static gs_outcome check_listed(const gsyrk_ranking *r, const int64_t *items, const float *scores,
                               bool *taken, int64_t *length) {
  gs_outcome outcome = GS_AGREES;
  int64_t at = 0;
  for (; at < r->top && items[at] != -1; at++) {
    int64_t item = items[at];
    if (item < 0 || item >= r->items || taken[item] || !(scores[at] > -INFINITY))
      return GS_DISAGREES;
    if (at > 0 &&
        (scores[at] == scores[at - 1] ? item < items[at - 1] : scores[at] > scores[at - 1]))
      return GS_DISAGREES;
    taken[item] = true;
    outcome = gs_worse(outcome, compare(r, scores[at], score_of(r, item)));
  }
  *length = at;
  for (; at < r->top; at++)
    if (items[at] != -1 || scores[at] != -INFINITY) return GS_DISAGREES;
  return outcome;
}

gsyrk_status gs_check_top(const gsyrk_ranking *r, const int64_t *items, const float *scores,
                          gs_outcome *outcome, gs_error *error) {
  bool *taken = calloc((size_t)r->items + 1, sizeof *taken);
  if (!taken) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory to recompute a batch");
  for (int64_t e = 0; e < r->entries; e++) taken[r->indices[e]] = true;
  int64_t length = 0;
  *outcome = check_listed(r, items, scores, taken, &length);
  float last = length == r->top ? scores[length - 1] : -INFINITY;
  for (int64_t item = 0; item < r->items && *outcome != GS_DISAGREES; item++) {
    if (taken[item]) continue;
    score s = score_of(r, item);
    if (s.value > last) *outcome = gs_worse(*outcome, compare(r, last, s));
  }
  free(taken);
  return GSYRK_OK;
}
