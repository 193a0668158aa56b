/* Opening and closing a trainer, and reading and writing its state. epoch.c has the epoch. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "als/budget.h"
#include "core/require.h"

enum { START_VALUES = 1 << 22 }; /* that are made at a time */

bool gs_als_is_state(const gs_als_settings *settings, gs_als_array array) {
  if (array.biases && settings->loss != GSYRK_LOSS_EXPLICIT) return false;
  if (array.copy == GS_EARLIER)
    return settings->solver != GS_SOLVER_EXACT && array.side == GS_ITEMS && !array.biases;
  return array.copy == GS_LATEST || settings->patience > 0;
}

static gsyrk_status check_job(const gs_als_job *job, gs_error *error) {
  GS_TRY(gs_als_settings_check(&job->settings, error));
  for (int side = 0; side < GS_SIDES; side++)
    GS_REQUIRE(job->rows[side] <= INT32_MAX, "there are %" PRId64 " %s; the limit is %d",
               job->rows[side], side == GS_USERS ? "users" : "items", INT32_MAX);
  return GSYRK_OK;
}

static int64_t choose_block(const gs_als_settings *s, const gs_als_ops *ops) {
  int64_t block = s->solver == GS_SOLVER_EXACT   ? s->dim
                  : s->block                     ? s->block
                  : s->solver == GS_SOLVER_BLOCK ? ops->block
                                                 : gs_als_default_block(ops, s->dim);
  return gs_min(block, s->dim);
}

static gsyrk_status open_device(const gs_als_job *job, gs_als_trainer *t, gs_error *error) {
  GS_TRY(check_job(job, error));
  GS_TRY(gs_als_device_open(&job->config, &t->device, error));
  t->setup.settings.block = choose_block(&job->settings, t->device.queue.backend->als);
  return GSYRK_OK;
}

/* Ranks with different devices might choose different blocks, so all take that of rank 0. */
static gsyrk_status agree_on_block(gs_als_trainer *t, gsyrk_status status, gs_error *error) {
  int64_t *block = &t->setup.settings.block;
  if (t->team.rank != 0) *block = 0;
  return gs_als_team_sum(&t->team, status, block, sizeof *block, error);
}

/* Makes the start of this rank's items. */
static gsyrk_status start_own_items(gs_als_trainer *t) {
  const gs_als_settings *s = &t->setup.settings;
  const gs_als_ratings *ratings = &t->share.training[GS_ITEMS];
  gs_error *error = t->device.queue.error;
  int64_t step = START_VALUES / s->dim;
  float *factors = malloc(START_VALUES * sizeof *factors);
  gsyrk_status status =
      factors ? GSYRK_OK : GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for the start");
  for (int64_t first = ratings->rows.begin; status == GSYRK_OK && first < ratings->rows.end;
       first += step) {
    gs_als_range rows = {first, gs_min(first + step, ratings->rows.end)};
    const int64_t *offsets = ratings->offsets + (first - ratings->rows.begin);
#pragma omp parallel for num_threads(t->device.threads)
    for (int64_t row = 0; row < gs_als_row_count(rows); row++)
      if (offsets[row + 1] > offsets[row])
        gs_als_random_start(s, &t->setup.facts, first + row, factors + row * s->dim);
      else
        memset(factors + row * s->dim, 0, s->dim * sizeof *factors);
    status = gs_als_write(t, (gs_als_array){GS_LATEST, GS_ITEMS, false}, rows, factors, error);
  }
  free(factors);
  return status;
}

static gsyrk_status start(gs_als_trainer *t) {
  const gs_als_model zeros = {0};
  gsyrk_status status = GSYRK_OK;
  for (int copy = 0; status == GSYRK_OK && copy < GS_COPIES; copy++)
    status = gs_als_copy_model(t, &t->copies[copy], &zeros);
  if (status == GSYRK_OK) status = start_own_items(t);
  status = gs_als_gather_side(t, status, &t->copies[GS_LATEST], GS_ITEMS);
  return gs_als_agree(&t->team, status, t->device.queue.error);
}

