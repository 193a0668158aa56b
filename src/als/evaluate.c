#include "als/evaluate.h"

#include "als/figures.h"
#include "als/top.h"

/* What the ranks add up. */
typedef struct totals {
  gs_exact_sum squares;
  gs_list_figures lists;
  int64_t stopping;
} totals;

/* The lists leave out what was trained on. */
static gsyrk_status rank_items(gs_als_trainer *t, gs_als_side side, const gs_als_piece *piece,
                               const void *context) {
  (void)context;
  gsyrk_als als = gs_als_describe(t, &t->work, side, piece);
  gsyrk_ranking ranking = {.size = sizeof ranking,
                           .top = GS_JUDGED_ITEMS,
                           .dim = als.dim,
                           .stride = als.stride,
                           .users = als.rows,
                           .user_factors = als.factors,
                           .items = als.others,
                           .item_factors = als.other_factors,
                           .offsets = als.offsets,
                           .entries = als.entries,
                           .indices = als.indices};
  int64_t first = (piece->rows.begin - gs_als_own_rows(t, side).begin) * GS_JUDGED_ITEMS;
  return gs_als_top(&t->device.queue, &ranking, t->top_items + first, t->top_scores + first);
}

static gsyrk_status judge_lists(gs_als_trainer *t, gs_list_figures *figures) {
  GS_TRY(gs_als_on_pieces(t, GS_USERS, rank_items, NULL));
  GS_TRY(gs_als_device_wait(&t->device));
  if (t->stopping) return GSYRK_OK;
  int64_t values = gs_als_row_count(gs_als_own_rows(t, GS_USERS)) * GS_JUDGED_ITEMS;
  GS_TRY(gs_als_download(&t->device, t->host, t->top_items,
                         gs_plain_bytes(values * (int64_t)sizeof *t->top_items)));
  gs_judge_lists(&t->share.held_out, t->share.training[GS_USERS].offsets, t->setup.settings.loss,
                 t->host, GS_JUDGED_ITEMS, figures);
  return GSYRK_OK;
}

static gsyrk_status sum_squares(gs_als_trainer *t, gs_exact_sum *squares) {
  GS_TRY(gs_als_on_pieces(t, GS_HELD_OUT, gs_als_piece_loss,
                          &(gs_loss_request){&t->work, .fit = true}));
  return gs_als_sum_rows(t, GS_USERS, t->fit, squares);
}

gsyrk_status gs_als_evaluate(gs_als_trainer *t, gs_als_report *report) {
  bool by_error = t->setup.settings.loss == GSYRK_LOSS_EXPLICIT;
  totals sums = {0};
  gsyrk_status status = by_error ? sum_squares(t, &sums.squares) : judge_lists(t, &sums.lists);
  sums.stopping = t->stopping;
  GS_TRY(gs_als_team_sum(&t->team, status, &sums, sizeof sums, t->device.queue.error));
  if (sums.stopping) {
    report->outcome = GS_EPOCH_STOPPED;
  } else if (by_error) {
    report->rmse = sqrt(gs_exact_value(&sums.squares) / (double)t->setup.facts.held_out);
  } else {
    report->recall = gs_exact_value(&sums.lists.recall) / (double)sums.lists.users;
    report->ndcg = gs_exact_value(&sums.lists.ndcg) / (double)sums.lists.users;
  }
  return GSYRK_OK;
}
