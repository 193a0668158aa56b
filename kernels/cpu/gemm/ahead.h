/* Fetching the next patch while this one is multiplied. Tiles read their pages in bursts, and the
 * processor's own prefetcher rests in between. */
#pragma once

#include "kernels/cpu/gemm/kernels.h"
#include "kernels/cpu/vector.h"

/* Three cursors that reach the ends of their stretches together, a few lines at each step. */
typedef struct fetcher {
  int64_t lines; /* at each step; 0 if nothing is to be fetched */
  uintptr_t at[GS_STRETCHES], pace[GS_STRETCHES];
} fetcher;

static void start_fetching(fetcher *f, const gs_stretch next[GS_STRETCHES], int64_t steps) {
  int64_t most = gs_max(next[0].bytes, gs_max(next[1].bytes, next[2].bytes));
  f->lines = gs_ceil_div(most, steps * GS_CACHE_LINE);
  for (int at = 0; f->lines && at < GS_STRETCHES; at++) {
    f->at[at] = next[at].start;
    f->pace[at] = gs_ceil_div(next[at].bytes, steps * f->lines);
  }
}

SPECIALIZED void fetch_some(fetcher *f) {
  for (int64_t line = 0; line < f->lines; line++)
    UNROLLED for (int at = 0; at < GS_STRETCHES; at++) {
      prefetch(f->at[at]);
      f->at[at] += f->pace[at];
    }
}

static __attribute__((noinline)) void fetch_for_tile(fetcher *ahead) {
  fetcher in_registers = *ahead;
  fetch_some(&in_registers);
  UNROLLED for (int at = 0; at < GS_STRETCHES; at++) ahead->at[at] = in_registers.at[at];
}
