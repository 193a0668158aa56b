/* Threads that work on one batch, each with scratch memory of its own. */
#pragma once

#include "core/error.h"
#include "kernels/cpu/kernels.h"

/* Aligned, so that no two threads write to one cache line. */
typedef struct gs_worker {
  _Alignas(GS_CACHE_LINE) gs_findings findings;
  void *panels;        /* two */
  void *block, *image; /* reals: a block, and its transpose or a part of its sum */
  double *block_totals;
  char *trays[2]; /* for whole matrices: one is filled while the outbox empties the other */
  gs_outbox outbox;
  void *center_high, *center_low; /* [dim] reals, like the doubles below only if needed */
  double *vector, *vector_totals;
  void *system, *solution; /* reals, for solve only */
  void *memory;            /* holds all of these */
  int64_t capacity;
} gs_worker;

/* The first worker leads: its scratch holds what the team has found together. */
typedef struct gs_team {
  const gs_cpu_kernels *kernels;
  gs_worker *workers;
  int size;
} gs_team;

GS_INLINE gs_team gs_alone(const gs_team *team, int member) {
  return (gs_team){team->kernels, team->workers + member, 1};
}

/* Values from one row of a block in scratch to the next. */
GS_INLINE int64_t gs_block_stride(const gsyrk_problem *p) {
  return gs_system_stride(gs_min(gs_side(p), GS_BLOCK_SIDE));
}

typedef enum gs_operation { GS_GRAM, GS_SOLVE } gs_operation;

/* Gives every worker the scratch that the problem needs. It is kept for later calls. */
gsyrk_status gs_team_equip(const gs_team *team, const gsyrk_problem *problem,
                           gs_operation operation, gs_error *error);
/* Makes `memory` at least so large, a whole number of cache lines. */
gsyrk_status gs_worker_reserve(gs_worker *worker, int64_t bytes, gs_error *error);
void gs_worker_free(gs_worker *worker);

typedef struct gs_sum {
  void (*compute)(void *context, gs_worker *worker, gs_range terms, void *part);
  void (*add)(void *context, const void *part);
  void *context;
  void *part; /* room for one */
  int64_t part_bytes;
} gs_sum;

/* Cuts `terms` into parts. Workers `compute` them at once, and `add` them one by one, in order. */
void gs_team_sum(const gs_team *team, gs_range terms, const gs_sum *sum);

/* Of two faults the one in the earlier batch is kept, so that threads do not change the report. */
void gs_findings_add(gs_findings *total, const gs_findings *more);
