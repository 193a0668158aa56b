/* The vector of reals that this build of the kernels computes with. */
#pragma once

#include <string.h>

#include "kernels/cpu/kernels.h"

#ifndef GS_VECTOR_BYTES
#if defined(__AVX512F__)
#define GS_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define GS_VECTOR_BYTES 32
#else
#define GS_VECTOR_BYTES 16
#endif
#endif

#define GS_REAL_BYTES (GS_REAL_BITS / 8)
#ifdef GS_INTEGER
#define REAL_TYPE GSYRK_I64
typedef uint64_t real; /* unsigned, so that sums wrap round */
typedef int64_t real_bits;
#elif GS_REAL_BITS == 64
#define REAL_TYPE GSYRK_F64
typedef double real;
typedef int64_t real_bits;
#else
#define REAL_TYPE GSYRK_F32
typedef float real;
typedef int32_t real_bits;
#endif

#define LANES (GS_VECTOR_BYTES / GS_REAL_BYTES)
#define VECTOR_OF(type) type __attribute__((vector_size(LANES * sizeof(type))))
typedef VECTOR_OF(real) vec;
typedef VECTOR_OF(real_bits) vec_mask;

/* For functions whose constant arguments must reach their loops. */
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define SPECIALIZED static inline __attribute__((always_inline))
#else /* all the copies would take minutes to compile, and gain nothing */
#define SPECIALIZED static inline
#endif
#define UNROLLED _Pragma("GCC unroll 16")

/* f(0, x), f(1, x) and so on, for each lane. */
#define LANES_2(f, x, at) f((at), x), f((at) + 1, x)
#define LANES_4(f, x, at) LANES_2(f, x, at), LANES_2(f, x, (at) + 2)
#define LANES_8(f, x, at) LANES_4(f, x, at), LANES_4(f, x, (at) + 4)
#if LANES == 2
#define EACH_LANE(f, x) LANES_2(f, x, 0)
#elif LANES == 4
#define EACH_LANE(f, x) LANES_4(f, x, 0)
#elif LANES == 8
#define EACH_LANE(f, x) LANES_8(f, x, 0)
#else
#define EACH_LANE(f, x) LANES_8(f, x, 0), LANES_8(f, x, 8)
#endif

#ifdef __clang__
#define SHUFFLE(a, b, f, x) __builtin_shufflevector(a, b, EACH_LANE(f, x))
#else
#define SHUFFLE(a, b, f, x) __builtin_shuffle(a, b, (vec_mask){EACH_LANE(f, x)})
#endif

typedef vec unaligned_vec __attribute__((aligned(sizeof(real)), may_alias));

SPECIALIZED vec load(const real *from) { return *(const unaligned_vec *)from; }
SPECIALIZED void store(real *to, vec values) { *(unaligned_vec *)to = values; }

/* Into the second cache. */
SPECIALIZED void prefetch(uintptr_t address) {
  __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

#define LANE_NUMBER(lane, unused) (lane)

/* All ones in the first `count` lanes. */
SPECIALIZED vec_mask first_lanes(int64_t count) {
  return (vec_mask){EACH_LANE(LANE_NUMBER, 0)} < (real_bits)count;
}

SPECIALIZED vec blend(vec_mask mask, vec chosen, vec otherwise) {
  return (vec)(((vec_mask)chosen & mask) | ((vec_mask)otherwise & ~mask));
}

/* Shuffles are cheapest within a group of 16 bytes. ZIP interleaves one half of each group of two
   vectors; the other two trade runs of `width` lanes between them. */
#define GROUP (16 / GS_REAL_BYTES)
#define ZIP(lane, half)                                                                            \
  ((lane) / GROUP * GROUP + (half)*GROUP / 2 + (lane) % GROUP / 2 + (lane) % 2 * LANES)
#define EVEN_RUNS(lane, width) ((lane) & (width) ? (lane) - (width) + LANES : (lane))
#define ODD_RUNS(lane, width) ((lane) & (width) ? (lane) + LANES : (lane) + (width))

#define TRADE_RUNS(square, width)                                                                  \
  UNROLLED for (int row = 0; row < LANES; row++) {                                                 \
    if (row & (width)) continue;                                                                   \
    vec upper = (square)[row], lower = (square)[row + (width)];                                    \
    (square)[row] = SHUFFLE(upper, lower, EVEN_RUNS, width);                                       \
    (square)[row + (width)] = SHUFFLE(upper, lower, ODD_RUNS, width);                              \
  }

SPECIALIZED void zip_groups(vec square[LANES]) {
  vec zipped[LANES];
  UNROLLED for (int row = 0; row < LANES; row += 2) {
    int from = row / GROUP * GROUP + row % GROUP / 2;
    zipped[row] = SHUFFLE(square[from], square[from + GROUP / 2], ZIP, 0);
    zipped[row + 1] = SHUFFLE(square[from], square[from + GROUP / 2], ZIP, 1);
  }
  UNROLLED for (int row = 0; row < LANES; row++) square[row] = zipped[row];
}

SPECIALIZED void transpose(vec square[LANES]) {
  UNROLLED for (int width = 1; width < GROUP; width *= 2) zip_groups(square);
#if LANES > GROUP
  TRADE_RUNS(square, GROUP)
#endif
#if LANES > 2 * GROUP
  TRADE_RUNS(square, 2 * GROUP)
#endif
}
