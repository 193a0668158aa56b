/* Appending updates to a thread's buffer, and carrying them out. */
#pragma once

#include "kernels/cpu/backward/gather.h"
#include "kernels/cpu/gemm/intrinsics.h"

/* Takes room for some rows from the buffer. */
static matrix take_from_buffer(gs_update_buffer *buffer, int64_t rows, int64_t width) {
  matrix taken = {(real *)(buffer->values + buffer->bytes), gs_piece_stride(width)};
  buffer->bytes += rows * taken.stride * (int64_t)sizeof(real);
  return taken;
}

/* The row's number decides the owner. It is hashed, since indices often have a regular pattern;
   but eight neighbours stay together, since short rows share cache lines. */
SPECIALIZED void append_update(gs_update_buffer *buffer, int64_t row, void *to, const real *values,
                               int64_t width) {
  uint32_t hash = (uint32_t)(row >> 3) * 0x9e3779b1U;
  uint64_t owner = (uint64_t)hash * (uint64_t)buffer->owners >> 32;
  int32_t number = (int32_t)buffer->count++, last = buffer->last[owner];
  buffer->updates[number] = (gs_update){to, values, (int32_t)width, -1};
  *(last < 0 ? &buffer->first[owner] : &buffer->updates[last].next) = number;
  buffer->last[owner] = number;
}

/* Appends an update for each of a piece's entries, to the row of `array` that its index names. */
static void append_rows(gs_backward_thread *thread, const piece *some, matrix gradients,
                        int64_t width, matrix array) {
  for (int64_t row = 0; row < some->rows; row++) {
    int64_t vector = vector_of(thread->problem, some->kept[row]);
    append_update(&thread->buffer, vector, row_at(array, vector), row_at(gradients, row), width);
  }
}

/* Sets `sum` to the sum of a piece's dx times a factor. */
static void sum_gradients(const piece *some, matrix dx, real factor, real *sum) {
  clear(sum, some->width);
  add_row_product(1, (row_product){.rows = dx, .terms = some->rows, .factors = &factor},
                  some->width, (matrix){sum, 0});
}

/* Appends a piece's dx, which begins at dimension `first`, and its part of dc. */
static void append_dx(gs_backward_thread *thread, const piece *some, matrix dx, int64_t first) {
  const gs_backward *pass = thread->pass;
  if (pass->wanted.source)
    append_rows(thread, some, dx, some->width,
                (matrix){(real *)pass->wanted.source + first, pass->wanted.source_stride});
  if (!pass->wanted.centers) return;
  int64_t number = thread->list.batch.number;
  real *dc = take_from_buffer(&thread->buffer, 1, some->width).values;
  sum_gradients(some, dx, -1, dc);
  append_update(&thread->buffer, number,
                (real *)pass->wanted.centers + number * thread->problem->dim + first, dc,
                some->width);
}

static void apply_updates(const gs_update_buffer *buffer, int owner) {
  const gs_update *updates = buffer->updates;
  int32_t fetched = buffer->first[owner];
  int64_t bytes_ahead = 0;
  for (int32_t number = fetched; number >= 0; number = updates[number].next) {
    for (; fetched >= 0 && bytes_ahead < 4096; fetched = updates[fetched].next) {
      prefetch_bytes((uintptr_t)updates[fetched].to,
                     updates[fetched].width * (int64_t)sizeof(real));
      bytes_ahead += updates[fetched].width * (int64_t)sizeof(real) + GS_CACHE_LINE;
    }
    real *to = updates[number].to;
    const real *values = updates[number].values;
    int64_t width = updates[number].width, whole = width & -SIMD_WIDTH, rest = width - whole;
    for (int64_t at = 0; at < whole; at += SIMD_WIDTH)
      store(to + at, load(to + at) + load(values + at));
    if (rest) store_first(to + whole, load_first(to + whole, rest) + load(values + whole), rest);
    bytes_ahead -= width * (int64_t)sizeof(real) + GS_CACHE_LINE;
  }
}
