#include "cpu/schedule.h"

#include <omp.h>

#include "cpu/batch.h"

/* Costs are counted in multiply-adds. Fetching a vector is worth about this many, */
static const double FETCH_COST = 200;
/* and waking a thread about this many. */
static const double THREAD_COST = 2e5;
/* Each thread takes about this many turns, so that all finish close together. */
enum { TURNS = 32 };

static double batch_cost(const gsyrk_problem *p, double length) {
  double side = (double)gs_side(p), terms = p->form == GSYRK_INNER ? (double)p->dim : length;
  return (terms + 8) * side * side / 2 + (length + 8) * FETCH_COST;
}

/* Whether a batch is worth sharing, and has the blocks or the parts to be shared by. */
static bool needs_team(const gsyrk_problem *p, int64_t number, double most_alone) {
  gs_range entries;
  if (!gs_batch_entries(p, number, &entries)) return false;
  int64_t terms = p->form == GSYRK_INNER ? p->dim : gs_span(entries);
  return (terms > GS_PART_TERMS || gs_side(p) > GS_BLOCK_SIDE) &&
         batch_cost(p, (double)gs_span(entries)) > most_alone;
}

/* Pieces that a batch of average length falls into. */
static int64_t count_pieces(const gsyrk_problem *p) {
  int64_t terms = p->form == GSYRK_INNER ? p->dim : p->entries / p->batches;
  return gs_max(gs_ceil_div(terms, GS_PART_TERMS),
                gs_triangle(gs_ceil_div(gs_side(p), GS_BLOCK_SIDE)));
}

static void empty_outbox(const gs_team *team) { team->kernels->send(&team->workers->outbox, true); }

static void share_out(const gs_team *team, const gsyrk_problem *p, double cost, gs_batch_task *task,
                      const void *context) {
  /* Batches that cannot each employ the team are better done side by side. */
  bool side_by_side = gs_min(p->batches, team->size) >= count_pieces(p) && !p->offsets;
  double most_alone = side_by_side ? cost : cost / team->size / 3;
  int64_t left = 0;
#pragma omp parallel num_threads(team->size) reduction(+ : left)
  {
    gs_team alone = gs_alone(team, omp_get_thread_num());
#pragma omp for schedule(dynamic, 1 + p->batches / team->size / TURNS) nowait
    for (int64_t number = 0; number < p->batches; number++) {
      if (needs_team(p, number, most_alone))
        left++;
      else
        task(&alone, number, context);
    }
    empty_outbox(&alone);
  }
  for (int64_t number = 0; left > 0; number++) {
    if (!needs_team(p, number, most_alone)) continue;
    task(team, number, context);
    left--;
  }
}

gsyrk_status gs_for_each_batch(const gs_team *team, const gsyrk_problem *problem,
                               gs_batch_task *task, const void *context, gs_error *error) {
  double batches = (double)problem->batches;
  double cost = batches * batch_cost(problem, (double)problem->entries / batches);
  gs_team hired = *team;
  if (cost < THREAD_COST * team->size) hired.size = (int)gs_max((int64_t)(cost / THREAD_COST), 1);
  GS_TRY(gs_team_equip(&hired, problem, error));
  if (hired.size > 1)
    share_out(&hired, problem, cost, task, context);
  else
    for (int64_t number = 0; number < problem->batches; number++) task(&hired, number, context);
  empty_outbox(&hired);
  return GSYRK_OK;
}
