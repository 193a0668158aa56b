/* A context's factors of the base, for the smaller systems.
 *
 * The first batch of a call that needs them computes them. They are kept for later calls with the
 * same base, since a job is many calls and eigenvectors cost as much as dozens of full systems.
 */
#pragma once

#include <omp.h>
#include <stdatomic.h>

#include "cpu/common/isa.h"

typedef struct gs_base_cache {
  const gs_isa *isa;
  gs_factored_base factors;
  void *given;      /* a copy of the base that they are for; its lower triangle is compared */
  void *eigen_work; /* the last array in the allocation that begins at factors.matrix */
  /* What else they are for. */
  int64_t dim;
  gsyrk_type real;
  double ridge;
  bool filled, usable;
  omp_lock_t lock;
  atomic_bool current; /* they have been compared with this call's base */
} gs_base_cache;

void gs_base_cache_init(gs_base_cache *cache, const gs_isa *isa);
void gs_base_cache_free(gs_base_cache *cache);

/* Begins a call that has a base. Makes room for its factors, and does not compute them. */
gsyrk_status gs_base_cache_reserve(gs_base_cache *cache, const gsyrk_problem *problem,
                                   gs_error *error);

/* Returns the factors, or null if no smaller system can use this base. Any thread may call it, with
   its own scratch as gs_solve_kernels describes that. */
const gs_factored_base *gs_base_cache_factors(gs_base_cache *cache, const gsyrk_problem *problem,
                                              void *system, void *scratch);
