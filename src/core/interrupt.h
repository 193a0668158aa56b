/* Ending a call on the CPU early, when its caller asks for that. This is not part of the public
 * interface.
 *
 * The caller's question is asked on the calling thread alone, which is where Python runs its signal
 * handlers. The other threads read the answer.
 */
#pragma once

#include <stdatomic.h>

#include "core/error.h"
#include "kernels/interrupt.h"

/* A call is asked about this often, and for the first time when it has lasted so long. */
enum { GS_POLL_MILLISECONDS = 50 };

typedef struct gs_interrupt {
  bool (*should_stop)(void *state);
  void *state;
  /* The rest starts at zero. */
  int64_t due; /* when to ask next, in milliseconds */
  atomic_bool stopped;
} gs_interrupt;

/* A thread's part in an interrupt. */
typedef struct gs_watch {
  gs_interrupt *interrupt; /* or null */
  bool asks;
} gs_watch;

/* This thread's watch, which gs_interrupted follows. Whoever sets one clears it again. */
gs_watch gs_watch_get(void);
void gs_watch_set(gs_watch watch);

/* GSYRK_FAILED if the call has been interrupted. It does not ask. */
gsyrk_status gs_interrupt_status(gs_error *error);
