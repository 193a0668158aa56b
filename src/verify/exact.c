/* Decodes stored results, and compares them with values computed in long double. */
#include "verify/exact.h"

#include <math.h>

/* An IEEE binary format. */
typedef struct float_format {
  int fraction_bits, largest_exponent;
} float_format;

static const float_format formats[] = {[GSYRK_F16] = {10, 15},
                                       [GSYRK_BF16] = {7, 127},
                                       [GSYRK_F32] = {23, 127},
                                       [GSYRK_F64] = {52, 1023}};

static gs_exact decode_16_bits(unsigned bits, float_format format) {
  int exponent = (int)((bits & 0x7FFFU) >> format.fraction_bits);
  gs_exact fraction = ldexpl(bits & ((1U << format.fraction_bits) - 1), -format.fraction_bits);
  gs_exact size = exponent ? ldexpl(1 + fraction, exponent - format.largest_exponent)
                           : ldexpl(fraction, 1 - format.largest_exponent);
  if (exponent > 2 * format.largest_exponent) size = fraction > 0 ? NAN : INFINITY;
  return bits & 0x8000U ? -size : size;
}

gs_exact gs_value_at(const void *values, gsyrk_type type, int64_t index) {
  switch (type) {
  case GSYRK_F32: return ((const float *)values)[index];
  case GSYRK_F64: return ((const double *)values)[index];
  case GSYRK_I32: return ((const int32_t *)values)[index];
  case GSYRK_I64: return (gs_exact)((const int64_t *)values)[index];
  default: return decode_16_bits(((const uint16_t *)values)[index], formats[type]);
  }
}

bool gs_are_all_nan(const void *values, gsyrk_type type, int64_t count) {
  for (int64_t at = 0; values && at < count; at++)
    if (!isnan(gs_value_at(values, type, at))) return false;
  return true;
}

gs_exact gs_dot(const gs_exact *u, const gs_exact *v, int64_t count) {
  gs_exact sum = 0;
  for (int64_t i = 0; i < count; i++) sum += u[i] * v[i];
  return sum;
}

static gs_exact largest(gsyrk_type type) {
  return ldexpl(2 - ldexpl(1, -formats[type].fraction_bits), formats[type].largest_exponent);
}

static gs_exact smallest_normal(gsyrk_type type) {
  return ldexpl(1, 1 - formats[type].largest_exponent);
}

gs_exact gs_tolerance(gsyrk_type arithmetic, int64_t terms) {
  if (arithmetic == GSYRK_F64) return terms <= 64 ? 1e-14L : 1e-13L;
  return terms <= 64 ? 4e-6L : 1e-5L;
}

bool gs_is_in_range(gs_exact magnitude, gsyrk_type arithmetic) {
  gs_exact headroom = ldexpl(1, formats[arithmetic].fraction_bits);
  return magnitude == 0 || (magnitude > smallest_normal(arithmetic) * headroom &&
                            magnitude < largest(arithmetic) / headroom);
}

gs_exact gs_rounding_of(gs_exact stored, gsyrk_type type) {
  return ldexpl(fmaxl(fabsl(stored), smallest_normal(type)), -formats[type].fraction_bits - 1);
}

gs_exact gs_error_before_rounding(gs_exact stored, gsyrk_type type, gs_exact expected) {
  if (isnan(stored)) return INFINITY;
  if (isinf(stored)) return fmaxl(largest(type) - (stored > 0 ? expected : -expected), 0);
  return fmaxl(fabsl(stored - expected) - gs_rounding_of(stored, type), 0);
}

gs_outcome gs_compare_sum(gs_exact stored, gsyrk_type type, gs_exact expected, gs_exact scale,
                          gsyrk_type arithmetic, int64_t terms) {
  if (!isfinite(expected)) return isfinite(stored) ? GS_DISAGREES : GS_AGREES;
  bool may_overflow = !(scale < largest(arithmetic));
  gs_exact underflow = (gs_exact)(terms + 1) * smallest_normal(arithmetic);
  gs_exact allowed = gs_tolerance(arithmetic, terms) * (may_overflow ? fabsl(expected) : scale);
  if (gs_error_before_rounding(stored, type, expected) <= allowed + underflow) return GS_AGREES;
  return may_overflow ? GS_INCONCLUSIVE : GS_DISAGREES;
}
