/* The threads that help the main thread to read, check and hash arrays. Only the main thread calls
 * these functions. */
#pragma once

#include <stdint.h>

/* More would only share the same memory bandwidth. */
enum { GS_MAX_READ_THREADS = 16 };

/* Sets how many threads read, with the main thread: 1 at first, and at most GS_MAX_READ_THREADS. */
void gs_set_read_threads(int threads);

int gs_read_threads(void);

/* Into how many shares to divide work on this many bytes: at most one for each thread. */
int gs_shares_for(int64_t bytes);

/* Does one of `shares` equal shares of some work. */
typedef void gs_share_work(void *state, int share, int shares);

/* Has the threads do all shares, and returns when they are done. */
void gs_do_shares(int shares, gs_share_work *work, void *state);
