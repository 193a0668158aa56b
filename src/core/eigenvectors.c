/* Parses a choice of eigenvectors, and transposes them for column-major readers. */
#include "core/eigenvectors.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/problem.h"

bool gs_vector_choice_parse(const char *text, gs_vector_choice *choice) {
  static const char *const words[] = {"all", "none", "smallest:", "largest:"};
  for (int which = GS_ALL_VECTORS; which <= GS_LARGEST_VECTORS; which++) {
    size_t length = strlen(words[which]);
    if (strncmp(text, words[which], length) != 0) continue;
    const char *rest = text + length;
    *choice = (gs_vector_choice){which, strtoll(rest, NULL, 10)};
    if (which <= GS_NO_VECTORS) return !*rest;
    return choice->count >= 1 && !rest[strspn(rest, "0123456789")];
  }
  return false;
}

bool gs_vector_choice_apply(gs_vector_choice choice, int64_t side, gsyrk_eigh_results *results) {
  results->vector_count = choice.which == GS_ALL_VECTORS ? side : choice.count;
  results->first_vector = choice.which == GS_LARGEST_VECTORS ? side - choice.count : 0;
  return choice.count <= side;
}

/* Inlined with each size as a constant, so that a value is copied by one instruction. */
static inline void transpose(char *to, const char *from, int64_t rows, int64_t columns,
                             size_t size) {
  for (int64_t column = 0; column < columns; column++)
    for (int64_t row = 0; row < rows; row++, to += size)
      memcpy(to, from + (size_t)(row * columns + column) * size, size);
}

bool gs_vectors_to_column_order(void *vectors, gsyrk_type type, int64_t batches, int64_t side,
                                int64_t count) {
  if (count <= 1) return true;
  size_t size = (size_t)gs_type_size(type), bytes = (size_t)(side * count) * size;
  char *copy = malloc(bytes), *page = vectors;
  if (!copy) return false;
  for (int64_t batch = 0; batch < batches; batch++, page += bytes) {
    memcpy(copy, page, bytes);
    if (size == 2) transpose(page, copy, side, count, 2);
    if (size == 4) transpose(page, copy, side, count, 4);
    if (size == 8) transpose(page, copy, side, count, 8);
  }
  free(copy);
  return true;
}
