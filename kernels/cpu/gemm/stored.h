/* Operands' stored values as reals. */
#pragma once

#include "kernels/cpu/gemm/lanes.h"

#ifdef GS_INTEGER
#define WITH_TYPE(type, function, ...) function(GSYRK_I32, __VA_ARGS__)

SPECIALIZED real factor_of(double factor) { return (real)(int64_t)factor; }

SPECIALIZED vec load_as(gsyrk_type type, const void *from) {
  VECTOR_OF(int32_t) values;
  memcpy(&values, from, LANES * gs_type_size(type));
  return (vec) __builtin_convertvector(values, vec_mask);
}
#else
#include "kernels/cpu/convert.h"

SPECIALIZED real factor_of(double factor) { return (real)factor; }
#endif

/* Out of line, so that the loops that seldom need it keep their registers. */
static __attribute__((noinline)) void copy_bytes(void *to, const void *from, int64_t bytes) {
  memcpy(to, from, bytes);
}

/* The first `count` values, or a vector of them. Other lanes hold 0, or what lies before `limit`.
 */
SPECIALIZED vec load_some_as(gsyrk_type type, const char *from, int64_t count, const char *limit) {
  if (count >= LANES) return load_as(type, from);
  if (type == REAL_TYPE) return load_first((const real *)from, count);
  if (limit - from >= LANES * gs_type_size(type)) return load_as(type, from);
  double copy[LANES] = {0};
  copy_bytes(copy, from, count * gs_type_size(type));
  return load_as(type, copy);
}
