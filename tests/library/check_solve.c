/* Compares the solutions and flags of solve with the reference. */
#include "check_solve.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static int64_t seen[EXPECTATIONS];

typedef struct finding {
  expectation expected;
  const char *complaint; /* or null */
  double error, slack;
  int64_t overflows;
  bool surely_nonfinite, maybe_nonfinite; /* whether it must, or may, count in nonfinite_solves */
} finding;

/* The distance from `wanted` to the values that the output's rounding could turn into `got`. */
static double error_before_rounding(const gsyrk_problem *p, double got, double wanted) {
  if (p->out_type == gs_real_type(p)) return fabs(got - wanted);
  double unit = p->out_type == GSYRK_F16 ? 0x1p-11 : p->out_type == GSYRK_BF16 ? 0x1p-8 : 0x1p-24;
  double beyond = p->out_type == GSYRK_F16 ? 0x1p16 : 0x1p128;
  if (isinf(got)) return fmax(0, beyond * (1 - unit / 2) - (got > 0 ? wanted : -wanted));
  double step = fmax(unit * fabs(got), p->out_type == GSYRK_F16 ? 0x1p-25 : 0);
  return fmax(0, fabs(got - wanted) - step);
}

static finding compare_solution(const gsyrk_problem *p, const solution *wanted, const char *x,
                                int32_t info) {
  finding found = {.expected = wanted->expected, .slack = wanted->slack};
  /* A batch with two causes may count under either, and a nearly singular one may overflow. */
  found.surely_nonfinite = wanted->nonfinite && !wanted->singular_by_count;
  found.maybe_nonfinite = wanted->nonfinite || (info && wanted->expected == MAY_FLAG);
  for (int64_t at = 0; at < gs_side(p); at++) {
    double got = get_value(x, p->out_type, at);
    found.overflows += isinf(got) != 0;
    if (is_unwritten(x, p->out_type, at))
      found.complaint = "has a value that was never written";
    else if ((isnan(got) != 0) != (info != 0))
      found.complaint = info ? "is flagged, but not NaN throughout" : "holds NaN, but has no flag";
    else if (!info && wanted->fixed[at] && got != 0)
      found.complaint = "is not 0 where there is no entry";
    else if (!info && wanted->x)
      found.error = hypot(found.error, error_before_rounding(p, got, wanted->x[at]));
  }
  if (!(found.error <= found.slack)) found.complaint = "is wrong";
  if (info && wanted->expected == MUST_SOLVE) found.complaint = "is flagged, but clearly solvable";
  if (!info && wanted->expected == MUST_FLAG) found.complaint = "should be flagged";
  if (info != 0 && info != 1) found.complaint = "has an info that is neither 0 nor 1";
  return found;
}

static finding *compare_solutions(const gsyrk_problem *p, const outcome *result) {
  finding *found = allocate(p->batches, sizeof *found);
  double *source = decode_source(p);
  int64_t bytes = gs_side(p) * gs_type_size(p->out_type);
#pragma omp parallel
#pragma omp single
#pragma omp taskloop num_tasks(64)
  for (int64_t batch = 0; batch < p->batches; batch++) {
    solution wanted = solution_of(p, source, batch);
    found[batch] =
        compare_solution(p, &wanted, result->solution + batch * bytes, result->info[batch]);
    solution_free(&wanted);
  }
  free(source);
  return found;
}

solve_counts check_solutions(const trial *t, const outcome *result) {
  const gsyrk_problem *p = &t->problem;
  solve_counts counted = {0};
  if (!check_report(t, result)) return counted;
  finding *found = compare_solutions(p, result);
  int64_t overflows = 0, wrong = 0, first = 0, calls = 1 + t->how.repeats;
  int64_t least_nonfinite = 0, most_nonfinite = 0;
  for (int64_t batch = 0; batch < p->batches; batch++) {
    counted.expected[found[batch].expected]++;
    seen[found[batch].expected]++;
    counted.flagged += result->info[batch] != 0;
    overflows += found[batch].overflows;
    least_nonfinite += found[batch].surely_nonfinite * calls;
    most_nonfinite += found[batch].maybe_nonfinite * calls;
    if (found[batch].complaint && !wrong++) first = batch;
  }
  reference list = wrong ? reference_list(p, first) : (reference){0};
  expect(!wrong, t,
         "solution[%" PRId64 "] %s: off by %.3g, with %.3g allowed (its list has %" PRId64
         " entries and %" PRId64 " of padding; %" PRId64 " batches are wrong)",
         first, found[first].complaint, found[first].error, found[first].slack, list.count,
         list.end - list.begin - list.count, wrong);
  expect(wrong || (result->counts.failed_solves == counted.flagged * calls &&
                   result->counts.overflows == overflows * calls),
         t,
         "%" PRId64 " failed solves and %" PRId64 " overflows were counted, not %" PRId64
         " and %" PRId64,
         result->counts.failed_solves, result->counts.overflows, counted.flagged * calls,
         overflows * calls);
  int64_t nonfinite = result->counts.nonfinite_solves;
  expect(wrong || (least_nonfinite <= nonfinite && nonfinite <= most_nonfinite), t,
         "%" PRId64 " solves were counted as not finite, not %" PRId64 " to %" PRId64, nonfinite,
         least_nonfinite, most_nonfinite);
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
