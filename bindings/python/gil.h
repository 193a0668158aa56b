/* Calling the library without the GIL, in such a way that signal handlers still run. */
#pragma once

#include <Python.h>

#include "core/interrupt.h"

typedef struct gs_released_gil {
  PyThreadState *thread;
  gs_interrupt interrupt;
} gs_released_gil;

/* Until the GIL is taken back, a long call on the main thread runs Python's signal handlers now and
   then. If one raises an exception the call fails, and the exception is still set afterwards. */
void gs_release_gil(gs_released_gil *released);
void gs_take_gil(const gs_released_gil *released);

/* Sets `status` to that of the call, which is made between those two. */
#define GS_WITHOUT_GIL(status, call)                                                               \
  do {                                                                                             \
    gs_released_gil released;                                                                      \
    gs_release_gil(&released);                                                                     \
    (status) = (call);                                                                             \
    gs_take_gil(&released);                                                                        \
  } while (0)
