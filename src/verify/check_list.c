/* What the checks of gram, solve and eigh share: loading the reference, and the mean and the count.
 */
#include <math.h>
#include <stdlib.h>

#include "io/problem/gram/input.h"
#include "run/ranks/phase.h"
#include "verify/checks.h"

enum { ELEMENTS_AT_ONCE = 1 << 19 };

/* For one element of the vectors, over a list's entries. */
typedef struct element_totals {
  gs_exact weighted_sum, magnitudes;
} element_totals;

static gsyrk_status add_up(const gs_reference *batch, int64_t first, int64_t count,
                           element_totals *totals, gs_error *error) {
  for (int64_t i = 0; i < count; i++) totals[i] = (element_totals){0};
  for (int64_t entry = 0; entry < batch->entries; entry++) {
    if (!gs_is_present(batch, entry)) continue;
    if (!gs_phase_poll()) return GS_STOPPED;
    const void *vector = NULL;
    GS_TRY(gs_reference_operand(batch, GS_SOURCE, entry, &vector, error));
    gs_exact weight = gs_weight_at(batch, entry);
    for (int64_t i = 0; i < count; i++) {
      gs_exact x = gs_value_at(vector, batch->p.source_type, first + i);
      totals[i].weighted_sum += weight * x;
      totals[i].magnitudes += fabsl(weight * x);
    }
  }
  return GSYRK_OK;
}

static gs_outcome compare_mean(const gs_reference *batch, gs_exact stored, element_totals totals) {
  if (batch->count == 0) return stored == 0 ? GS_AGREES : GS_DISAGREES;
  gs_exact expected = batch->weight == 0 ? NAN : totals.weighted_sum / batch->weight;
  gs_exact cancellation = batch->weight_scale / fabsl(batch->weight);
  gs_exact scale = totals.magnitudes / fabsl(batch->weight) + fabsl(expected) * cancellation;
  gs_outcome outcome =
      gs_compare_sum(stored, batch->p.out_type, expected, scale, batch->real, batch->count);
  bool in_doubt = cancellation * gs_tolerance(batch->real, batch->count) >= 1;
  return outcome == GS_DISAGREES && in_doubt ? GS_INCONCLUSIVE : outcome;
}

static gsyrk_status check_mean(const gs_reference *batch, const void *mean, gs_outcome *outcome,
                               gs_error *error) {
  int64_t dim = batch->p.dim;
  element_totals *totals = calloc((size_t)gs_min(dim + 1, ELEMENTS_AT_ONCE), sizeof *totals);
  if (!totals) return GS_NO_MEMORY_TO_RECOMPUTE(error);
  gsyrk_status status = GSYRK_OK;
  for (int64_t first = 0; first < dim && status == GSYRK_OK; first += ELEMENTS_AT_ONCE) {
    int64_t count = gs_min(dim - first, ELEMENTS_AT_ONCE);
    status = add_up(batch, first, count, totals, error);
    for (int64_t i = 0; i < count; i++)
      *outcome =
          gs_worse(*outcome,
                   compare_mean(batch, gs_value_at(mean, batch->p.out_type, first + i), totals[i]));
  }
  free(totals);
  return status;
}

gsyrk_status gs_check_list(gs_sample *sample, const gsyrk_problem *problem, gs_list_check *check,
                           gs_outcome *outcome, gs_error *error) {
  const void *mean = gs_sample_result(sample, "mean");
  const int64_t *count = gs_sample_result(sample, "count");
  gs_reference batch;
  gsyrk_status status = gs_reference_load(sample, problem, &batch, error);
  if (status == GSYRK_OK) status = check(&batch, outcome, error);
  if (batch.divisor_in_doubt && (*outcome == GS_DISAGREES || batch.divisor > 0))
    *outcome = GS_INCONCLUSIVE;
  if (status == GSYRK_OK && mean) status = check_mean(&batch, mean, outcome, error);
  if (count && *count != batch.count) *outcome = GS_DISAGREES;
  gs_reference_free(&batch);
  return status;
}
