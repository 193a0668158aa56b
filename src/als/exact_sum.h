/* Sums of doubles without rounding, so that their order does not matter. A sum is an array of
 * integers, and adding two sums element by element, as an all-reduce does, gives their sum. */
#pragma once

#include <stdint.h>

/* A double has its bits in 2,098 places, and a digit holds 32 of those. */
enum { GS_SUM_DIGITS = 67 };

/* All zero is 0. It takes up to 2^31 terms. */
typedef struct gs_exact_sum {
  int64_t digits[GS_SUM_DIGITS];
  int64_t nonfinite; /* how many terms were NaN or Inf */
} gs_exact_sum;

void gs_exact_add(gs_exact_sum *sum, const double *terms, int64_t count);

/* The sum to about a double's precision, or NaN if a term was not finite. */
double gs_exact_value(const gs_exact_sum *sum);
