/* Transposes a matrix in memory. */
#pragma once

#include <stdint.h>

/* `from` is [rows, columns] without gaps, and the rows of its transpose go to `to`, `to_stride`
 * values apart. A value has 1, 2, 4 or 8 bytes. */
void gs_transpose_matrix(char *to, int64_t to_stride, const char *from, int64_t rows,
                         int64_t columns, int64_t value_bytes);
