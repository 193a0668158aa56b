#include "cpu/solve/base.h"

#include <stdlib.h>
#include <string.h>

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
  int64_t work = eigen ? gs_eigen_rows(problem->dim) * wide_row : 0;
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

static bool factor(gs_base_cache *cache, const gsyrk_problem *p, void *system, void *scratch) {
  gs_factored_base *factors = &cache->factors;
  memset(factors->matrix, 0, (char *)cache->given - (char *)factors->matrix);
  factors->norm = factors->trace = 0;
  if (factors->eigenvalues)
    return cache->isa->f64.solve->diagonalize_base(p, factors, cache->eigen_work);
  return gs_isa_problem_kernels(cache->isa, p)->solve->factor_base(p, factors, system, scratch);
}

const gs_factored_base *gs_base_cache_factors(gs_base_cache *cache, const gsyrk_problem *problem,
                                              void *system, void *scratch) {
  if (!cache->current) {
    omp_set_lock(&cache->lock);
    if (!cache->current && remember(cache, problem))
      cache->usable = factor(cache, problem, system, scratch);
    cache->current = true;
    omp_unset_lock(&cache->lock);
  }
  return cache->usable ? &cache->factors : NULL;
}
