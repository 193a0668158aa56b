/* Runs trials of solve, and checks their results. */
#pragma once

#include "check.h"
#include "solution.h"

typedef struct solve_counts {
  int64_t expected[EXPECTATIONS]; /* the number of batches with each expectation */
  int64_t flagged;
} solve_counts;

/* What the comparison of one batch found. */
typedef struct finding {
  expectation expected;
  const char *array, *complaint; /* the second is null if all is right */
  double error, slack;
  int64_t overflows;
  bool surely_nonfinite, maybe_nonfinite; /* whether it must, or may, count in nonfinite_solves */
} finding;

/* Compares one batch's solution, and its further results, with the reference. */
finding judge_solution(const trial *t, const double *source, const outcome *result, int64_t batch,
                       bool flagged);

/* Reports the first complaint among all the batches' findings, and checks the counts. */
void check_findings(const trial *t, const outcome *result, const finding *found);

/* Compares solutions, flags, status, message and counts with the reference. */
solve_counts check_solutions(const trial *t, const outcome *result);

/* Runs the trial, checks the outcome and frees both. */
solve_counts check_solve(trial *t);

/* Makes the recipe's trial, and checks it. */
solve_counts check_solve_recipe(recipe wanted);

/* Expects that at least these fractions of the batches since the last call were MUST_SOLVE and
 * MUST_FLAG. A test of batches that may go either way would prove little. */
void expect_coverage(double solved, double flagged);
