/* Judges solves, as check.h does matrices. */
#pragma once

#include "check.h"
#include "solution.h"

typedef struct census {
  int64_t owed[DUTIES]; /* batches, by what the reference demands */
  int64_t flagged;
} census;

/* Compares solutions, flags, status, message and counts with the reference. */
census check_solutions(const trial *t, const outcome *result);

/* Runs the trial, checks the outcome and frees both. */
census check_solve(trial *t);
census check_solve_recipe(recipe wanted);

/* Expects that the reference has demanded solutions and flags in at least these shares of the
   batches since the last call. A test of batches that may go either way would prove little. */
void expect_demands(double solved, double flagged);
