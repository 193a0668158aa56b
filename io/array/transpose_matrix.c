/* Transposes a matrix in blocks that fit the 16-byte SIMD registers which every processor has. */
#include "io/array/transpose_matrix.h"

#include <string.h>

#include "kernels/problem.h"

#define SPECIALISED static inline __attribute__((always_inline))

enum { VECTOR_BYTES = 16, CACHE_LINE_BYTES = 64, PREFETCH_COLUMNS = 16 };

typedef unsigned char bytes __attribute__((vector_size(VECTOR_BYTES)));

/* Where byte i comes from when the values of one half of two vectors are interleaved. */
#define PICK(i, size, half)                                                                        \
  ((i) / (size) % 2 * 16 + (half)*8 + (i) / (2 * (size)) * (size) + (i) % (size))
#define PICK_4(i, ...)                                                                             \
  PICK(i, __VA_ARGS__), PICK((i) + 1, __VA_ARGS__), PICK((i) + 2, __VA_ARGS__),                    \
      PICK((i) + 3, __VA_ARGS__)
#define PICK_16(...)                                                                               \
  PICK_4(0, __VA_ARGS__), PICK_4(4, __VA_ARGS__), PICK_4(8, __VA_ARGS__), PICK_4(12, __VA_ARGS__)
#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, PICK_16(__VA_ARGS__))
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (bytes){PICK_16(__VA_ARGS__)})
#endif
#define INTERLEAVE(out, a, b, size)                                                                \
  ((out)[0] = SHUFFLE(a, b, size, 0), (out)[1] = SHUFFLE(a, b, size, 1))

SPECIALISED void interleave(bytes out[2], bytes a, bytes b, int size) {
  switch (size) {
  case 1: INTERLEAVE(out, a, b, 1); break;
  case 2: INTERLEAVE(out, a, b, 2); break;
  case 4: INTERLEAVE(out, a, b, 4); break;
  default: INTERLEAVE(out, a, b, 8); break;
  }
}

typedef struct matrices {
  char *to;
  const char *from;
  int64_t to_stride, rows, columns;
} matrices;

/* Transposes one vector from each of `height` rows, which is a power of two. Interleaving the upper
 * half of the rows with the lower half log2(height) times puts each column's values together. */
SPECIALISED void transpose_block(matrices m, int64_t row, int64_t column, int height, int size) {
  bytes block[VECTOR_BYTES], next[VECTOR_BYTES];
#pragma GCC unroll 16
  for (int r = 0; r < height; r++)
    memcpy(&block[r], m.from + ((row + r) * m.columns + column) * size, VECTOR_BYTES);
#pragma GCC unroll 4
  for (int round = 1; round < height; round *= 2) {
#pragma GCC unroll 8
    for (int r = 0; r < height; r += 2)
      interleave(&next[r], block[r / 2], block[(r + height) / 2], size);
#pragma GCC unroll 16
    for (int r = 0; r < height; r++) block[r] = next[r];
  }
  int64_t run = (int64_t)height * size, width = VECTOR_BYTES / size;
#pragma GCC unroll 16
  for (int c = 0; c < width; c++)
    memcpy(m.to + ((column + c) * m.to_stride + row) * size, (char *)block + c * run, (size_t)run);
}

/* The places of neighbouring columns lie too far apart for the processor to foresee. Fetching them
 * early more than halves the time. */
SPECIALISED void prefetch(matrices m, int64_t top, int64_t bottom, int64_t column, int size) {
  for (int64_t c = column; c < gs_min(column + VECTOR_BYTES / size, m.columns); c++) {
    __builtin_prefetch(m.to + (c * m.to_stride + top) * size, 1);
    __builtin_prefetch(m.to + (c * m.to_stride + bottom) * size - 1, 1);
  }
}

/* Rows are taken in bands that fill one cache line of each row of the transpose. A block at an edge
 * is moved back, so that it overlaps the one before. */
SPECIALISED void transpose_blocks(matrices m, int height, int size) {
  int64_t width = VECTOR_BYTES / size, band = CACHE_LINE_BYTES / size;
  for (int64_t top = 0; top < m.rows; top += band)
    for (int64_t column = 0; column < m.columns; column += width) {
      prefetch(m, top, gs_min(top + band, m.rows), column + PREFETCH_COLUMNS, size);
      for (int64_t row = top; row < gs_min(top + band, m.rows); row += height)
        transpose_block(m, gs_min(row, m.rows - height), gs_min(column, m.columns - width), height,
                        size);
    }
}

/* Chooses the tallest block that the matrix holds, and that gives at most a vector a column. */
SPECIALISED void transpose(matrices m, int size) {
  int64_t width = VECTOR_BYTES / size, most = m.columns < width ? 1 : gs_min(m.rows, width);
  if (most >= 16)
    transpose_blocks(m, 16, size);
  else if (most >= 8)
    transpose_blocks(m, 8, size);
  else if (most >= 4)
    transpose_blocks(m, 4, size);
  else if (most >= 2)
    transpose_blocks(m, 2, size);
  else
    for (int64_t row = 0; row < m.rows; row++)
      for (int64_t column = 0; column < m.columns; column++)
        memcpy(m.to + (column * m.to_stride + row) * size,
               m.from + (row * m.columns + column) * size, (size_t)size);
}

void gs_transpose_matrix(char *to, int64_t to_stride, const char *from, int64_t rows,
                         int64_t columns, int64_t value_bytes) {
  matrices m = {.from = from, .to_stride = to_stride, .rows = rows, .columns = columns};
  m.to = to;
  switch (value_bytes) {
  case 1: transpose(m, 1); break;
  case 2: transpose(m, 2); break;
  case 4: transpose(m, 4); break;
  default: transpose(m, 8); break;
  }
}
