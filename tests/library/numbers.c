/* The tests' own conversions between the float types, and their random numbers. */
#include "numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const gsyrk_type float_types[FLOAT_TYPES] = {GSYRK_F16, GSYRK_BF16, GSYRK_F32, GSYRK_F64};

typedef struct half_format {
  int fraction_bits, bias;
} half_format;

static half_format format_of(gsyrk_type type) {
  return type == GSYRK_F16 ? (half_format){10, 15} : (half_format){7, 127};
}

/* Much quicker than ldexp and ilogb, which would take most of the suite's time. */
static double power_of_two(int exponent) {
  uint64_t bits = (uint64_t)(exponent + 1023) << 52;
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static int exponent_in(half_format format, double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (int)gs_max((int64_t)(bits >> 52 & 0x7ff) - 1023, 1 - format.bias);
}

double round_to(gsyrk_type type, double value) {
  if (type == GSYRK_F64 || !isfinite(value)) return value;
  if (type == GSYRK_F32) return (float)value;
  half_format format = format_of(type);
  double last_place = power_of_two(exponent_in(format, value) - format.fraction_bits);
  double rounded = rint(value / last_place) * last_place;
  return fabs(rounded) < power_of_two(format.bias + 1) ? rounded : copysign(INFINITY, value);
}

static double decode(half_format format, unsigned bits) {
  int one = 1 << format.fraction_bits, fraction = (int)bits % one,
      exponent = (int)(bits & 0x7fff) / one;
  double magnitude = (exponent ? one + fraction : fraction) *
                     power_of_two((exponent ? exponent : 1) - format.bias - format.fraction_bits);
  if (exponent == 2 * format.bias + 1) magnitude = fraction ? NAN : INFINITY;
  return bits & 0x8000 ? -magnitude : magnitude;
}

static uint16_t encode(half_format format, double exact) {
  int sign = signbit(exact) ? 0x8000 : 0, one = 1 << format.fraction_bits;
  if (!isfinite(exact)) return sign + (2 * format.bias + 1) * one + (isnan(exact) ? one / 2 : 0);
  int exponent = exponent_in(format, exact);
  return sign + (exponent + format.bias - 1) * one +
         (int)(fabs(exact) * power_of_two(format.fraction_bits - exponent));
}

double get_value(const void *array, gsyrk_type type, int64_t at) {
  if (type == GSYRK_F64) return ((const double *)array)[at];
  if (type == GSYRK_F32) return ((const float *)array)[at];
  return decode(format_of(type), ((const uint16_t *)array)[at]);
}

void set_value(void *array, gsyrk_type type, int64_t at, double value) {
  if (type == GSYRK_F64)
    ((double *)array)[at] = value;
  else if (type == GSYRK_F32)
    ((float *)array)[at] = (float)value;
  else
    ((uint16_t *)array)[at] = encode(format_of(type), round_to(type, value));
}

int64_t get_index(const gsyrk_problem *problem, int64_t entry) {
  if (problem->index_type == GSYRK_I64) return ((const int64_t *)problem->indices)[entry];
  return ((const int32_t *)problem->indices)[entry];
}

bool is_symmetric(const char *matrix, gsyrk_type type, int64_t side) {
  int64_t size = gs_type_size(type);
  for (int64_t row = 0; row < side; row++)
    for (int64_t at = 0; at < row; at++)
      if (memcmp(matrix + (row * side + at) * size, matrix + (at * side + row) * size, size) != 0)
        return false;
  return true;
}

bool is_padding_row(const gsyrk_problem *p, int64_t batch, int64_t row) {
  if (p->form != GSYRK_INNER) return false;
  int64_t entry = row + (p->offsets ? p->offsets[batch] : batch * p->length);
  return (p->offsets && entry >= p->offsets[batch + 1]) || get_index(p, entry) == p->pad;
}

double output_rounding(const gsyrk_problem *p) {
  if (p->out_type == gs_real_type(p)) return 0;
  return p->out_type == GSYRK_F16 ? 0x1p-11 : p->out_type == GSYRK_BF16 ? 0x1p-8 : 0x1p-24;
}

double rounding_step(const gsyrk_problem *p, double got) {
  return fmax(output_rounding(p) * fabs(got), p->out_type == GSYRK_F16 ? 0x1p-25 : 0);
}

double error_before_rounding(const gsyrk_problem *p, double got, double wanted) {
  if (p->out_type == gs_real_type(p) || isnan(got)) return fabs(got - wanted);
  double beyond = (p->out_type == GSYRK_F16 ? 0x1p16 : 0x1p128) * (1 - output_rounding(p) / 2);
  if (isinf(got)) return fmax(0, beyond - (got > 0 ? wanted : -wanted));
  return fmax(0, fabs(got - wanted) - rounding_step(p, got));
}

void *allocate(int64_t count, int64_t size) {
  void *memory = calloc(gs_max(count, 1), size);
  if (memory) return memory;
  perror("allocate");
  abort();
}

/* SplitMix64. */
static uint64_t random_bits(rng *random) {
  uint64_t bits = random->state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

int64_t random_below(rng *random, int64_t limit) { return (int64_t)(random_bits(random) % limit); }

double random_between(rng *random, double low, double high) {
  return low + (high - low) * (double)(random_bits(random) >> 11) * 0x1p-53;
}

bool random_one_in(rng *random, int64_t odds) { return random_below(random, odds) == 0; }
