/* One epoch: both half steps, the loss, and the held-out figures. */
#include <inttypes.h>

#include "als/acceleration.h"
#include "als/common_work.h"
#include "als/evaluate.h"

/* What the ranks add up after the half steps. */
typedef struct totals {
  gs_exact_sum fit, penalties[GS_SIDES];
  int64_t stopping;
} totals;

typedef struct result {
  double loss, penalties[GS_SIDES];
} result;

static bool has_all_pairs(const gs_als_trainer *t) {
  return t->setup.settings.loss != GSYRK_LOSS_EXPLICIT;
}

/* The side by whose rows `fit` is found. A step in blocks has the items' scores at hand. Otherwise
   a pass is needed, which is faster where it gathers from the smaller side. */
static gs_als_side fit_side(const gs_als_trainer *t) {
  bool fewer_items = gs_als_rows(t, GS_ITEMS) < gs_als_rows(t, GS_USERS);
  return fewer_items && !gs_als_has_blocks(&t->setup.settings) ? GS_USERS : GS_ITEMS;
}

static gsyrk_status find_gram(gs_als_trainer *t, gsyrk_status status, gs_als_side side) {
  return has_all_pairs(t) ? gs_als_find_gram(t, status, &t->work, side) : status;
}

static gsyrk_status solve_piece(gs_als_trainer *t, gs_als_side side, const gs_als_piece *piece,
                                const void *context) {
  gsyrk_als als = gs_als_describe(t, &t->work, side, piece);
  return gs_als_step(&t->device.queue, &als, gs_als_losses_of(t, side, piece, context));
}

/* Solves a side, and finds its Gram matrix. After a failure it still takes part in the gathers,
   which the other ranks wait for. */
static gsyrk_status half_step(gs_als_trainer *t, gsyrk_status status, gs_als_side side) {
  gs_loss_request request = {&t->work, side == GS_ITEMS && fit_side(t) == GS_ITEMS, true};
  for (int64_t number = 0; number < t->pieces[side].count; number++) {
    if (status == GSYRK_OK) status = gs_als_on_piece(t, side, number, solve_piece, &request);
    status = gs_als_gather(t, status, &t->work, side, number);
  }
  return find_gram(t, gs_als_await_gathers(t, status), side);
}

/* The sum of s^2 over all pairs is the dot product of the two sides' Gram matrices. Each rank adds
   some of their rows. */
static gsyrk_status sum_all_pairs(gs_als_trainer *t, gs_exact_sum *sum) {
  const gs_als_settings *s = &t->setup.settings;
  gs_als_range rows = gs_als_even_part(&t->team, t->team.rank, s->dim);
  int64_t values = gs_als_row_count(rows) * s->dim;
  float *grams = t->host;
  for (int side = 0; side < GS_SIDES; side++)
    GS_TRY(gs_als_download(&t->device, grams + side * values, t->gram[side] + rows.begin * s->dim,
                           gs_plain_bytes(values * (int64_t)sizeof *grams)));
  for (int64_t first = 0; first < values; first += s->dim) {
    double term = 0;
    for (int64_t at = first; at < first + s->dim; at++)
      term += (double)grams[at] * grams[values + at];
    term *= gs_als_gram_weight(&(gsyrk_als){.loss = s->loss, .alpha = s->alpha});
    gs_exact_add(sum, &term, 1);
  }
  return GSYRK_OK;
}

static gsyrk_status sum_losses(gs_als_trainer *t, totals *sums) {
  if (fit_side(t) == GS_USERS)
    GS_TRY(gs_als_on_pieces(t, GS_USERS, gs_als_piece_loss,
                            &(gs_loss_request){&t->work, .fit = true}));
  GS_TRY(gs_als_sum_rows(t, fit_side(t), t->fit, &sums->fit));
  for (int side = 0; side < GS_SIDES; side++)
    GS_TRY(gs_als_sum_rows(t, side, t->penalty[side], &sums->penalties[side]));
  return has_all_pairs(t) && !t->stopping ? sum_all_pairs(t, &sums->fit) : GSYRK_OK;
}

/* Sets the message for a side that has a row of NaN. The ranks agree on it as on a failure, which
   gives that of the lowest rank. */
