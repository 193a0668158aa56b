/* What the CPU's long loops ask between steps. core/interrupt.h has the caller's side. */
#pragma once

#include <stdbool.h>

/* Whether the call that this thread works for is to end. Once true it stays so, and the call fails,
   so its results may be left unfinished. It takes a few nanoseconds. */
bool gs_interrupted(void);
