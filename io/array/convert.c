/* Converts stored values to the types that are computed with. The loops have no branches, so that
 * the compiler vectorises them. */
#include "io/array/convert.h"

#include <math.h>
#include <string.h>

#include "kernels/problem.h"

/* Values are converted through doubles, this many at a time, so that those stay in the L1 cache. */
enum { STEP = 1024 };

static float float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static uint32_t bits_of_float(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* Multiplying by 2^112 moves the exponent from one bias to the other, subnormals included. */
static float float_of_f16(uint32_t half) {
  uint32_t magnitude = bits_of_float(float_of_bits((half & 0x7fffU) << 13) * 0x1p112F);
  uint32_t special = (half & 0x7c00U) == 0x7c00U ? 0x7f800000U : 0;
  return float_of_bits((half & 0x8000U) << 16 | magnitude | special);
}

/* For values that f16 holds exactly. */
static uint16_t f16_of_float(float value) {
  uint32_t bits = bits_of_float(value * 0x1p-112F);
  return (uint16_t)((bits >> 16 & 0x8000U) | (bits >> 13 & 0x7fffU));
}

/* Runs the statement with `value` set to each of the `count` values at `stored`. */
#define FOR_EACH(type, statement)                                                                  \
  for (int64_t at = 0; at < count; at++) {                                                         \
    type value = ((const type *)stored)[at];                                                       \
    statement;                                                                                     \
  }

static void widen(gs_stored type, const void *restrict stored, int64_t count,
                  double *restrict out) {
  switch (type) {
  case GS_I8: FOR_EACH(int8_t, out[at] = value) break;
  case GS_U8: FOR_EACH(uint8_t, out[at] = value) break;
  case GS_I16: FOR_EACH(int16_t, out[at] = value) break;
  case GS_U16: FOR_EACH(uint16_t, out[at] = value) break;
  case GS_I32: FOR_EACH(int32_t, out[at] = value) break;
  case GS_U32: FOR_EACH(uint32_t, out[at] = value) break;
  case GS_I64: FOR_EACH(int64_t, out[at] = (double)value) break;
  case GS_U64: FOR_EACH(uint64_t, out[at] = (double)value) break;
  case GS_F16: FOR_EACH(uint16_t, out[at] = float_of_f16(value)) break;
  case GS_BF16: FOR_EACH(uint16_t, out[at] = float_of_bits((uint32_t)value << 16)) break;
  case GS_F32: FOR_EACH(float, out[at] = value) break;
  case GS_F64: memcpy(out, stored, (size_t)count * sizeof *out); break;
  }
}

static void narrow(const double *restrict stored, int64_t count, gsyrk_type type,
                   void *restrict out) {
  uint16_t *halves = out;
  float *floats = out;
  switch (type) {
  case GSYRK_F16: FOR_EACH(double, halves[at] = f16_of_float((float)value)) break;
  case GSYRK_BF16: FOR_EACH(double, halves[at] = bits_of_float((float)value) >> 16) break;
  case GSYRK_F32: FOR_EACH(double, floats[at] = (float)value) break;
  default: memcpy(out, stored, (size_t)count * sizeof *stored); break;
  }
}

static bool changes_values(const gs_encoding *encoding) {
  const gs_missing *missing = &encoding->missing;
  bool only_nan = missing->count == 1 && isnan(missing->values[0]) && isinf(missing->min) &&
                  isinf(missing->max);
  return encoding->scaled || (gs_has_missing(missing) && !only_nan);
}

/* Missing values become NaN, and the others are scaled. */
static void unpack(const gs_encoding *encoding, double *values, int64_t count) {
  const gs_missing *missing = &encoding->missing;
  for (int m = 0; m < missing->count; m++) {
    double mark = (double)missing->values[m];
    for (int64_t at = 0; at < count; at++) values[at] = values[at] == mark ? NAN : values[at];
  }
  double min = (double)missing->min, max = (double)missing->max;
  double scale = encoding->scale, offset = encoding->offset;
  for (int64_t at = 0; at < count; at++)
    values[at] = (values[at] < min) | (values[at] > max) ? NAN : values[at] * scale + offset;
}

bool gs_is_verbatim(const gs_encoding *encoding, gsyrk_type type) {
  return gs_stored_is_float(encoding->stored) && encoding->float_type == type &&
         !changes_values(encoding);
}

void gs_convert_floats(const gs_encoding *encoding, const void *stored, int64_t count,
                       gsyrk_type type, void *out) {
  if (gs_is_verbatim(encoding, type)) {
    memcpy(out, stored, (size_t)(count * gs_type_size(type)));
    return;
  }
  for (int64_t done = 0; done < count; done += STEP) {
    double doubles[STEP];
    int64_t length = gs_min(STEP, count - done);
    widen(encoding->stored, (const char *)stored + done * gs_stored_size(encoding->stored), length,
          doubles);
    if (changes_values(encoding)) unpack(encoding, doubles, length);
    narrow(doubles, length, type, (char *)out + done * gs_type_size(type));
  }
}

/* Converts to i32, and returns whether every value was exact. Adding 1.5 * 2^52 rounds a value to
 * an integer, and leaves that integer in the low bits of the sum. */
static bool doubles_to_i32(const double *restrict values, int64_t count, int32_t *restrict out) {
  uint64_t differences = 0;
  for (int64_t at = 0; at < count; at++) {
    uint64_t bits;
    double shifted = values[at] + 0x1.8p52;
    memcpy(&bits, &shifted, sizeof bits);
    out[at] = (int32_t)bits;
    double difference = out[at] - values[at];
    memcpy(&bits, &difference, sizeof bits);
    differences |= bits;
  }
  return differences == 0;
}

static bool others_to_i32(gs_stored type, const void *stored, int64_t count, int32_t *out) {
  bool whole = true;
  for (int64_t done = 0; done < count; done += STEP) {
    double doubles[STEP];
    int64_t length = gs_min(STEP, count - done);
    widen(type, (const char *)stored + done * gs_stored_size(type), length, doubles);
    whole &= doubles_to_i32(doubles, length, out + done);
  }
  return whole;
}

bool gs_convert_to_i32(gs_stored type, const void *restrict stored, int64_t count,
                       int32_t *restrict out) {
  /* After adding the shift, a value that fits has no bit set above the lowest 32, or 31 if
   * unsigned. */
  uint64_t shift = type == GS_I64 ? UINT64_C(1) << 31 : 0, seen = 0;
  switch (type) {
  case GS_I32: memcpy(out, stored, (size_t)count * sizeof *out); return true;
  case GS_U32: FOR_EACH(uint32_t, out[at] = (int32_t)value; seen |= value) break;
  case GS_I64:
  case GS_U64: FOR_EACH(uint64_t, out[at] = (int32_t)value; seen |= value + shift) break;
  case GS_F64: return doubles_to_i32(stored, count, out);
  default: return others_to_i32(type, stored, count, out);
  }
  return seen >> (type == GS_I64 ? 32 : 31) == 0;
}

/* Replaces the values from `low` to `high`. */
static void replace_i32(int32_t *values, int64_t count, long double low, long double high,
                        int32_t replacement) {
  if (!(low <= high && low <= INT32_MAX && high >= INT32_MIN)) return;
  int32_t least = (int32_t)ceill(fmaxl(low, INT32_MIN));
  int32_t most = (int32_t)floorl(fminl(high, INT32_MAX));
  for (int64_t at = 0; at < count; at++)
    values[at] = (values[at] >= least) & (values[at] <= most) ? replacement : values[at];
}

void gs_replace_missing_i32(const gs_missing *missing, int32_t *values, int64_t count,
                            int32_t replacement) {
  for (int m = 0; m < missing->count; m++)
    if (missing->values[m] != replacement)
      replace_i32(values, count, missing->values[m], missing->values[m], replacement);
  replace_i32(values, count, -INFINITY, ceill(missing->min) - 1, replacement);
  replace_i32(values, count, floorl(missing->max) + 1, INFINITY, replacement);
}

void gs_convert_to_i64(gs_stored type, const void *stored, int64_t count, int64_t *out) {
  if (type >= GS_I64)
    memcpy(out, stored, (size_t)count * sizeof *out);
  else
    for (int64_t at = 0; at < count; at++) out[at] = (int64_t)gs_stored_value(type, stored, at);
}

long double gs_stored_value(gs_stored type, const void *stored, int64_t at) {
  if (type == GS_I64) return ((const int64_t *)stored)[at];
  if (type == GS_U64) return ((const uint64_t *)stored)[at];
  double value = 0;
  widen(type, (const char *)stored + at * gs_stored_size(type), 1, &value);
  return value;
}
