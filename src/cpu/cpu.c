/* The CPU back end's table. */
#include <omp.h>
#include <stdlib.h>

#include "core/backend.h"
#include "cpu/als/als.h"
#include "cpu/backward/backward.h"
#include "cpu/eigh/eigh.h"
#include "cpu/engine.h"
#include "cpu/gemm/gemm.h"
#include "cpu/gram/gram.h"
#include "cpu/gram/mean.h"
#include "cpu/solve/solve.h"

static gsyrk_status create(const gsyrk_config *config, gs_engine **engine, gs_error *error) {
  /* OpenMP ends the process when it cannot start a thread. */
  enum { MOST_THREADS = 4096 };
  if (config->threads > MOST_THREADS)
    return GS_FAIL(error, GSYRK_INVALID, "threads is %d; the limit is %d", config->threads,
                   MOST_THREADS);
  const gs_isa *isa;
  GS_TRY(gs_isa_choose(&isa, error));
  int count = config->threads ? config->threads : omp_get_max_threads();
  gs_engine *made = aligned_alloc(_Alignof(gs_engine), sizeof *made + count * sizeof(gs_workspace));
  if (!made) return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for %d threads", count);
  made->isa = isa;
  made->spare = NULL;
  made->threads = (gs_threads){made->workspaces, count};
  for (int thread = 0; thread < count; thread++) made->workspaces[thread] = (gs_workspace){0};
  gs_base_cache_init(&made->base, isa);
  *engine = made;
  return GSYRK_OK;
}

static void destroy(gs_engine *engine) {
  for (int thread = 0; thread < engine->threads.count; thread++)
    free(engine->workspaces[thread].memory);
  gs_base_cache_free(&engine->base);
  free(engine->spare);
  free(engine);
}

static gsyrk_status gram(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                         void *matrices, void *rhs, gs_error *error) {
  (void)stream;
  return gs_cpu_gram(engine->isa, engine->threads, problem, matrices, rhs, error);
}

static gsyrk_status solve(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                          const gsyrk_solve_results *results, gs_error *error) {
  (void)stream;
  return gs_cpu_solve(engine->isa, engine->threads, &engine->base, problem, results, error);
}

static gsyrk_status eigh(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                         const gsyrk_eigh_results *results, gs_error *error) {
  (void)stream;
  return gs_cpu_eigh(engine->isa, engine->threads, problem, results, error);
}

static gsyrk_status mean(gs_engine *engine, void *stream, const gsyrk_problem *problem, void *means,
                         int64_t *counts, gs_error *error) {
  (void)stream;
  return gs_cpu_mean(engine->isa, engine->threads, problem, means, counts, error);
}

static gsyrk_status backward(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                             const gs_backward *pass, gs_error *error) {
  (void)stream;
  return gs_cpu_backward(engine->isa, engine->threads, problem, pass, error);
}

static gsyrk_status gemm(gs_engine *engine, void *stream, const gsyrk_product *product, void *out,
                         gs_error *error) {
  (void)stream;
  return gs_cpu_gemm(engine->isa, engine->threads, product, out, error);
}

static gsyrk_status collect(gs_engine *engine, void *stream, gs_findings *findings,
                            gs_error *error) {
  (void)stream;
  (void)error;
  *findings = (gs_findings){0};
  for (int thread = 0; thread < engine->threads.count; thread++) {
    gs_findings_add(findings, &engine->workspaces[thread].findings);
    engine->workspaces[thread].findings = (gs_findings){0};
  }
  return GSYRK_OK;
}

const gs_backend gs_cpu_backend = {.version = GS_VERSION,
                                   .create = create,
                                   .destroy = destroy,
                                   .gram = gram,
                                   .solve = solve,
                                   .eigh = eigh,
                                   .mean = mean,
                                   .backward = backward,
                                   .gemm = gemm,
                                   .collect = collect,
                                   .als = &gs_cpu_als};
