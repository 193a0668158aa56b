#include "cpu/schedule.h"

#include <omp.h>

#include "cpu/batch.h"

/* Costs are counted in multiply-adds. Fetching a vector is worth about this many, */
static const double FETCH_COST = 200;
/* and waking a thread about this many. */
static const double THREAD_COST = 2e5;
/* Each thread takes about this many turns, so that all finish close together. */
enum { TURNS = 32 };

typedef struct work {
  const gsyrk_problem *problem;
  gs_operation operation;
  gs_batch_task *task;
  const void *context;
} work;

static double batch_cost(const work *all, double length) {
  const gsyrk_problem *p = all->problem;
  double side = (double)gs_side(p), terms = p->form == GSYRK_INNER ? (double)p->dim : length;
  if (all->operation == GS_SOLVE) terms += side / 3;
  return (terms + 8) * side * side / 2 + (length + 8) * FETCH_COST;
}

/* The blocks of a matrix that threads can share. A system is factored by one thread. */
static int64_t count_blocks(const work *all) {
  if (all->operation == GS_SOLVE) return 1;
  return gs_triangle(gs_ceil_div(gs_side(all->problem), GS_BLOCK_SIDE));
}

/* Whether a batch is worth sharing, and has the blocks or the parts to be shared by. */
static bool needs_team(const work *all, int64_t number, double most_alone) {
  const gsyrk_problem *p = all->problem;
  gs_range entries;
  if (!gs_batch_entries(p, number, &entries)) return false;
  int64_t terms = p->form == GSYRK_INNER ? p->dim : gs_span(entries);
  return (terms > GS_PART_TERMS || count_blocks(all) > 1) &&
         batch_cost(all, (double)gs_span(entries)) > most_alone;
}

/* Pieces that a batch of average length falls into. */
static int64_t count_pieces(const work *all) {
  const gsyrk_problem *p = all->problem;
  int64_t terms = p->form == GSYRK_INNER ? p->dim : p->entries / p->batches;
  return gs_max(gs_ceil_div(terms, GS_PART_TERMS), count_blocks(all));
}

static void empty_outbox(const gs_team *team) { team->kernels->send(&team->workers->outbox, true); }

static void share_out(const gs_team *team, const work *all, double cost) {
  const gsyrk_problem *p = all->problem;
  /* Batches that cannot each employ the team are better done side by side. */
  bool side_by_side = gs_min(p->batches, team->size) >= count_pieces(all) && !p->offsets;
  double most_alone = side_by_side ? cost : cost / team->size / 3;
  int64_t left = 0;
#pragma omp parallel num_threads(team->size) reduction(+ : left)
  {
    gs_team alone = gs_alone(team, omp_get_thread_num());
#pragma omp for schedule(dynamic, 1 + p->batches / team->size / TURNS) nowait
    for (int64_t number = 0; number < p->batches; number++) {
      if (needs_team(all, number, most_alone))
        left++;
      else
        all->task(&alone, number, all->context);
    }
    empty_outbox(&alone);
  }
  for (int64_t number = 0; left > 0; number++) {
    if (!needs_team(all, number, most_alone)) continue;
    all->task(team, number, all->context);
    left--;
  }
}

gsyrk_status gs_for_each_batch(const gs_team *team, const gsyrk_problem *problem,
                               gs_operation operation, gs_batch_task *task, const void *context,
                               gs_error *error) {
  work all = {problem, operation, task, context};
  double batches = (double)problem->batches;
  double cost = batches * batch_cost(&all, (double)problem->entries / batches);
  gs_team hired = *team;
  if (cost < THREAD_COST * team->size) hired.size = (int)gs_max((int64_t)(cost / THREAD_COST), 1);
  GS_TRY(gs_team_equip(&hired, problem, operation, error));
  if (hired.size > 1)
    share_out(&hired, &all, cost);
  else
    for (int64_t number = 0; number < problem->batches; number++) task(&hired, number, context);
  empty_outbox(&hired);
  return GSYRK_OK;
}
