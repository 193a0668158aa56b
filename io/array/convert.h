/* Converts stored values to the types that are computed with. HDF5's own conversions are slow for
 * 16-bit floats, and clamp or truncate without an error. */
#pragma once

#include "io/array/encoding.h"

/* Whether the stored bytes can be used as values of `type` with no conversion. */
bool gs_is_verbatim(const gs_encoding *encoding, gsyrk_type type);

/* Converts to a float type, applying missing values, scale and offset. A 16-bit type must be the
 * encoding's float_type. */
void gs_convert_floats(const gs_encoding *encoding, const void *stored, int64_t count,
                       gsyrk_type type, void *out);

/* Converts to i32. Returns false if some value is not a whole number that fits. */
bool gs_convert_to_i32(gs_stored type, const void *stored, int64_t count, int32_t *out);

/* Replaces the values that are missing. */
void gs_replace_missing_i32(const gs_missing *missing, int32_t *values, int64_t count,
                            int32_t replacement);

/* Converts integers to i64. The largest u64 values wrap round, as sums of integers do. */
void gs_convert_to_i64(gs_stored type, const void *stored, int64_t count, int64_t *out);

/* The stored value at an index, exactly. */
long double gs_stored_value(gs_stored type, const void *stored, int64_t at);
