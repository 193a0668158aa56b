/* One job at a time on an output.
 *
 * The lock is on a file of its own, because MPI-IO takes locks on the output where it needs them.
 * Every rank holds it, so it lasts as long as anything of the job can still write.
 */
#pragma once

#include "io/output/names.h"

/* All zero when nothing is held. */
typedef struct gs_lock {
  bool open, owner;
  bool unsupported; /* the file system has no locks */
  int file;
} gs_lock;

/* For one rank. Waits a few seconds, because ranks outlive a killed launcher. */
gsyrk_status gs_lock_take(const gs_names *names, gs_lock *lock, gs_error *error);

/* For the other ranks, once it is taken. */
void gs_lock_join(const gs_names *names, gs_lock *lock);

void gs_lock_release(const gs_names *names, gs_lock *lock);

/* Never call this while holding the lock: closing the file would release it. */
bool gs_lock_is_held(const gs_names *names);
