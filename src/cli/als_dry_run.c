/* Prints a model's size, the memory of training and each rank's share, without training. */
#include "cli/als_dry_run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/console.h"
#include "cli/model_report.h"
#include "kernels/problem.h"
#include "run/ranks/world.h"
#include "run/train/shares.h"

enum { RATING_BYTES = sizeof(int32_t) + sizeof(float) };

typedef struct division {
  int64_t ranks;
  int64_t *offsets[GS_SIDES];
  gs_als_range *ranges[GS_SIDES];
} division;

static json_int_t rows_of(const division *d, gs_als_side side, int64_t rank) {
  return d->ranges[side][rank].end - d->ranges[side][rank].begin;
}

static json_int_t ratings_of(const division *d, gs_als_side side, int64_t rank) {
  return d->offsets[side][d->ranges[side][rank].end] -
         d->offsets[side][d->ranges[side][rank].begin];
}

static void show_sizes(const gs_ratings_input *input, const gs_als_settings *settings,
                       const division *d) {
  json_int_t output = gs_model_bytes(settings, input->counts), share = 0;
  json_int_t factors = gs_als_least_bytes(settings, input->counts);
  for (int64_t r = 0; r < d->ranks; r++)
    share = gs_max(share, (ratings_of(d, GS_USERS, r) + ratings_of(d, GS_ITEMS, r)) * RATING_BYTES);
  gs_print_answer("output: %s, %s with what continuing needs, and as much for a checkpoint\n",
                  gs_factors_text(input->counts, settings->dim).text,
                  gs_bytes_text((double)output).text);
  gs_print_answer("memory: %s of factors must fit each rank's device; up to %s of ratings a rank "
                  "stay on the host, and on a GPU too if they fit\n",
                  gs_bytes_text((double)factors).text, gs_bytes_text((double)share).text);
  gs_report_fields(
      json_pack("{sI sI sI sI sI s{sI sI}}", "users", (json_int_t)input->counts[GS_USERS], "items",
                (json_int_t)input->counts[GS_ITEMS], "ratings", (json_int_t)input->stored.count,
                "ranks", (json_int_t)d->ranks, "output_bytes", output, "memory", "factors", factors,
                "ratings", share));
}

/* Relative to the mean. */
static double cost_of(const division *d, const gs_als_settings *settings, gs_als_side side,
                      int64_t rank) {
  int64_t rows = d->ranges[side][d->ranks - 1].end;
  return (double)d->ranks *
         gs_als_cost(settings, rows_of(d, side, rank), ratings_of(d, side, rank)) /
         gs_als_cost(settings, rows, d->offsets[side][rows]);
}

static void show_shares(const division *d, const gs_als_settings *settings) {
  json_t *shares = json_array();
  gs_print_answer("%6s %11s %14s %12s %11s %14s %12s\n", "rank", "users", "ratings", "cost / mean",
                  "items", "ratings", "cost / mean");
  for (int64_t r = 0; r < d->ranks; r++) {
    json_int_t users = rows_of(d, GS_USERS, r), by_user = ratings_of(d, GS_USERS, r);
    json_int_t items = rows_of(d, GS_ITEMS, r), by_item = ratings_of(d, GS_ITEMS, r);
    double user_cost = cost_of(d, settings, GS_USERS, r),
           item_cost = cost_of(d, settings, GS_ITEMS, r);
    gs_print_answer("%6" PRId64 " %11lld %14lld %12.3f %11lld %14lld %12.3f\n", r, users, by_user,
                    user_cost, items, by_item, item_cost);
    json_array_append_new(shares, json_pack("{sI sI sI sI sf sf}", "users", users, "items", items,
                                            "user_ratings", by_user, "item_ratings", by_item,
                                            "user_cost", user_cost, "item_cost", item_cost));
  }
  gs_report_fields(json_pack("{so}", "shares", shares));
}

static gsyrk_status divide(gs_ratings_input *input, const gs_als_settings *settings, division *d,
                           gs_error *error) {
  GS_TRY(gs_count_ratings(input, d->offsets, error));
  for (gs_als_side side = 0; side < GS_SIDES; side++) {
    d->ranges[side] = gs_allocate_all(d->ranks, sizeof(gs_als_range), error);
    if (!d->ranges[side]) return GSYRK_NO_MEMORY;
    gs_als_partition(settings, d->offsets[side], input->counts[side], d->ranks, d->ranges[side]);
  }
  return GSYRK_OK;
}

gsyrk_status gs_als_dry_run(gs_ratings_input *input, const gs_als_settings *settings,
                            int64_t epochs, int64_t ranks, gs_error *error) {
  division d = {.ranks = ranks};
  gsyrk_status status = divide(input, settings, &d, error);
  if (status == GSYRK_OK) {
    gs_report_fields(json_pack("{sI}", "epochs", (json_int_t)epochs));
    show_sizes(input, settings, &d);
    show_shares(&d, settings);
  }
  for (gs_als_side side = 0; side < GS_SIDES; side++) {
    free(d.offsets[side]);
    free(d.ranges[side]);
  }
  return status;
}
