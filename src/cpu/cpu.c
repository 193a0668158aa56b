/* The CPU back end's table. */
#include <omp.h>
#include <stdlib.h>

#include "core/backend.h"
#include "cpu/gemm.h"
#include "cpu/gram.h"
#include "cpu/isa.h"
#include "cpu/solve.h"

struct gs_engine {
  const gs_isa *isa;
  int threads;
  gs_worker workers[];
};

static gsyrk_status create(const gsyrk_config *config, gs_engine **engine, gs_error *error) {
  /* OpenMP ends the process when it cannot start a thread. */
  enum { MOST_THREADS = 4096 };
  if (config->threads > MOST_THREADS)
    return GS_FAIL(error, GSYRK_INVALID, "threads is %d; the limit is %d", config->threads,
                   MOST_THREADS);
  const gs_isa *isa;
  GS_TRY(gs_isa_choose(&isa, error));
  int threads = config->threads ? config->threads : omp_get_max_threads();
  gs_engine *made = aligned_alloc(_Alignof(gs_engine), sizeof *made + threads * sizeof(gs_worker));
  if (!made) return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for %d threads", threads);
  made->isa = isa;
  made->threads = threads;
  for (int member = 0; member < threads; member++) made->workers[member] = (gs_worker){0};
  *engine = made;
  return GSYRK_OK;
}

static void destroy(gs_engine *engine) {
  for (int member = 0; member < engine->threads; member++) gs_worker_free(&engine->workers[member]);
  free(engine);
}

static gs_team team_for(gs_engine *engine, const gsyrk_problem *problem) {
  return (gs_team){gs_isa_kernels(engine->isa, problem), engine->workers, engine->threads};
}

static gsyrk_status gram(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                         void *matrices, void *rhs, gs_error *error) {
  (void)stream;
  gs_team team = team_for(engine, problem);
  return gs_cpu_gram(&team, problem, matrices, rhs, error);
}

static gsyrk_status solve(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                          void *solution, int32_t *info, gs_error *error) {
  (void)stream;
  gs_team team = team_for(engine, problem);
  return gs_cpu_solve(&team, problem, solution, info, error);
}

static gsyrk_status gemm(gs_engine *engine, void *stream, const gsyrk_product *product, void *out,
                         gs_error *error) {
  (void)stream;
  return gs_cpu_gemm(engine->isa, engine->workers, engine->threads, product, out, error);
}

static gsyrk_status collect(gs_engine *engine, void *stream, gs_findings *findings,
                            gs_error *error) {
  (void)stream;
  (void)error;
  *findings = (gs_findings){0};
  for (int member = 0; member < engine->threads; member++) {
    gs_findings_add(findings, &engine->workers[member].findings);
    engine->workers[member].findings = (gs_findings){0};
  }
  return GSYRK_OK;
}

const gs_backend gs_cpu_backend = {.version = GS_VERSION,
                                   .create = create,
                                   .destroy = destroy,
                                   .gram = gram,
                                   .solve = solve,
                                   .gemm = gemm,
                                   .collect = collect};
