/* Compares stored values with values computed in extended precision. Nothing here calls MPI. */
#pragma once

#include <stdbool.h>

#include "gsyrk.h"

typedef long double gs_exact;

/* What a comparison found. The outcome of several comparisons is the largest of them. */
typedef enum gs_outcome {
  GS_AGREES,
  GS_INCONCLUSIVE, /* the promised accuracy allows any value here */
  GS_DISAGREES
} gs_outcome;

/* The outcome of two comparisons together. */
static inline gs_outcome gs_worse(gs_outcome a, gs_outcome b) { return a > b ? a : b; }

static inline gs_outcome gs_agrees_if(bool holds) { return holds ? GS_AGREES : GS_DISAGREES; }

/* Whether all of the first `count` values of an array are NaN. So they are if it is null. */
bool gs_are_all_nan(const void *values, gsyrk_type type, int64_t count);

gs_exact gs_dot(const gs_exact *u, const gs_exact *v, int64_t count);

/* Returns values[index] for an array of any type. */
gs_exact gs_value_at(const void *values, gsyrk_type type, int64_t index);

/* The promised accuracy of a sum of `terms` terms, relative to the sum of their magnitudes. */
gs_exact gs_tolerance(gsyrk_type arithmetic, int64_t terms);

/* Whether values of this magnitude are safe from overflow and underflow. */
bool gs_is_in_range(gs_exact magnitude, gsyrk_type arithmetic);

/* The most by which a number that rounds to `stored` in `type` differs from it. */
gs_exact gs_rounding_of(gs_exact stored, gsyrk_type type);

/* The distance from `expected` to the nearest number that rounds to `stored` in `type`. */
gs_exact gs_error_before_rounding(gs_exact stored, gsyrk_type type, gs_exact expected);

/* Compares `stored` with a sum whose exact value is `expected` and whose terms' magnitudes add up
 * to `scale`. It allows the promised accuracy, and one rounding to `type`. A difference is
 * inconclusive if the partial sums may have overflowed. */
gs_outcome gs_compare_sum(gs_exact stored, gsyrk_type type, gs_exact expected, gs_exact scale,
                          gsyrk_type arithmetic, int64_t terms);
