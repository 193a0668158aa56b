#include "cpu/solve/base.h"

#include <stdlib.h>

#include "cpu/common/reals.h"
#include "kernels/interrupt.h"

void gs_base_cache_init(gs_base_cache *cache, const gs_isa *isa) {
  *cache = (gs_base_cache){.isa = isa};
  omp_init_lock(&cache->lock);
}

void gs_base_cache_free(gs_base_cache *cache) {
  omp_destroy_lock(&cache->lock);
  free(cache->factors.matrix);
}

gsyrk_status gs_base_cache_reserve(gs_base_cache *cache, const gsyrk_problem *problem,
                                   gs_error *error) {
  gsyrk_type real = gs_real_type(problem);
  bool eigen = gs_ridge_varies(problem);
  cache->current = false;
  if (cache->factors.matrix && cache->dim == problem->dim && cache->real == real &&
      (cache->factors.eigenvalues != NULL) == eigen)
    return GSYRK_OK;
  int64_t stride = gs_row_stride(problem->dim);
  int64_t row = stride * gs_type_size(real), wide_row = stride * gs_type_size(GSYRK_F64);
  int64_t matrix = gs_round_up(problem->dim, GS_MAX_SIMD_WIDTH) * row;
  int64_t factors = 2 * (matrix + row) + wide_row;
  int64_t work = eigen ? gs_eigh_values(problem->dim) * (int64_t)sizeof(double) : 0;
  free(cache->factors.matrix);
  char *memory = cache->factors.matrix = aligned_alloc(GS_CACHE_LINE, factors + matrix + work);
  if (!memory) return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for the factors of the base");
  cache->factors.transform = memory + matrix;
  cache->factors.diagonal = memory + 2 * matrix;
  cache->factors.pivots = memory + 2 * matrix + row;
  cache->factors.eigenvalues = eigen ? (double *)(memory + 2 * (matrix + row)) : NULL;
  cache->given = memory + factors;
  cache->eigen_work = memory + factors + matrix;
  cache->dim = problem->dim;
  cache->real = real;
  cache->filled = false;
  return GSYRK_OK;
}

/* Updates the copy of the base and its ridge, and returns whether they have changed. */
static bool remember(gs_base_cache *cache, const gsyrk_problem *p) {
  bool changed = !cache->filled || (!cache->factors.eigenvalues && cache->ridge != p->ridge);
  int64_t size = gs_type_size(cache->real);
  for (int64_t row = 0; row < p->dim; row++) {
    char *copy = (char *)cache->given + row * p->dim * size;
    const void *values = gs_element_at(p->base, row * p->dim, cache->real);
    changed = changed || memcmp(copy, values, (row + 1) * size) != 0;
    if (changed) memcpy(copy, values, (row + 1) * size);
  }
  cache->ridge = p->ridge;
  cache->filled = true;
  return changed;
}

/* Fills in the factors for ridges that vary, in f64 whatever the problem's arithmetic is. Returns
   false if the base has no eigenvalues. */
static bool diagonalize(gs_base_cache *cache, const gsyrk_problem *p) {
  gs_factored_base *factors = &cache->factors;
  gsyrk_type real = cache->real;
  int64_t dim = p->dim, stride = gs_row_stride(dim);
  double *wide = cache->eigen_work;
  for (int64_t row = 0; row < dim; row++) {
    for (int64_t at = 0; at <= row; at++) {
      double value = wide[row * stride + at] = gs_real_at(p->base, real, row * dim + at);
      gs_set_real(factors->matrix, real, row * stride + at, value);
      gs_set_real(factors->matrix, real, at * stride + row, value);
    }
    gs_set_real(factors->diagonal, real, row, wide[row * stride + row]);
    factors->trace += wide[row * stride + row];
  }
  gs_spectrum found = cache->isa->f64.eigh->decompose(wide, dim, dim, (gs_range){0, dim});
  if (found.outcome != GS_DECOMPOSED) return false;
  const double *values = found.values, *vectors = found.vectors;
  double least = INFINITY;
  factors->norm = -INFINITY;
  for (int64_t pair = 0; pair < dim; pair++) {
    factors->eigenvalues[pair] = values[pair];
    least = fmin(least, values[pair]);
    factors->norm = fmax(factors->norm, values[pair]);
    for (int64_t at = 0; at < dim; at++)
      gs_set_real(factors->transform, real, at * stride + pair,
                  vectors[at * found.component_step + pair]);
  }
  for (int64_t row = 0; row < dim; row++) gs_set_real(factors->pivots, real, row, least);
  return true;
}

static bool factor(gs_base_cache *cache, const gsyrk_problem *p, void *system, void *scratch) {
  gs_factored_base *factors = &cache->factors;
  memset(factors->matrix, 0, (char *)cache->given - (char *)factors->matrix);
  factors->norm = factors->trace = 0;
  if (factors->eigenvalues) return diagonalize(cache, p);
  return gs_isa_problem_kernels(cache->isa, p)->solve->factor_base(p, factors, system, scratch);
}

const gs_factored_base *gs_base_cache_factors(gs_base_cache *cache, const gsyrk_problem *problem,
                                              void *system, void *scratch) {
  if (!cache->current) {
    omp_set_lock(&cache->lock);
    if (!cache->current && remember(cache, problem)) {
      cache->usable = factor(cache, problem, system, scratch);
      cache->filled = !gs_interrupted();
    }
    cache->current = true;
    omp_unset_lock(&cache->lock);
  }
  return cache->usable ? &cache->factors : NULL;
}
