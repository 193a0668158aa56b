/* The table of stored types, and the printing of their values. */
#include "io/array/encoding.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name;
  int64_t size;
  gsyrk_type float_type;
} stored_types[] = {
    {"i8", 1, GSYRK_F16},  {"u8", 1, GSYRK_F16},    {"i16", 2, GSYRK_F32}, {"u16", 2, GSYRK_F32},
    {"i32", 4, GSYRK_F64}, {"u32", 4, GSYRK_F64},   {"i64", 8, GSYRK_F64}, {"u64", 8, GSYRK_F64},
    {"f16", 2, GSYRK_F16}, {"bf16", 2, GSYRK_BF16}, {"f32", 4, GSYRK_F32}, {"f64", 8, GSYRK_F64},
};

int64_t gs_stored_size(gs_stored stored) { return stored_types[stored].size; }
const char *gs_stored_name(gs_stored stored) { return stored_types[stored].name; }

gs_encoding gs_encoding_of(gs_stored stored) {
  return (gs_encoding){.stored = stored,
                       .float_type = stored_types[stored].float_type,
                       .scale = 1,
                       .missing = {.min = -INFINITY, .max = INFINITY}};
}

bool gs_has_missing(const gs_missing *missing) {
  return missing->count > 0 || missing->min > -INFINITY || missing->max < INFINITY;
}

bool gs_is_missing(const gs_missing *missing, long double value) {
  for (int at = 0; at < missing->count; at++)
    if (value == missing->values[at] || (isnan(value) && isnan(missing->values[at]))) return true;
  return value < missing->min || value > missing->max;
}

bool gs_is_real_na(long double value) {
  enum { NA_PAYLOAD = 1954 };
  double narrow = (double)value;
  uint64_t bits;
  memcpy(&bits, &narrow, sizeof bits);
  return isnan(narrow) && (uint32_t)bits == NA_PAYLOAD;
}

gs_text gs_number_text(long double value, gs_stored stored) {
  gs_text text = {"NaN"};
  if (isnan(value)) return text;
  if (value == truncl(value) && fabsl(value) <= UINT64_MAX) {
    snprintf(text.text, sizeof text.text, "%.0Lf", value);
    return text;
  }
  for (int digits = 1; digits <= 17; digits++) {
    snprintf(text.text, sizeof text.text, "%.*Lg", digits, value);
    if ((stored == GS_F32 ? strtof(text.text, NULL) : strtod(text.text, NULL)) == value) break;
  }
  return text;
}
