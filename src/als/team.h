/* How the ranks that train one model work together. */
#pragma once

#include "als/ratings.h"

/* All ranks make the same calls of sum, gather and wait in the same
   order, also after a failure or a stop on one of them, until a call of `sum` has reported it. With
   one rank, any function may be null. */
typedef struct gs_als_team {
  int rank, ranks;
  void *state;
  /* Replaces `values`, in the host's memory, by their sums over the ranks. If `status` is a failure
     on any rank, all return one such status with its message. `count` may be 0. */
  gsyrk_status (*sum)(void *state, gsyrk_status status, int64_t *values, int64_t count,
                      gs_error *error);
  /* Begins an all-gather in place. Rank r has the rows ranges[r] of `array`, which are `stride`
     values apart in the device's memory, once the work now on `stream` is done; the CPU's stream is
     null. A range may be empty, and `ranges` lasts only for the call. Until `wait`, the trainer
     reads its own rows alone, and writes only those that no gather has named. */
  gsyrk_status (*gather)(void *state, float *array, int64_t stride, const gs_als_range *ranges,
                         void *stream, gs_error *error);
  /* Makes later work on `stream` follow all the gathers so far. It may wait for them. */
  gsyrk_status (*wait)(void *state, void *stream, gs_error *error);
  /* Called between pieces of work, and not collective. True on any rank abandons the epoch. */
  bool (*should_stop)(void *state);
} gs_als_team;

/* The team's `sum`, of a struct or an array that holds nothing but int64_t. */
static inline gsyrk_status gs_als_team_sum(const gs_als_team *team, gsyrk_status status,
                                           void *values, int64_t bytes, gs_error *error) {
  int64_t count = bytes / (int64_t)sizeof(int64_t);
  return team->sum ? team->sum(team->state, status, values, count, error) : status;
}

/* Gives all ranks the failure of any one. */
static inline gsyrk_status gs_als_agree(const gs_als_team *team, gsyrk_status status,
                                        gs_error *error) {
  gsyrk_status agreed = gs_als_team_sum(team, status, NULL, 0, error);
  return agreed == GSYRK_OK ? status : agreed;
}
