/* The eigenvalues and eigenvectors of a reference matrix, by methods that are simple to trust. */
#pragma once

#include "reference.h"

/* A tridiagonal matrix with the same eigenvalues, divided by `scale`. */
typedef struct spectrum {
  int64_t side;
  double scale, *diagonal, *below;
} spectrum;

/* Reduces a finite matrix that has both triangles. spectrum_free frees the result. */
spectrum spectrum_of(const double *matrix, int64_t side);
void spectrum_free(spectrum *s);

/* The eigenvalue at this place in the ascending order. */
double eigenvalue(const spectrum *s, int64_t place);

/* Whether that eigenvalue lies from `low` to `high`, which is much quicker to tell. */
bool is_eigenvalue_within(const spectrum *s, int64_t place, double low, double high);

/* Jacobi's method: leaves the eigenvalues on the matrix's diagonal, and returns the eigenvectors as
   rows. */
double *diagonalize(double *a, int64_t side);