static gsyrk_status explain_unsolved(gs_als_trainer *t, gs_als_side side) {
  gs_error *error = t->device.queue.error;
  gs_als_range own = gs_als_own_rows(t, side);
  GS_TRY(gs_als_agree(&t->team, gs_als_sum_rows(t, side, t->penalty[side], &(gs_exact_sum){0}),
                      error));
  const double *penalties = t->host;
  int64_t row = own.begin;
  while (row < own.end && isfinite(penalties[row - own.begin])) row++;
  if (row < own.end)
    gs_error_set(error,
                 "in epoch %" PRId64 ", the system of %s %" PRId64 " is not positive definite, or "
                 "not finite, in f32. Raise the ridge from %g, or scale down the ratings%s",
                 t->progress.epochs + 1, side == GS_USERS ? "user" : "item", row,
                 t->setup.settings.ridge, has_all_pairs(t) ? " or alpha" : "");
  (void)gs_als_agree(&t->team, row < own.end ? GSYRK_FAILED : GSYRK_OK, error);
  return GSYRK_OK;
}

static gsyrk_status attempt(gs_als_trainer *t, gs_als_start start, gs_als_report *report,
                            result *found) {
  gsyrk_status status = gs_als_write_start(t, start);
  if (!t->has_item_gram || !gs_als_is_plain_start(start)) status = find_gram(t, status, GS_ITEMS);
  t->has_item_gram = false;
  status = half_step(t, status, GS_USERS);
  status = half_step(t, status, GS_ITEMS);
  totals sums = {0};
  if (status == GSYRK_OK) status = sum_losses(t, &sums);
  sums.stopping = t->stopping;
  GS_TRY(gs_als_team_sum(&t->team, status, &sums, sizeof sums, t->device.queue.error));
  found->loss = gs_exact_value(&sums.fit);
  for (int side = 0; side < GS_SIDES; side++)
    found->loss += found->penalties[side] = gs_exact_value(&sums.penalties[side]);
  report->outcome = sums.stopping           ? GS_EPOCH_STOPPED
                    : isfinite(found->loss) ? GS_EPOCH_DONE
                                            : GS_EPOCH_UNSOLVED;
  if (report->outcome != GS_EPOCH_UNSOLVED) return GSYRK_OK;
  gs_error_set(t->device.queue.error,
               "in epoch %" PRId64 ", the loss is not finite in f32. Scale down the ratings",
               t->progress.epochs + 1);
  return explain_unsolved(t, sums.penalties[GS_USERS].nonfinite ? GS_USERS : GS_ITEMS);
}

static bool is_best(const gs_als_trainer *t, const gs_als_report *report, double *figure) {
  bool by_error = t->setup.settings.loss == GSYRK_LOSS_EXPLICIT;
  *figure = by_error ? report->rmse : report->recall;
  if (t->setup.facts.held_out == 0) return false;
  /* Where no user can be judged, each epoch counts as the best. */
  if (t->progress.best_epoch == 0 || isnan(*figure)) return true;
  return by_error ? *figure < t->progress.best_figure : *figure > t->progress.best_figure;
}

/* Makes the epoch's model the latest. */
static gsyrk_status commit(gs_als_trainer *t, gs_als_start start, const gs_als_report *report,
                           const result *found) {
  GS_TRY(gs_als_keep_momentum(t, start));
  gs_als_model old = t->copies[GS_LATEST];
  t->copies[GS_LATEST] = t->work;
  t->work = old;
  t->progress.epochs++;
  t->progress.loss = found->loss;
  for (int side = 0; side < GS_SIDES; side++) t->penalties[side] = found->penalties[side];
  t->has_penalties = true;
  t->has_item_gram = has_all_pairs(t);
  double figure;
  if (!is_best(t, report, &figure)) return GSYRK_OK;
  t->progress.best_epoch = t->progress.epochs;
  t->progress.best_figure = figure;
  return gs_als_copy_model(t, &t->copies[GS_BEST], &t->copies[GS_LATEST]);
}

gsyrk_status gs_als_epoch(gs_als_trainer *t, gs_als_report *report, gs_error *error) {
  t->device.queue.error = error;
  t->stopping = false;
  *report = (gs_als_report){.loss = NAN, .recall = NAN, .ndcg = NAN, .rmse = NAN};
  gs_als_start start;
  result found;
  GS_TRY(gs_als_choose_start(t, &start));
  GS_TRY(attempt(t, start, report, &found));
  if (start.momentum != 0 && report->outcome != GS_EPOCH_STOPPED &&
      !(found.loss <= t->progress.loss)) {
    start.momentum = 0;
    GS_TRY(attempt(t, start, report, &found));
  }
  if (report->outcome == GS_EPOCH_DONE && t->setup.facts.held_out)
    GS_TRY(gs_als_evaluate(t, report));
  if (report->outcome != GS_EPOCH_DONE) return GSYRK_OK;
  report->loss = found.loss;
  return gs_als_agree(&t->team, commit(t, start, report, &found), error);
}
