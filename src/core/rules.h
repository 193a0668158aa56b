/* Rules that the library, the program, Python and MATLAB all apply. Each words its own refusal. */
#pragma once

#include "core/types.h"

/* Whether an option of an operation (such as "gram") goes with the outer form only. The option
   has its name in the front ends, such as "weights", in any case of letters. */
bool gs_is_outer_only(const char *operation, const char *option);

/* A base, the matrix B of gsyrk_problem, in host memory. */
typedef struct gs_base_values {
  const void *values; /* [side, side] */
  gsyrk_type type;    /* of `values`: f32 or f64 */
  int64_t side;
  gsyrk_type given_as; /* the type in which the user gave it; an integer type allows no rounding */
} gs_base_values;

/* Two mirrored elements that differ. */
typedef struct gs_asymmetry {
  int64_t row, column; /* row > column */
  double lower, upper; /* [row, column] and [column, row] */
} gs_asymmetry;

/* Finds the first pair that differs by more than rounding explains, in the type that the base was
   given in or in `real`, the type of the arithmetic. Returns false if there is none. The library
   reads only the lower triangle, so front ends call this to refuse a matrix passed by mistake. */
bool gs_find_asymmetry(gs_base_values base, gsyrk_type real, gs_asymmetry *found);