static gsyrk_status set_up(const gs_als_job *job, gs_als_trainer *t, gs_error *error) {
  gs_als_setup *setup = &t->setup;
  GS_TRY(agree_on_block(t, open_device(job, t, error), error));
  GS_TRY(gs_als_share_open(&setup->settings, &t->team, job->share, t->device.threads, &t->share,
                           &setup->facts, error));
  gs_als_fill_defaults(&setup->settings, &setup->facts);
  int64_t spare = 0;
  GS_TRY(gs_als_agree(&t->team, gs_als_allocate_arrays(t, job->memory, &spare), error));
  GS_TRY(gs_als_place_ratings(t, spare));
  return start(t);
}

gsyrk_status gs_als_open(const gs_als_job *job, gs_als_trainer **trainer, gs_error *error) {
  gs_als_trainer *t = *trainer = calloc(1, sizeof *t);
  if (!t) {
    gs_als_trainer failed = {.team = job->team};
    gsyrk_status status = GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for a trainer");
    return agree_on_block(&failed, status, error);
  }
  t->setup =
      (gs_als_setup){job->settings, .facts.rows = {job->rows[GS_USERS], job->rows[GS_ITEMS]}};
  t->team = job->team;
  t->team.ranks = job->team.ranks ? job->team.ranks : 1;
  gsyrk_status status = set_up(job, t, error);
  if (status == GSYRK_OK) return GSYRK_OK;
  gs_als_close(t);
  *trainer = NULL;
  return status;
}

void gs_als_close(gs_als_trainer *t) {
  if (!t) return;
  for (int set = 0; set < GS_RATING_SETS; set++) gs_als_pieces_free(&t->device, &t->pieces[set]);
  gs_als_device_free(&t->device, t->memory);
  gs_als_device_close(&t->device);
  gs_als_share_free(&t->share);
  for (int side = 0; side < GS_SIDES; side++) free(t->ranges[side]);
  free(t->chunk_ranges);
  free(t->host);
  free(t);
}

const gs_als_setup *gs_als_setup_of(const gs_als_trainer *t) { return &t->setup; }

const gs_als_progress *gs_als_progress_of(const gs_als_trainer *t) { return &t->progress; }

bool gs_als_is_out_of_patience(const gs_als_trainer *t) {
  int64_t patience = t->setup.settings.patience;
  return patience && t->progress.epochs - t->progress.best_epoch >= patience;
}

/* Finds where rows of an array are on the device, once its stream is idle. */
static gsyrk_status locate(gs_als_trainer *t, gs_als_array array, gs_als_range rows, float **first,
                           gs_row_layout *layout, gs_error *error) {
  t->device.queue.error = error;
  const gs_als_model *model = &t->copies[array.copy];
  int64_t count = gs_als_row_count(rows), dim = t->setup.settings.dim;
  *layout =
      array.biases ? gs_plain_bytes(count * (int64_t)sizeof(float)) : gs_factor_layout(count, dim);
  *first = array.biases ? model->biases[array.side] + rows.begin
                        : model->factors[array.side] + rows.begin * gs_als_stride(dim);
  return gs_als_device_wait(&t->device);
}

gsyrk_status gs_als_read(gs_als_trainer *t, gs_als_array array, gs_als_range rows, float *to,
                         gs_error *error) {
  float *first;
  gs_row_layout layout;
  GS_TRY(locate(t, array, rows, &first, &layout, error));
  return gs_als_download(&t->device, to, first, layout);
}

gsyrk_status gs_als_write(gs_als_trainer *t, gs_als_array array, gs_als_range rows,
                          const float *from, gs_error *error) {
  float *first;
  gs_row_layout layout;
  GS_TRY(locate(t, array, rows, &first, &layout, error));
  t->has_penalties = t->has_item_gram = false;
  return gs_als_upload(&t->device, first, from, layout);
}

void gs_als_resume(gs_als_trainer *t, const gs_als_progress *progress) { t->progress = *progress; }
