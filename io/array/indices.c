/* Converts stored indices to 0-based ones with -1 for padding, and checks that they are in
 * range. */
#include "io/array/indices.h"

#include "io/array/convert.h"
#include "kernels/problem.h"

/* Indices are taken this many at a time, so that they stay in the L1 cache between two loops. */
enum { STEP = 4096 };

static bool is_i32(long double value) {
  return value >= INT32_MIN && value <= INT32_MAX && value == (int32_t)value;
}

static bool could_be_index(const gs_index_rule *rule, long double value) {
  return value >= 0 && value < rule->count;
}

/* Finds an i32 that means "missing". If there is none, no i32 does. */
static bool find_fill(const gs_missing *missing, int32_t *fill) {
  for (int at = 0; at < missing->count + 2; at++) {
    long double value = at < missing->count ? missing->values[at] : at % 2 ? INT32_MIN : INT32_MAX;
    if (!is_i32(value) || !gs_is_missing(missing, value)) continue;
    *fill = (int32_t)value;
    return true;
  }
  return false;
}

/* R's NA is never an index, so it is padding even where nothing marks the file as R's. */
static bool is_unmarked_na(const gs_array *array, const gs_index_rule *rule, long double value) {
  return array->encoding.missing.may_hold_na && value == INT32_MIN && value != rule->pad;
}

/* Whether 0-based indices are all in range and none is padding, so that they can stay as they are.
 * It is the commonest case, and needs far fewer instructions. */
static bool are_plain(const gs_index_rule *rule, const int32_t *indices, int64_t count,
                      gs_index_counts *counts) {
  if (could_be_index(rule, rule->pad)) return false;
  uint32_t last = (uint32_t)rule->count - 1, signs = 0, zeros = 0;
  for (int64_t at = 0; at < count; at++) {
    signs |= (uint32_t)indices[at] | (last - (uint32_t)indices[at]);
    zeros += indices[at] == 0;
  }
  if (signs >> 31) return false;
  counts->zeros += zeros;
  return true;
}

/* Handles the common case with 32-bit SIMD. If it returns false, normalise_exactly must be used.
 * `stored` may be `out`, which keeps its meaning until all of its indices are known to be good. */
static bool normalise_quickly(const gs_array *array, const gs_index_rule *rule, const void *stored,
                              int64_t count, int32_t *out, gs_index_counts *counts) {
  const gs_encoding *encoding = &array->encoding;
  if (rule->type != GSYRK_I32 || encoding->scaled ||
      (stored != out && !gs_convert_to_i32(encoding->stored, stored, count, out)))
    return false;
  int32_t has_pad = is_i32(rule->pad), pad = has_pad ? (int32_t)rule->pad : 0;
  int32_t fill = INT32_MIN, has_fill = find_fill(&encoding->missing, &fill);
  if (has_fill) gs_replace_missing_i32(&encoding->missing, out, count, fill);
  if (rule->index_base == 0 && !could_be_index(rule, fill) && are_plain(rule, out, count, counts))
    return true;
  bool fill_is_na = !has_fill && is_unmarked_na(array, rule, fill);
  has_fill |= fill_is_na;
  uint32_t base = (uint32_t)rule->index_base, limit = (uint32_t)rule->count;
  int32_t padding = 0, zeros = 0, fills = 0, bad = 0;
  for (int64_t at = 0; at < count; at++) {
    int32_t is_padding = (has_pad & (out[at] == pad)) | (has_fill & (out[at] == fill));
    uint32_t index = (uint32_t)out[at] - base;
    bad |= (index >= limit) & ~is_padding;
    padding += is_padding;
    fills |= out[at] == fill;
    zeros += (index == 0) & ~is_padding;
  }
  if (bad) return false;
  if (fills && fill_is_na) gs_array_met_na(array, GS_NA_AS_PADDING);
  for (int64_t at = 0; at < count; at++) {
    int32_t is_padding = (has_pad & (out[at] == pad)) | (has_fill & (out[at] == fill));
    out[at] = (int32_t)((uint32_t)out[at] - base) | -is_padding;
  }
  counts->padding += padding;
  counts->zeros += zeros;
  return true;
}

/* Handles any stored type, one value at a time, and returns the first bad index, if there is
 * one. */
static gs_bad_value normalise_exactly(const gs_array *array, const gs_index_rule *rule,
                                      const void *stored, int64_t count, void *out,
                                      gs_index_counts *counts) {
  const gs_encoding *encoding = &array->encoding;
  for (int64_t at = 0; at < count; at++) {
    long double value = gs_stored_value(encoding->stored, stored, at);
    bool is_na = !encoding->scaled && is_unmarked_na(array, rule, value);
    if (is_na) gs_array_met_na(array, GS_NA_AS_PADDING);
    bool missing = is_na || gs_is_missing(&encoding->missing, value) || gs_is_real_na(value);
    if (encoding->scaled) value = (double)value * encoding->scale + encoding->offset;
    int64_t index = -1;
    if (!missing && value != rule->pad) {
      bool in_range = value >= rule->index_base && value < rule->count + rule->index_base;
      if (!in_range || value != (int64_t)value) return (gs_bad_value){at, value};
      index = (int64_t)value - rule->index_base;
    }
    counts->padding += index == -1;
    counts->zeros += index == 0;
    if (rule->type == GSYRK_I32)
      ((int32_t *)out)[at] = (int32_t)index;
    else
      ((int64_t *)out)[at] = index;
  }
  return (gs_bad_value){.at = -1};
}

typedef struct normaliser {
  const gs_array *array;
  const gs_index_rule *rule;
  char *out;
  gs_bad_value *bad;
  _Atomic int64_t padding, zeros;
} normaliser;

static bool normalise(void *state, const void *stored, int64_t count, int64_t at) {
  normaliser *n = state;
  gs_index_counts counts = {0};
  for (int64_t done = 0; done < count; done += STEP) {
    int64_t step = gs_min(STEP, count - done);
    const char *from = (const char *)stored + done * gs_stored_size(n->array->encoding.stored);
    void *to = n->out + (at + done) * gs_type_size(n->rule->type);
    if (normalise_quickly(n->array, n->rule, from, step, to, &counts)) continue;
    gs_bad_value bad = normalise_exactly(n->array, n->rule, from, step, to, &counts);
    if (bad.at < 0) continue;
    gs_keep_first_bad(n->bad, (gs_bad_value){at + done + bad.at, bad.value});
    return false;
  }
  n->padding += counts.padding;
  n->zeros += counts.zeros;
  return true;
}

gsyrk_status gs_array_read_indices(const gs_array *array, const gs_index_rule *rule, int64_t first,
                                   int64_t rows, void *out, gs_index_counts *counts,
                                   gs_bad_value *bad, gs_error *error) {
  *bad = (gs_bad_value){.at = -1};
  counts->entries += rows * array->columns;
  normaliser n = {array, rule, out, .bad = bad};
  bool in_place = array->encoding.stored == GS_I32 && rule->type == GSYRK_I32;
  GS_TRY(gs_array_visit_in_parallel(array, gs_whole_rows(array, first, rows), in_place ? out : NULL,
                                    normalise, &n, error));
  counts->padding += n.padding;
  counts->zeros += n.zeros;
  return GSYRK_OK;
}
