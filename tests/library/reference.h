/* What a batch's result should be, straight from the definition, and how far off it may be. */
#pragma once

#include "numbers.h"

typedef enum verdict { DEFINED, BAD_OFFSETS, BAD_INDEX, UNDEFINED_MEAN } verdict;

/* The arrays exist only if the batch is DEFINED; otherwise all of it is NaN. */
typedef struct reference {
  verdict kind;
  int64_t begin, end; /* its entries */
  int64_t count;      /* those that are not padding */
  double *gram;       /* the lower triangle, row by row */
  double *roots;      /* element j, k may be off by tolerance * roots[j] * roots[k] */
  double tolerance;
  double ridge_doubt; /* more for the diagonal, when rounding decides the sign of the trace */
  double *rhs, *rhs_slack;
} reference;

/* The source as doubles, [vectors, dim], for reference_of. */
double *decode_source(const gsyrk_problem *problem);

/* Fills in the verdict and the entries only. */
reference reference_list(const gsyrk_problem *problem, int64_t batch);
reference reference_of(const gsyrk_problem *problem, const double *source, int64_t batch);
void reference_free(reference *wanted);

double rhs_of(const gsyrk_problem *problem, int64_t entry);
double wide_dot(const double *a, const double *b, int64_t terms);
bool is_bad_index(const gsyrk_problem *problem, int64_t stored);
