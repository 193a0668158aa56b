/* What a trainer holds, for the files that implement trainer.h. */
#pragma once

#include "als/exact_sum.h"
#include "als/pieces.h"
#include "als/share.h"
#include "als/step.h"
#include "als/trainer.h"

/* The sets of ratings: those to train on by user and by item, and those held out, by user. */
enum { GS_HELD_OUT = GS_SIDES, GS_RATING_SETS };

/* The length of the lists that recall and NDCG judge. */
enum { GS_JUDGED_ITEMS = 10 };

/* On the device. An array that the copy does not have is null. */
typedef struct gs_als_model {
  float *factors[GS_SIDES], *biases[GS_SIDES];
} gs_als_model;

struct gs_als_trainer {
  gs_als_setup setup;
  gs_als_progress progress;
  gs_als_team team;
  gs_als_device device;
  gs_als_share share;

  gs_als_pieces pieces[GS_RATING_SETS];
  gs_als_range *ranges[GS_SIDES]; /* [pieces, ranks]: the rows of every rank's pieces */
  gs_als_range *chunk_ranges;     /* [ranks]: which of chunk_grams each rank computes */

  /* An epoch works on a model of its own, so that one which is abandoned changes nothing. */
  gs_als_model copies[GS_COPIES], work;
  float *gram[GS_SIDES]; /* [dim, dim] */
  float *chunk_grams;    /* [chunks, dim, dim], if the ranks divide a Gram matrix's chunks */
  float *rotation;       /* [dim, dim] */
  double *fit, *penalty[GS_SIDES]; /* for this rank's rows */
  int64_t *top_items;              /* with top_scores, [this rank's users, GS_JUDGED_ITEMS] */
  float *top_scores;
  void *memory; /* of all those */

  void *host; /* room for two Gram matrices, or for any one of the arrays after them */
  double penalties[GS_SIDES]; /* the sums of the latest model, if has_penalties */
  bool has_penalties;
  bool has_item_gram; /* gram[GS_ITEMS] is that of the latest model */
  bool stopping;      /* this rank skips the rest of the epoch's work */
};

static inline int64_t gs_als_rows(const gs_als_trainer *t, gs_als_side side) {
  return t->setup.facts.rows[side];
}

static inline gs_als_range gs_als_own_rows(const gs_als_trainer *t, gs_als_side side) {
  return t->share.training[side].rows;
}

static inline bool gs_als_has_blocks(const gs_als_settings *s) { return s->block < s->dim; }

/* The descriptor of a piece of one side's rows, in a model. */
gsyrk_als gs_als_describe(const gs_als_trainer *t, const gs_als_model *model, gs_als_side side,
                          const gs_als_piece *piece);

/* Copies the arrays that `to` has. */
gsyrk_status gs_als_copy_model(const gs_als_trainer *t, const gs_als_model *to,
                               const gs_als_model *from);

typedef gsyrk_status gs_piece_work(gs_als_trainer *t, gs_als_side side, const gs_als_piece *piece,
                                   const void *context);

/* Does the work on one piece of a set, unless it has no rows or the rank is stopping. */
gsyrk_status gs_als_on_piece(gs_als_trainer *t, int set, int64_t number, gs_piece_work *work,
                             const void *context);

/* The same for all its pieces in turn. */
gsyrk_status gs_als_on_pieces(gs_als_trainer *t, int set, gs_piece_work *work, const void *context);

/* Which of the per-row losses of a model are wanted. */
typedef struct gs_loss_request {
  const gs_als_model *model;
  bool fit, penalty;
} gs_loss_request;

/* Where those go for a piece: its places in t->fit and t->penalty. */
gs_row_losses gs_als_losses_of(const gs_als_trainer *t, gs_als_side side, const gs_als_piece *piece,
                               const gs_loss_request *request);

/* The work that computes them. Its context is the request. */
gs_piece_work gs_als_piece_loss;

/* Waits for the stream, and adds one of those arrays to a sum. It leaves the values in t->host. */
gsyrk_status gs_als_sum_rows(gs_als_trainer *t, gs_als_side side, const double *values,
                             gs_exact_sum *sum);

/* The rest are collective, and take part whatever `status` is. They return it if it is a failure.
 */

/* Begins the team's gather. */
gsyrk_status gs_als_gather_array(gs_als_trainer *t, gsyrk_status status, float *array,
                                 int64_t stride, const gs_als_range *ranges);

/* Begins the all-gather of the rows of every rank's piece with this number. */
gsyrk_status gs_als_gather(gs_als_trainer *t, gsyrk_status status, const gs_als_model *model,
                           gs_als_side side, int64_t number);

/* Makes later work follow the gathers. */
gsyrk_status gs_als_await_gathers(gs_als_trainer *t, gsyrk_status status);

/* Gathers all of a side's pieces, and awaits them. */
gsyrk_status gs_als_gather_side(gs_als_trainer *t, gsyrk_status status, const gs_als_model *model,
                                gs_als_side side);
