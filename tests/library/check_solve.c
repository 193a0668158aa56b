/* Compares the solutions and flags of solve with the reference. */
#include "check_solve.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static int64_t seen[EXPECTATIONS];

/* One row of a result, and what it should be. */
typedef struct expected_row {
  const char *array, *got;
  int64_t width;
  const double *wanted; /* or null */
  double slack;
  const bool *fixed;
  bool all_fixed;
} expected_row;

static void compare_row(const gsyrk_problem *p, expected_row row, bool flagged, finding *found) {
  const char *complaint = NULL;
  double error = 0;
  for (int64_t at = 0; at < row.width; at++) {
    double got = get_value(row.got, p->out_type, at);
    found->overflows += isinf(got) != 0;
    if (is_unwritten(row.got, p->out_type, at))
      complaint = "has a value that was never written";
    else if ((isnan(got) != 0) != flagged)
      complaint = flagged ? "is flagged, but not NaN throughout" : "holds NaN, but has no flag";
    else if (!flagged && (row.all_fixed || (row.fixed && row.fixed[at])) && got != 0)
      complaint = "is not 0 where there is no entry";
    else if (!flagged && row.wanted)
      error = hypot(error, error_before_rounding(p, got, row.wanted[at]));
  }
  if (!(error <= row.slack)) complaint = "is wrong";
  if (!complaint || found->complaint) return;
  found->array = row.array;
  found->complaint = complaint;
  found->error = error;
  found->slack = row.slack;
}

static void compare_further(const gsyrk_problem *p, const outcome *result, int64_t batch,
                            const solution *wanted, bool flagged, finding *found) {
  int64_t side = gs_side(p), size = gs_type_size(p->out_type);
  if (result->logdet)
    compare_row(p,
                (expected_row){"logdet", result->logdet + batch * size, 1,
                               wanted->inverse ? &wanted->logdet : NULL, wanted->logdet_slack, NULL,
                               side == 0 || reference_list(p, batch).count == 0},
                flagged, found);
  if (!result->inverse) return;
  const char *inverse = result->inverse + batch * side * side * size;
  for (int64_t row = 0; row < side; row++)
    compare_row(p,
                (expected_row){"inverse", inverse + row * side * size, side,
                               wanted->inverse ? wanted->inverse + row * side : NULL,
                               wanted->inverse_slack, wanted->fixed, wanted->fixed[row]},
                flagged, found);
  if (flagged || found->complaint || is_symmetric(inverse, p->out_type, side)) return;
  found->array = "inverse";
  found->complaint = "is not exactly symmetric";
}

finding judge_solution(const trial *t, const double *source, const outcome *result, int64_t batch,
                       bool flagged) {
  const gsyrk_problem *p = &t->problem;
  int64_t side = gs_side(p), bytes = side * gs_type_size(p->out_type);
  solution wanted = solution_of(p, t->how.asks, source, batch);
  finding found = {.expected = wanted.expected, .array = "solution"};
  /* A batch with two causes may count under either, and a nearly singular one may overflow. */
  found.surely_nonfinite = wanted.nonfinite && !wanted.singular_by_count;
  found.maybe_nonfinite = wanted.nonfinite || (flagged && wanted.expected == MAY_FLAG);
  if (flagged && wanted.expected == MUST_SOLVE)
    found.complaint = "is flagged, but clearly solvable";
  if (!flagged && wanted.expected == MUST_FLAG) found.complaint = "should be flagged";
  for (int64_t row = 0; row < p->responses; row++)
    compare_row(p,
                (expected_row){"solution", result->solution + (batch * p->responses + row) * bytes,
                               side, wanted.x ? wanted.x + row * side : NULL,
                               wanted.x ? wanted.slacks[row] : 0, wanted.fixed, false},
                flagged, &found);
  compare_further(p, result, batch, &wanted, flagged, &found);
  solution_free(&wanted);
  return found;
}

