#include "als/exact_sum.h"

#include <math.h>
#include <string.h>

enum { DIGIT_BITS = 32, FRACTION_BITS = 52, NONFINITE = 0x7ff, LOWEST_POWER = -1074 };

static const uint64_t DIGIT_MASK = (UINT64_C(1) << DIGIT_BITS) - 1;

void gs_exact_add(gs_exact_sum *sum, const double *terms, int64_t count) {
  for (int64_t at = 0; at < count; at++) {
    uint64_t bits;
    memcpy(&bits, terms + at, sizeof bits);
    unsigned exponent = bits >> FRACTION_BITS & NONFINITE;
    if (exponent == NONFINITE) {
      sum->nonfinite++;
      continue;
    }
    /* The term is `whole` times 2 to the power of `place` + LOWEST_POWER. */
    uint64_t hidden = UINT64_C(1) << FRACTION_BITS;
    uint64_t whole = (bits & (hidden - 1)) | (exponent ? hidden : 0);
    unsigned place = exponent ? exponent - 1 : 0, shift = place % DIGIT_BITS;
    uint64_t upper = whole >> (DIGIT_BITS - shift);
    int64_t sign = signbit(terms[at]) ? -1 : 1, *digits = sum->digits + place / DIGIT_BITS;
    digits[0] += sign * (int64_t)(whole << shift & DIGIT_MASK);
    digits[1] += sign * (int64_t)(upper & DIGIT_MASK);
    digits[2] += sign * (int64_t)(upper >> DIGIT_BITS);
  }
}

/* From the highest digit down, so that those which cancel do so before the small ones are added. */
double gs_exact_value(const gs_exact_sum *sum) {
  long double value = 0;
  for (int digit = GS_SUM_DIGITS - 1; digit >= 0; digit--)
    value += ldexpl(sum->digits[digit], digit * DIGIT_BITS + LOWEST_POWER);
  return sum->nonfinite ? NAN : (double)value;
}
