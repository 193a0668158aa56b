/* Reads rows of an array one region at a time, so that memory stays bounded, and converts them. */
#include "io/array/read.h"

#include <inttypes.h>
#include <pthread.h>

#include "io/array/convert.h"
#include "io/array/message.h"
#include "io/array/threads.h"
#include "kernels/problem.h"

/* A rectangle of rows and columns. Where a row is a whole matrix, the columns cover either whole
 * lines (rows of that matrix) or a piece of one line. */
typedef struct region {
  int64_t row, rows, column, columns;
} region;

typedef struct traversal {
  const gs_array *array;
  gs_selection selection;
  gs_value_visitor *visit;
  void *state;
  char *destination; /* null unless stored values may be read straight into it */
  char *scratch;
  bool ended; /* by the visitor */
} traversal;

static gsyrk_status read_stored(const gs_array *array, region r, void *values, gs_error *error) {
  int64_t line = array->line;
  gs_box box = gs_array_stored_box(
      array, (gs_box){.start = {r.row, r.column / line, r.column % line},
                      .count = {r.rows, gs_ceil_div(r.columns, line), gs_min(r.columns, line)}});
  if (array->storage.virtual_sources)
    gs_file_set_note_read(array->files, (gs_row_range){box.start[0], box.start[0] + box.count[0]});
  gsyrk_status status = array->cache
                            ? gs_chunk_cache_read(array->cache, &box, values, error)
                            : array->reader->read(array->reader_state, &box, values, error);
  if (status == GSYRK_OK) return GSYRK_OK;
  return GS_REFUSE(error, array->name.label,
                   "rows %" PRId64 " to %" PRId64
                   " cannot be read (%s); if the file is damaged, copy or save it again",
                   r.row, r.row + r.rows - 1, error->text);
}

static gsyrk_status visit_region(traversal *t, region r, gs_error *error) {
  const gs_array *array = t->array;
  int64_t size = gs_stored_size(array->encoding.stored), stride = t->selection.stride;
  int64_t at = (r.row - t->selection.first) * stride + r.column;
  bool contiguous = r.columns == stride || r.rows == 1;
  char *stored = contiguous && t->destination ? t->destination + at * size : t->scratch;
  GS_TRY(read_stored(array, r, stored, error));
  int64_t runs = contiguous ? 1 : r.rows, length = r.rows * r.columns / runs;
  for (int64_t run = 0; run < runs && !t->ended; run++)
    t->ended = !t->visit(t->state, stored + run * length * size, length, at + run * stride);
  return GSYRK_OK;
}

/* The columns of a region: all that are selected, if they fit. With tall chunks (those that one row
 * crosses do not fit the cache together), a region is wider than one chunk only if it can hold all
 * of the selected rows, since the cache cannot keep its chunks for the next region. */
static int64_t region_width(const gs_array *array, gs_selection selection) {
  int64_t width = selection.columns;
  if (array->has_tall_chunks) {
    int64_t chunk = array->axis[GS_LINES] < 0
                        ? gs_array_chunk_extent(array, GS_COLUMNS)
                        : gs_array_chunk_extent(array, GS_LINES) * array->line;
    width = gs_max(array->region_values / selection.rows / chunk, 1) * chunk;
  }
  width = gs_min(width, array->region_values);
  return width > array->line ? width / array->line * array->line : width;
}

/* Goes through the rows from `first` up to `end` in groups. Within a group it goes down one column
 * of regions after the other. A group is one region high, or with tall chunks one chunk high, so
 * that each of those is used up before the next one replaces it in the cache. */
static gsyrk_status traverse(traversal *t, int64_t first, int64_t end, gs_error *error) {
  const gs_array *array = t->array;
  int64_t columns = t->selection.columns;
  if (first == end || columns == 0) return GSYRK_OK;
  int64_t width = region_width(array, t->selection), height = array->region_values / width;
  for (int64_t top = first, bottom = 0; top < end && !t->ended; top = bottom) {
    bottom = array->has_tall_chunks ? gs_round_up(top + 1, gs_array_chunk_extent(array, GS_ROWS))
                                    : top + height;
    bottom = gs_min(bottom, end);
    for (region r = {0}; r.column < columns && !t->ended; r.column += r.columns) {
      r.columns = gs_min(width, columns - r.column);
      if (width < array->line) r.columns = gs_min(r.columns, array->line - r.column % array->line);
      for (r.row = top; r.row < bottom && !t->ended; r.row += r.rows) {
        r.rows = gs_min(height, bottom - r.row);
        GS_TRY(visit_region(t, r, error));
      }
    }
  }
  return GSYRK_OK;
}

