#include "als/state.h"

/* The host waits for a piece that costs more than this before it enqueues the next, or it would
   learn of a stop only when all are done. It is about a tenth of a second on a GPU. */
static const double LONG_PIECE_COST = 1e12;

gsyrk_als gs_als_describe(const gs_als_trainer *t, const gs_als_model *model, gs_als_side side,
                          const gs_als_piece *piece) {
  const gs_als_settings *s = &t->setup.settings;
  int64_t stride = gs_als_stride(s->dim), first = piece->rows.begin;
  bool biases = s->loss == GSYRK_LOSS_EXPLICIT;
  return (gsyrk_als){.size = sizeof(gsyrk_als),
                     .loss = s->loss,
                     .block = (int32_t)s->block,
                     .alpha = s->alpha,
                     .ridge = s->ridge,
                     .bias_ridge = s->bias_ridge,
                     .mean = biases ? t->setup.facts.mean : 0,
                     .dim = s->dim,
                     .stride = stride,
                     .rows = gs_als_row_count(piece->rows),
                     .factors = model->factors[side] + first * stride,
                     .biases = biases ? model->biases[side] + first : NULL,
                     .offsets = piece->arrays.offsets,
                     .entries = piece->entries,
                     .length = piece->longest,
                     .indices = piece->arrays.indices,
                     .ratings = piece->arrays.values,
                     .others = gs_als_rows(t, !side),
                     .other_factors = model->factors[!side],
                     .other_biases = model->biases[!side],
                     .other_gram = t->gram[!side]};
}

gsyrk_status gs_als_copy_model(const gs_als_trainer *t, const gs_als_model *to,
                               const gs_als_model *from) {
  const gs_als_queue *q = &t->device.queue;
  int64_t dim = t->setup.settings.dim, stride = gs_als_stride(dim);
  for (int side = 0; side < GS_SIDES; side++) {
    int64_t rows = gs_als_rows(t, side);
    if (to->factors[side])
      GS_TRY(gs_als_scale(q, rows, dim, 1, from->factors[side], stride, to->factors[side], stride));
    if (to->biases[side])
      GS_TRY(gs_als_scale(q, 1, rows, 1, from->biases[side], rows, to->biases[side], rows));
  }
  return GSYRK_OK;
}

static gs_als_side side_of(int set) { return set == GS_ITEMS ? GS_ITEMS : GS_USERS; }

gsyrk_status gs_als_on_piece(gs_als_trainer *t, int set, int64_t number, gs_piece_work *work,
                             const void *context) {
  if (t->team.should_stop && !t->stopping) t->stopping = t->team.should_stop(t->team.state);
  if (t->stopping) return GSYRK_OK;
  const gs_als_piece *piece;
  GS_TRY(gs_als_fetch(&t->device, &t->pieces[set], number, &piece));
  int64_t rows = gs_als_row_count(piece->rows);
  if (rows == 0) return GSYRK_OK;
  GS_TRY(work(t, side_of(set), piece, context));
  bool is_long = gs_als_cost(&t->setup.settings, rows, piece->entries) > LONG_PIECE_COST;
  return is_long && !t->pieces[set].streamed ? gs_als_device_wait(&t->device) : GSYRK_OK;
}

gsyrk_status gs_als_on_pieces(gs_als_trainer *t, int set, gs_piece_work *work,
                              const void *context) {
  for (int64_t number = 0; number < t->pieces[set].count; number++)
    GS_TRY(gs_als_on_piece(t, set, number, work, context));
  return GSYRK_OK;
}

gs_row_losses gs_als_losses_of(const gs_als_trainer *t, gs_als_side side, const gs_als_piece *piece,
                               const gs_loss_request *request) {
  int64_t first = piece->rows.begin - gs_als_own_rows(t, side).begin;
  return (gs_row_losses){request->fit ? t->fit + first : NULL,
                         request->penalty ? t->penalty[side] + first : NULL};
}

gsyrk_status gs_als_piece_loss(gs_als_trainer *t, gs_als_side side, const gs_als_piece *piece,
                               const void *context) {
  const gs_loss_request *request = context;
  gsyrk_als als = gs_als_describe(t, request->model, side, piece);
  return gs_als_loss(&t->device.queue, &als, gs_als_losses_of(t, side, piece, request));
}

gsyrk_status gs_als_sum_rows(gs_als_trainer *t, gs_als_side side, const double *values,
                             gs_exact_sum *sum) {
  int64_t rows = t->stopping ? 0 : gs_als_row_count(gs_als_own_rows(t, side));
  GS_TRY(gs_als_device_wait(&t->device));
  GS_TRY(
      gs_als_download(&t->device, t->host, values, gs_plain_bytes(rows * (int64_t)sizeof *values)));
  gs_exact_add(sum, t->host, rows);
  return GSYRK_OK;
}

/* A later failure must not replace the message of the first. */
static gs_error *error_after(gs_als_trainer *t, gsyrk_status status, gs_error *ignored) {
  return status == GSYRK_OK ? t->device.queue.error : ignored;
}

gsyrk_status gs_als_gather_array(gs_als_trainer *t, gsyrk_status status, float *array,
                                 int64_t stride, const gs_als_range *ranges) {
  if (!t->team.gather || !array) return status;
  gs_error ignored;
  gsyrk_status gathered = t->team.gather(t->team.state, array, stride, ranges,
                                         t->device.queue.stream, error_after(t, status, &ignored));
  return status == GSYRK_OK ? gathered : status;
}

gsyrk_status gs_als_gather(gs_als_trainer *t, gsyrk_status status, const gs_als_model *model,
                           gs_als_side side, int64_t number) {
  const gs_als_range *ranges = t->ranges[side] + number * t->team.ranks;
  int64_t stride = gs_als_stride(t->setup.settings.dim);
  status = gs_als_gather_array(t, status, model->factors[side], stride, ranges);
  return gs_als_gather_array(t, status, model->biases[side], 1, ranges);
}

gsyrk_status gs_als_await_gathers(gs_als_trainer *t, gsyrk_status status) {
  if (!t->team.wait) return status;
  gs_error ignored;
  gsyrk_status waited =
      t->team.wait(t->team.state, t->device.queue.stream, error_after(t, status, &ignored));
  return status == GSYRK_OK ? waited : status;
}

gsyrk_status gs_als_gather_side(gs_als_trainer *t, gsyrk_status status, const gs_als_model *model,
                                gs_als_side side) {
  for (int64_t number = 0; number < t->pieces[side].count; number++)
    status = gs_als_gather(t, status, model, side, number);
  return gs_als_await_gathers(t, status);
}
