/* The types `real` and `vec`, a SIMD vector of reals, for one build of the kernels.
 *
 * The build defines GS_ISA, the instruction set's name, and GS_REAL_BITS; and GS_INTEGER where the
 * arithmetic is i64. The compiler's flags decide the SIMD width.
 */
#pragma once

#include <string.h>

#include "kernels/cpu/common/layout.h"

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
#define REAL_NAME i64
typedef uint64_t real; /* unsigned, so that sums wrap round */
typedef int64_t real_bits;
#elif GS_REAL_BITS == 64
#define REAL_TYPE GSYRK_F64
#define REAL_NAME f64
typedef double real;
typedef int64_t real_bits;
#else
#define REAL_TYPE GSYRK_F32
#define REAL_NAME f32
typedef float real;
typedef int32_t real_bits;
#endif

/* The name of this build's table of kernels for an operation, such as gs_avx2_gram_f32. */
#define KERNEL_TABLE(operation) EXPANDED_NAME(GS_ISA, operation, REAL_NAME)
#define EXPANDED_NAME(isa, operation, type) JOINED_NAME(isa, operation, type)
#define JOINED_NAME(isa, operation, type) gs_##isa##_##operation##_##type

#define SIMD_WIDTH (GS_VECTOR_BYTES / GS_REAL_BYTES)
#define SIMD_OF(type) type __attribute__((vector_size(SIMD_WIDTH * sizeof(type))))
typedef SIMD_OF(real) vec;
typedef SIMD_OF(real_bits) vec_mask;

/* Always inlined, so that each call is compiled for the arguments that are constant there. */
#if defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define SPECIALIZED static inline __attribute__((always_inline))
#else /* all the copies would take minutes to compile, and gain nothing */
#define SPECIALIZED static inline
#endif
#define UNROLLED _Pragma("GCC unroll 16")

/* f(0, x), f(1, x) and so on, for each element. */
#define ELEMENTS_2(f, x, at) f((at), x), f((at) + 1, x)
#define ELEMENTS_4(f, x, at) ELEMENTS_2(f, x, at), ELEMENTS_2(f, x, (at) + 2)
#define ELEMENTS_8(f, x, at) ELEMENTS_4(f, x, at), ELEMENTS_4(f, x, (at) + 4)
#if SIMD_WIDTH == 2
#define EACH_ELEMENT(f, x) ELEMENTS_2(f, x, 0)
#elif SIMD_WIDTH == 4
#define EACH_ELEMENT(f, x) ELEMENTS_4(f, x, 0)
#elif SIMD_WIDTH == 8
#define EACH_ELEMENT(f, x) ELEMENTS_8(f, x, 0)
#else
#define EACH_ELEMENT(f, x) ELEMENTS_8(f, x, 0), ELEMENTS_8(f, x, 8)
#endif

/* The vec whose element i is element f(i, x) of a followed by b. */
#ifdef __clang__
#define SHUFFLE(a, b, f, x) __builtin_shufflevector(a, b, EACH_ELEMENT(f, x))
#else
#define SHUFFLE(a, b, f, x) __builtin_shuffle(a, b, (vec_mask){EACH_ELEMENT(f, x)})
#endif

typedef vec unaligned_vec __attribute__((aligned(sizeof(real)), may_alias));

/* Neither needs more alignment than a real has. */
SPECIALIZED vec load(const real *from) { return *(const unaligned_vec *)from; }
SPECIALIZED void store(real *to, vec values) { *(unaligned_vec *)to = values; }

/* Prefetches a cache line into L2. The address need not be valid. */
SPECIALIZED void prefetch(uintptr_t address) {
  __builtin_prefetch((const void *)address, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

#define ELEMENT_NUMBER(element, unused) (element)

/* A mask that has all bits set in its first `count` elements, and none in the others. */
SPECIALIZED vec_mask first_elements(int64_t count) {
  return (vec_mask){EACH_ELEMENT(ELEMENT_NUMBER, 0)} < (real_bits)count;
}

/* Takes each element from `chosen` where the mask is set, and else from `otherwise`. */
SPECIALIZED vec blend(vec_mask mask, vec chosen, vec otherwise) {
  return (vec)(((vec_mask)chosen & mask) | ((vec_mask)otherwise & ~mask));
}

/* Zeroes the elements where the mask is not set. */
SPECIALIZED vec masked(vec_mask mask, vec values) { return (vec)((vec_mask)values & mask); }

/* Shuffles are cheapest within 16 bytes. So a transpose first transposes every square that is 16
   bytes wide, by interleaving rows, and then swaps the off-diagonal squares of each 2 by 2 group,
   with squares `width` elements wide. */
#define PER_16_BYTES (16 / GS_REAL_BYTES)
#define INTERLEAVE(element, half)                                                                  \
  ((element) / PER_16_BYTES * PER_16_BYTES + (half)*PER_16_BYTES / 2 +                             \
   (element) % PER_16_BYTES / 2 + (element) % 2 * SIMD_WIDTH)
#define UPPER_ROW(element, width)                                                                  \
  ((element) & (width) ? (element) - (width) + SIMD_WIDTH : (element))
#define LOWER_ROW(element, width)                                                                  \
  ((element) & (width) ? (element) + SIMD_WIDTH : (element) + (width))

#define SWAP_OFF_DIAGONAL(square, width)                                                           \
  UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) {                                            \
    if (row & (width)) continue;                                                                   \
    vec upper = (square)[row], lower = (square)[row + (width)];                                    \
    (square)[row] = SHUFFLE(upper, lower, UPPER_ROW, width);                                       \
    (square)[row + (width)] = SHUFFLE(upper, lower, LOWER_ROW, width);                             \
  }

SPECIALIZED void interleave_rows(vec square[SIMD_WIDTH]) {
  vec interleaved[SIMD_WIDTH];
  UNROLLED for (int row = 0; row < SIMD_WIDTH; row += 2) {
    int from = row / PER_16_BYTES * PER_16_BYTES + row % PER_16_BYTES / 2;
    interleaved[row] = SHUFFLE(square[from], square[from + PER_16_BYTES / 2], INTERLEAVE, 0);
    interleaved[row + 1] = SHUFFLE(square[from], square[from + PER_16_BYTES / 2], INTERLEAVE, 1);
  }
  UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) square[row] = interleaved[row];
}

/* Transposes a square matrix that is held as one vec for each row. */
SPECIALIZED void transpose(vec square[SIMD_WIDTH]) {
  UNROLLED for (int width = 1; width < PER_16_BYTES; width *= 2) interleave_rows(square);
#if SIMD_WIDTH > PER_16_BYTES
  SWAP_OFF_DIAGONAL(square, PER_16_BYTES)
#endif
#if SIMD_WIDTH > 2 * PER_16_BYTES
  SWAP_OFF_DIAGONAL(square, 2 * PER_16_BYTES)
#endif
}