static finding *compare_solutions(const trial *t, const outcome *result) {
  const gsyrk_problem *p = &t->problem;
  finding *found = allocate(p->batches, sizeof *found);
  double *source = decode_source(p);
#pragma omp parallel
#pragma omp single
#pragma omp taskloop num_tasks(64)
  for (int64_t batch = 0; batch < p->batches; batch++) {
    int32_t info = result->info[batch];
    found[batch] = judge_solution(t, source, result, batch, info != 0);
    if (info != 0 && info != 1) found[batch].complaint = "has an info that is neither 0 nor 1";
  }
  free(source);
  return found;
}

void check_findings(const trial *t, const outcome *result, const finding *found) {
  const gsyrk_problem *p = &t->problem;
  int64_t overflows = 0, flagged = 0, wrong = 0, first = 0, calls = 1 + t->how.repeats;
  int64_t least_nonfinite = 0, most_nonfinite = 0;
  for (int64_t batch = 0; batch < p->batches; batch++) {
    seen[found[batch].expected]++;
    flagged += result->info[batch] != 0;
    overflows += found[batch].overflows;
    least_nonfinite += found[batch].surely_nonfinite * calls;
    most_nonfinite += found[batch].maybe_nonfinite * calls;
    if (found[batch].complaint && !wrong++) first = batch;
  }
  reference list = wrong ? reference_list(p, first) : (reference){0};
  expect(!wrong, t,
         "%s[%" PRId64
         "] %s: off by %.3g, with %.3g allowed (its info is %d, and its list has %" PRId64
         " entries and %" PRId64 " of padding; %" PRId64 " batches are wrong)",
         found[first].array, first, found[first].complaint, found[first].error, found[first].slack,
         result->info[first], list.count, list.end - list.begin - list.count, wrong);
  expect(wrong || (result->counts.failed_solves == flagged * calls &&
                   result->counts.overflows == overflows * calls),
         t,
         "%" PRId64 " failed solves and %" PRId64 " overflows were counted, not %" PRId64
         " and %" PRId64,
         result->counts.failed_solves, result->counts.overflows, flagged * calls,
         overflows * calls);
  int64_t nonfinite = result->counts.nonfinite_solves;
  expect(wrong || (least_nonfinite <= nonfinite && nonfinite <= most_nonfinite), t,
         "%" PRId64 " solves were counted as not finite, not %" PRId64 " to %" PRId64, nonfinite,
         least_nonfinite, most_nonfinite);
}

solve_counts check_solutions(const trial *t, const outcome *result) {
  const gsyrk_problem *p = &t->problem;
  solve_counts counted = {0};
  if (!check_report(t, result)) return counted;
  finding *found = compare_solutions(t, result);
  for (int64_t batch = 0; batch < p->batches; batch++) {
    counted.expected[found[batch].expected]++;
    counted.flagged += result->info[batch] != 0;
  }
  check_findings(t, result, found);
  free(found);
  return counted;
}

solve_counts check_solve(trial *t) {
  outcome result = target_run(&t->problem, t->how);
  solve_counts counted = check_solutions(t, &result);
  outcome_free(&result);
  trial_free(t);
  return counted;
}

solve_counts check_solve_recipe(recipe wanted) {
  trial t = trial_make(wanted);
  return check_solve(&t);
}

void expect_coverage(double solved, double flagged) {
  int64_t all = seen[MUST_SOLVE] + seen[MAY_FLAG] + seen[MUST_FLAG];
  expect(seen[MUST_SOLVE] >= solved * all && seen[MUST_FLAG] >= flagged * all, NULL,
         "of %" PRId64 " batches, only %" PRId64 " had to be solved and %" PRId64 " flagged", all,
         seen[MUST_SOLVE], seen[MUST_FLAG]);
  for (int expected = 0; expected < EXPECTATIONS; expected++) seen[expected] = 0;
}
