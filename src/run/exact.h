/* Stored values against values computed in extended precision, for `verify`. All local. */
#pragma once

#include <stdbool.h>

#include "gsyrk.h"

typedef long double gs_exact;

gs_exact gs_value_at(const void *values, gsyrk_type type, int64_t index);

/* The promised accuracy of a sum, relative to its scale. */
gs_exact gs_tolerance(gsyrk_type arithmetic, int64_t terms);

/* Whether values of this size are safe from overflow and underflow. */
bool gs_is_in_range(gs_exact size, gsyrk_type arithmetic);

/* How far `expected` is from all that rounding to `type` could have turned into `stored`. */
gs_exact gs_error_before_rounding(gs_exact stored, gsyrk_type type, gs_exact expected);

/* Whether `stored` can be `expected`, summed from `terms` terms to the promised accuracy relative
 * to `scale`, and then rounded to `type`. Where the arithmetic had to overflow, any value can. */
bool gs_is_close(gs_exact stored, gsyrk_type type, gs_exact expected, gs_exact scale,
                 gsyrk_type arithmetic, int64_t terms);
