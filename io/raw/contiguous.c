/* Reads boxes of a contiguous array. Long runs of values go straight to their destination. Short
 * ones that lie close together are read with their gaps, and copied out (data sieving). */
#include "io/raw/contiguous.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/problem.h"

/* A system call costs about as much as copying CLOSE_BYTES. */
enum { SIEVE_BYTES = 64 << 10, CLOSE_BYTES = 4 << 10 };

typedef struct sieve {
  const gs_bytes *bytes;
  int64_t box_end;
  int64_t start, end; /* of what `held` holds */
  char *held;
} sieve;

/* `stride` is the distance to the run that will be wanted next. Positions never fall. */
static gsyrk_status read_run(sieve *s, int64_t at, int64_t count, int64_t stride, void *out,
                             gs_error *error) {
  if (at + count > s->end) {
    if (stride > SIEVE_BYTES / 2 || stride - count > CLOSE_BYTES || at + count == s->box_end)
      return gs_bytes_read(s->bytes, at, count, out, error);
    s->start = at;
    s->end = gs_min(at + SIEVE_BYTES, s->box_end);
    GS_TRY(gs_bytes_read(s->bytes, at, s->end - at, s->held, error));
  }
  memcpy(out, s->held + (at - s->start), (size_t)count);
  return GSYRK_OK;
}

static gsyrk_status check_length(sieve *s, const gs_contiguous *array, int64_t row,
                                 int64_t row_bytes, gs_error *error) {
  uint32_t length = 0;
  GS_TRY(read_run(s, row * row_bytes, sizeof length, sizeof length, &length, error));
  if (length == array->shape.extent[1]) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_INVALID,
                 "vector %" PRId64 " has the length %" PRIu32 ", and the first has %" PRId64, row,
                 length, array->shape.extent[1]);
}

gsyrk_status gs_contiguous_read(const gs_contiguous *array, const gs_box *box, void *values,
                                gs_error *error) {
  int64_t line_bytes = gs_max(array->shape.extent[2], 1) * array->value_bytes;
  int64_t prefix = array->rows_have_length ? sizeof(uint32_t) : 0;
  int64_t row_bytes = prefix + gs_max(array->shape.extent[1], 1) * line_bytes;
  int64_t first = prefix + box->start[0] * row_bytes + box->start[1] * line_bytes +
                  box->start[2] * array->value_bytes;
  int64_t rows = box->count[0], lines = box->count[1], run = box->count[2] * array->value_bytes;
  if (run == line_bytes) {
    run *= lines;
    lines = 1;
  }
  if (run == row_bytes) {
    run *= rows;
    rows = 1;
  }
  char held[SIEVE_BYTES], *out = values;
  sieve s = {.bytes = &array->bytes,
             .box_end = first + (rows - 1) * row_bytes + (lines - 1) * line_bytes + run,
             .held = held};
  for (int64_t row = 0; row < rows; row++) {
    if (prefix) GS_TRY(check_length(&s, array, box->start[0] + row, row_bytes, error));
    for (int64_t line = 0; line < lines; line++, out += run)
      GS_TRY(read_run(&s, first + row * row_bytes + line * line_bytes, run,
                      lines > 1 ? line_bytes : row_bytes, out, error));
  }
  return GSYRK_OK;
}
