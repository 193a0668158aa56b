/* Two threads that get a file's data onto the disk behind the writer's back: one starts the
 * write-back of whatever is new, and one waits for it with fdatasync. */
#pragma once

#include <stdbool.h>

typedef struct gs_syncer gs_syncer;

/* Null, with errno set, on failure. */
gs_syncer *gs_syncer_start(int file);

/* Waits for a sync that is under way. Takes null. */
void gs_syncer_stop(gs_syncer *syncer);

/* There is new data. */
void gs_syncer_nudge(gs_syncer *syncer);

/* Begins a sync of all that has been written so far. The last one must have ended. */
void gs_syncer_begin(gs_syncer *syncer);

/* Whether it has ended. *failure is then 0, or the errno of any sync so far that failed. */
bool gs_syncer_ended(gs_syncer *syncer, int *failure);
