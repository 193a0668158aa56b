/* What a batch's result should be, straight from the definition, and how far off it may be. */
#pragma once

#include "numbers.h"

typedef enum batch_kind { DEFINED, BAD_OFFSETS, BAD_INDEX, UNDEFINED_MEAN, NO_DIVISOR } batch_kind;

/* The arrays exist only if the batch is DEFINED; otherwise all of it is NaN. */
typedef struct reference {
  batch_kind kind;
  int64_t begin, end; /* its entries */
  int64_t count;      /* those that are not padding */
  double divisor;
  double *gram;  /* the lower triangle, row by row */
  double *roots; /* element j, k may be off by tolerance * roots[j] * roots[k] */
  double tolerance;
  double ridge;            /* all that was added to the diagonal */
  double ridge_doubt;      /* further error on the diagonal, if rounding decides the trace's sign */
  double *rhs, *rhs_slack; /* each response's b, and how far off its elements may be */
} reference;

/* The source as doubles, [vectors, dim], for reference_of. */
double *decode_source(const gsyrk_problem *problem);

/* Fills in only `kind`, the entries and the divisor. */
reference reference_list(const gsyrk_problem *problem, int64_t batch);

/* Computes a batch's whole reference, which reference_free frees. */
reference reference_of(const gsyrk_problem *problem, const double *source, int64_t batch);
void reference_free(reference *wanted);

/* The weight w of an entry, and its factor r if there is no response. */
double weight_of(const gsyrk_problem *problem, int64_t entry);
double rhs_of(const gsyrk_problem *problem, int64_t entry);

/* The bound ε for a sum of so many terms. */
double tolerance_for(gsyrk_type real, int64_t terms);

/* A dot product that is summed in extended precision. */
double wide_dot(const double *a, const double *b, int64_t terms);

/* Whether a stored index is neither padding nor in range. */
bool is_bad_index(const gsyrk_problem *problem, int64_t stored);
