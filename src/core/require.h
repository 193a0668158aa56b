/* The checks that all descriptors share. Each failure is GSYRK_INVALID. */
#pragma once

#include "core/error.h"

/* The size of a descriptor that ends with this field. */
#define GS_SIZE_UP_TO(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))

/* In bytes: more than any memory, but small enough to round up and add without overflow. */
#define GS_LARGEST_ARRAY (INT64_C(1) << 60)

/* Returns GSYRK_INVALID with this message unless the condition holds. It needs a gs_error *error.
 */
#define GS_REQUIRE(condition, ...)                                                                 \
  do {                                                                                             \
    if (!(condition)) return GS_FAIL(error, GSYRK_INVALID, __VA_ARGS__);                           \
  } while (0)

/* Checks a descriptor's `size` field. first_size is the descriptor's size in the first release. */
gsyrk_status gs_check_size(const char *name, size_t size, size_t first_size, gs_error *error);

/* Copies a caller's descriptor into one of this release's size. Fields that an older caller lacks
   become zero, and a newer caller's extra fields must be zero. */
gsyrk_status gs_copy_descriptor(const char *name, const void *given, size_t first_size, void *copy,
                                size_t size, gs_error *error);

/* Checks that a count is from 0 to GS_LARGEST_ARRAY. */
gsyrk_status gs_check_count(const char *name, int64_t count, gs_error *error);

/* Checks that an array of this shape could exist, and that `data` is aligned, and is not null
   unless the array is empty. */
gsyrk_status gs_check_array(const char *name, const void *data, gsyrk_type type, int64_t rows,
                            int64_t columns, gs_error *error);

/* The same for an array that may be absent. */
static inline gsyrk_status gs_check_optional(const char *name, const void *data, gsyrk_type type,
                                             int64_t rows, int64_t columns, gs_error *error) {
  return data ? gs_check_array(name, data, type, rows, columns, error) : GSYRK_OK;
}

/* Checks the type and the base of some indices, and fills in the default type. */
gsyrk_status gs_read_index_kind(gsyrk_type *type, int64_t base, gs_error *error);
