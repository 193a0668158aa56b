/* Writing whole cache lines straight to memory, which spares reading them first. */
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "kernels/cpu/vector.h"

SPECIALIZED void stream_line(char *to, const char *from) {
#if defined(__AVX512F__)
  _mm512_stream_si512((void *)to, _mm512_loadu_si512(from));
#elif defined(__AVX2__)
  for (int half = 0; half < 2; half++)
    _mm256_stream_si256((__m256i *)to + half, _mm256_loadu_si256((const __m256i *)from + half));
#else
  memcpy(to, from, GS_CACHE_LINE);
#endif
}

SPECIALIZED void advance(gs_outbox *outbox, int64_t bytes) {
  *outbox = (gs_outbox){outbox->from + bytes, outbox->to + bytes, outbox->bytes - bytes};
}

static void send_plainly(gs_outbox *outbox, int64_t bytes) {
  memcpy(outbox->to, outbox->from, bytes);
  advance(outbox, bytes);
}

/* Takes up to `most` whole lines for the caller to stream, after sending what comes before them. */
SPECIALIZED gs_outbox take_lines(gs_outbox *outbox, int64_t most) {
  if (most == 0 || outbox->bytes < GS_CACHE_LINE) return (gs_outbox){0};
  int64_t head = (int64_t)(-(uintptr_t)outbox->to % GS_CACHE_LINE);
  if (head) send_plainly(outbox, head);
  gs_outbox taken = {outbox->from, outbox->to,
                     gs_min(most * GS_CACHE_LINE, outbox->bytes & -GS_CACHE_LINE)};
  advance(outbox, taken.bytes);
  return taken;
}

static void send(gs_outbox *outbox, bool fence) {
  gs_outbox lines = take_lines(outbox, outbox->bytes);
  for (int64_t at = 0; at < lines.bytes; at += GS_CACHE_LINE)
    stream_line(lines.to + at, lines.from + at);
  if (outbox->bytes) send_plainly(outbox, outbox->bytes);
#ifdef __AVX2__
  if (fence) _mm_sfence();
#else
  (void)fence;
#endif
}
