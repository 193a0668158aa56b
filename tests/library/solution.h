/* What a batch's solve should give, from the reference's G and b. */
#pragma once

#include "reference.h"
#include "target.h"

/* A batch must be solved if G is clearly definite, or if its smaller system counts and is clearly
   well conditioned. Between that and clearly not definite, a back end may flag it or solve it. */
typedef enum expectation { MUST_SOLVE, MAY_FLAG, MUST_FLAG, EXPECTATIONS } expectation;

typedef struct solution {
  expectation expected;
  double *x;      /* [responses, side]; null if G is too near to singular for any bound to hold */
  double *slacks; /* for each response, the largest allowed norm of the error */
  /* Null unless it or the logdet is asked for and the batch must be solved. Its slack is for the
     norm of a row's error. */
  double *inverse;
  double inverse_slack, logdet, logdet_slack;
  bool nonfinite, singular_by_count; /* G or b holds NaN or Inf; the list is too short or long */
  bool *fixed;                       /* [side]: exactly 0, as padding and in an empty batch */
} solution;

/* Solves a batch's system, and decides what a back end must do with it. solution_free frees it. */
solution solution_of(const gsyrk_problem *problem, request asks, const double *source,
                     int64_t batch);
void solution_free(solution *wanted);

/* Whether G is singular by the count of its list's entries. */
bool lacks_entries(const gsyrk_problem *problem, const reference *batch, int64_t number);