gsyrk_status gs_array_visit(const gs_array *array, gs_selection selection, gs_value_visitor *visit,
                            void *state, gs_error *error) {
  traversal t = {array, selection, visit, state, .scratch = array->scratch};
  return traverse(&t, selection.first, selection.first + selection.rows, error);
}

typedef struct shared_traversal {
  traversal whole;
  gsyrk_status statuses[GS_MAX_READ_THREADS];
  gs_error *errors;
} shared_traversal;

static void traverse_share(void *state, int share, int shares) {
  shared_traversal *shared = state;
  traversal t = shared->whole;
  t.scratch += share * t.array->region_values * gs_stored_size(t.array->encoding.stored);
  int64_t first = t.selection.first, rows = t.selection.rows;
  shared->statuses[share] = traverse(&t, first + rows * share / shares,
                                     first + rows * (share + 1) / shares, &shared->errors[share]);
}

gsyrk_status gs_array_visit_in_parallel(const gs_array *array, gs_selection selection,
                                        void *destination, gs_value_visitor *visit, void *state,
                                        gs_error *error) {
  if (selection.rows == 0 || selection.columns == 0) return GSYRK_OK;
  int64_t bytes = selection.rows * selection.columns * gs_stored_size(array->encoding.stored);
  int shares = array->storage.is_thread_safe && !array->cache ? gs_shares_for(bytes) : 1;
  gs_error errors[GS_MAX_READ_THREADS];
  shared_traversal shared = {
      .whole = {array, selection, visit, state, destination, .scratch = array->scratch},
      .errors = errors};
  gs_do_shares(shares, traverse_share, &shared);
  for (int share = 0; share < shares; share++)
    if (shared.statuses[share] != GSYRK_OK)
      return GS_FAIL(error, shared.statuses[share], "%s", errors[share].text);
  return GSYRK_OK;
}

void gs_keep_first_bad(gs_bad_value *first, gs_bad_value found) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
  if (first->at < 0 || found.at < first->at) *first = found;
  pthread_mutex_unlock(&mutex);
}

typedef struct conversion {
  const gs_array *array;
  const gs_encoding *encoding;
  gsyrk_type type;
  char *out;
  gs_bad_value bad;
} conversion;

static void look_for_na(const gs_array *array, const void *stored, int64_t count) {
  if (!array->encoding.missing.may_hold_na) return;
  int32_t found = 0;
  for (int64_t at = 0; at < count; at++) found |= ((const int32_t *)stored)[at] == INT32_MIN;
  if (found) gs_array_met_na(array, GS_NA_AS_NUMBER);
}

static bool convert_floats(void *state, const void *stored, int64_t count, int64_t at) {
  const conversion *c = state;
  char *out = c->out + at * gs_type_size(c->type);
  look_for_na(c->array, stored, count);
  if (stored != out) gs_convert_floats(c->encoding, stored, count, c->type, out);
  return true;
}

gsyrk_status gs_array_read_floats(const gs_array *array, gs_selection selection, gsyrk_type type,
                                  void *out, gs_error *error) {
  conversion c = {.array = array, .encoding = &array->encoding, .type = type, .out = out};
  return gs_array_visit_in_parallel(array, selection, gs_is_verbatim(c.encoding, type) ? out : NULL,
                                    convert_floats, &c, error);
}

static bool convert_integers(void *state, const void *stored, int64_t count, int64_t at) {
  conversion *c = state;
  gs_stored type = c->encoding->stored;
  bool all_fit = true, has_missing = gs_has_missing(&c->encoding->missing);
  look_for_na(c->array, stored, count);
  if (c->type == GSYRK_I64)
    gs_convert_to_i64(type, stored, count, (int64_t *)c->out + at);
  else
    all_fit = gs_convert_to_i32(type, stored, count, (int32_t *)c->out + at);
  for (int64_t v = 0; (has_missing || !all_fit) && v < count; v++) {
    long double value = gs_stored_value(type, stored, v);
    if (gs_is_missing(&c->encoding->missing, value) ||
        (!all_fit && (value < INT32_MIN || value > INT32_MAX))) {
      gs_keep_first_bad(&c->bad, (gs_bad_value){at + v, value});
      return false;
    }
  }
  return true;
}

gsyrk_status gs_array_read_integers(const gs_array *array, gs_selection selection, gsyrk_type type,
                                    void *out, gs_bad_value *bad, gs_error *error) {
  conversion c = {
      .array = array, .encoding = &array->encoding, .type = type, .out = out, .bad.at = -1};
  gsyrk_status status =
      gs_array_visit_in_parallel(array, selection, NULL, convert_integers, &c, error);
  *bad = c.bad;
  return status;
}
