#include "als/acceleration.h"

#include <string.h>

#include "als/common_work.h"

/* The first epoch's change is from a random start, and no direction to follow. After that the
   momentum closes this share of its gap to the largest in each epoch. */
static const double FIRST_MOMENTUM = 0.5, MOMENTUM_GAIN = 0.25;

/* With very many blocks, one step of the users no longer catches up with a long move of the items.
 */
static double largest_momentum(const gs_als_settings *s) {
  return s->dim > 16 * s->block ? 0.65 : 0.9;
}

/* In the units of gs_als_cost, for each dim^3: how much of an epoch a GPU, or a CPU's threads,
   would compute in the time that one thread takes to find the principal axes. */
static const double GPU_AXES_COST = 1000, CPU_AXES_COST = 10;

/* Rotations come after 1, 2, 4, ... epochs. The first saves about two epochs, and the others a part
   of one, so they are left out where they would cost more. */
static bool should_rotate(const gs_als_trainer *t) {
  const gs_als_settings *s = &t->setup.settings;
  const gs_als_facts *facts = &t->setup.facts;
  int64_t epochs = t->progress.epochs;
  if (!gs_als_has_blocks(s) || s->dim > GSYRK_MAX_EIGH_SIDE || (epochs & (epochs - 1)))
    return false;
  double epoch = gs_als_cost(s, facts->rows[GS_USERS] + facts->rows[GS_ITEMS], 2 * facts->ratings);
  double axes = pow((double)s->dim, 3) * (t->device.gpu ? GPU_AXES_COST : CPU_AXES_COST);
  return axes <= (epochs == 1 ? 2 : 0.5) * epoch;
}

/* Writes the eigenvectors of a matrix as columns, from the largest eigenvalue down. */
static gsyrk_status find_axes(const float *matrix, int64_t dim, float *axes, gs_error *error) {
  float zeros[GSYRK_MAX_EIGH_SIDE] = {0}, values[GSYRK_MAX_EIGH_SIDE];
  int32_t index = 0, info;
  gsyrk_problem problem = {sizeof problem,    zeros,        .vectors = 1, .dim = dim,
                           .indices = &index, .batches = 1, .length = 1,  .base = matrix};
  gsyrk_eigh_results results = {sizeof results, values, &info, .vectors = axes};
  gsyrk_context *context;
  gsyrk_status status = gsyrk_create(&(gsyrk_config){sizeof(gsyrk_config), .threads = 1}, &context);
  if (status == GSYRK_OK) status = gsyrk_eigh(context, &problem, &results);
  gsyrk_destroy(context);
  if (status != GSYRK_OK) return GS_FAIL(error, status, "%s", gsyrk_last_error());
  for (int64_t row = 0; row < dim; row++) {
    memcpy(values, axes + row * dim, dim * sizeof *values);
    for (int64_t column = 0; column < dim; column++)
      axes[row * dim + column] = info ? (float)(row == column) : values[dim - 1 - column];
  }
  return GSYRK_OK;
}

static gsyrk_status find_rotation(gs_als_trainer *t, float *axes) {
  int64_t dim = t->setup.settings.dim;
  float *gram = axes + dim * dim;
  GS_TRY(gs_als_device_wait(&t->device));
  GS_TRY(gs_als_download(&t->device, gram, t->gram[GS_ITEMS],
                         gs_plain_bytes(dim * dim * (int64_t)sizeof *gram)));
  return find_axes(gram, dim, axes, t->device.queue.error);
}

/* Close eigenvalues would let another processor find other axes. So rank 0 alone finds them, and a
   sum with zeros from the others broadcasts their bits. */
static gsyrk_status share_rotation(gs_als_trainer *t) {
  gs_error *error = t->device.queue.error;
  int64_t dim = t->setup.settings.dim, bytes = dim * dim * (int64_t)sizeof(float);
  memset(t->host, 0, 2 * bytes);
  gsyrk_status status = GSYRK_OK;
  if (!t->has_item_gram) status = gs_als_find_gram(t, status, &t->copies[GS_LATEST], GS_ITEMS);
  if (status == GSYRK_OK && t->team.rank == 0 && !t->stopping) status = find_rotation(t, t->host);
  GS_TRY(gs_als_team_sum(&t->team, status, t->host, gs_round_up(bytes, sizeof(int64_t)), error));
  status = gs_als_device_wait(&t->device);
  if (status == GSYRK_OK)
    status = gs_als_upload(&t->device, t->rotation, t->host, gs_plain_bytes(bytes));
  return gs_als_agree(&t->team, status, error);
}

static gsyrk_status sum_penalty(gs_als_trainer *t, gs_als_side side, gs_exact_sum *sum) {
  GS_TRY(gs_als_on_pieces(t, side, gs_als_piece_loss,
                          &(gs_loss_request){&t->copies[GS_LATEST], .penalty = true}));
  return gs_als_sum_rows(t, side, t->penalty[side], sum);
}

/* An epoch leaves the penalties behind, so only one after a checkpoint computes them. */
static gsyrk_status recover_penalties(gs_als_trainer *t) {
  struct {
    gs_exact_sum of[GS_SIDES];
    int64_t stopping;
  } sums = {0};
  gsyrk_status status = sum_penalty(t, GS_USERS, &sums.of[GS_USERS]);
  if (status == GSYRK_OK) status = sum_penalty(t, GS_ITEMS, &sums.of[GS_ITEMS]);
  sums.stopping = t->stopping;
  GS_TRY(gs_als_team_sum(&t->team, status, &sums, sizeof sums, t->device.queue.error));
  for (int side = 0; side < GS_SIDES; side++) t->penalties[side] = gs_exact_value(&sums.of[side]);
  t->has_penalties = !sums.stopping;
  return GSYRK_OK;
}

gsyrk_status gs_als_choose_start(gs_als_trainer *t, gs_als_start *start) {
  *start = (gs_als_start){.balance = 1};
  if (t->setup.settings.solver == GS_SOLVER_EXACT || t->progress.epochs == 0) return GSYRK_OK;
  if (!t->has_penalties) GS_TRY(recover_penalties(t));
  float balance = (float)pow(t->penalties[GS_ITEMS] / t->penalties[GS_USERS], 0.25);
  *start = (gs_als_start){isnormal(balance) ? balance : 1, (float)t->progress.momentum,
                          should_rotate(t)};
  return start->rotates ? share_rotation(t) : GSYRK_OK;
}

/* Sets rows of `out` to those of `from`, rotated if the start is, and times `scale`. */
static gsyrk_status transform(const gs_als_trainer *t, gs_als_start start, float scale,
                              int64_t rows, const float *from, float *out) {
  const gs_als_queue *q = &t->device.queue;
  int64_t dim = t->setup.settings.dim, stride = gs_als_stride(dim);
  if (!start.rotates || rows == 0)
    return gs_als_scale(q, rows, dim, scale, from, stride, out, stride);
  return GS_ENQUEUE(q, dense_term,
                    &(gs_dense_term){rows, dim, dim, from, t->rotation, out, stride, dim, stride,
                                     .scale = scale});
}

/* Whether each rank rotates only its own items, which are then gathered. */
static bool divides_items(const gs_als_trainer *t, gs_als_start start) {
  return start.rotates && gs_als_divides(t, t->setup.settings.dim);
}

static gs_als_range items_to_write(const gs_als_trainer *t, gs_als_start start) {
  return divides_items(t, start) ? gs_als_own_rows(t, GS_ITEMS)
                                 : (gs_als_range){0, gs_als_rows(t, GS_ITEMS)};
}

static gsyrk_status complete_items(gs_als_trainer *t, gsyrk_status status, gs_als_start start,
                                   const gs_als_model *model) {
  return divides_items(t, start) ? gs_als_gather_side(t, status, model, GS_ITEMS) : status;
}

/* Writes some items of `to`: the latest ones, moved on by the momentum. */
static gsyrk_status move_on(const gs_als_trainer *t, float momentum, float scale, gs_als_range rows,
                            float *to) {
  int64_t dim = t->setup.settings.dim, stride = gs_als_stride(dim), at = rows.begin * stride;
  gs_combination c = {gs_als_row_count(rows),
                      dim,
                      t->copies[GS_LATEST].factors[GS_ITEMS] + at,
                      t->copies[GS_EARLIER].factors[GS_ITEMS] + at,
                      NULL,
                      stride,
                      stride,
                      stride,
                      scale * (1 + momentum),
                      -scale * momentum};
  c.out = to;
  return GS_ENQUEUE(&t->device.queue, combine, &c);
}

/* A rotation cannot be done in place, so the items go through scratch memory, some at a time. */
static gsyrk_status move_on_and_rotate(const gs_als_trainer *t, gs_als_start start,
                                       gs_als_range items) {
  const gs_als_queue *q = &t->device.queue;
  float *work = t->work.factors[GS_ITEMS], *ahead;
  int64_t stride = gs_als_stride(t->setup.settings.dim),
          row_bytes = stride * (int64_t)sizeof *ahead;
  int64_t step = gs_min(gs_als_row_count(items), GS_DEVICE_SCRATCH_BYTES / row_bytes);
  void *memory;
  GS_TRY(gs_als_allocate(q, &(gs_scratch_array){&ahead, step * row_bytes}, 1, &memory));
  gsyrk_status status = GSYRK_OK;
  for (int64_t first = items.begin; status == GSYRK_OK && first < items.end; first += step) {
    gs_als_range rows = {first, gs_min(first + step, items.end)};
    status = move_on(t, start.momentum, 1, rows, ahead);
    if (status == GSYRK_OK)
      status = transform(t, start, 1 / start.balance, gs_als_row_count(rows), ahead,
                         work + first * stride);
  }
  gs_als_release(q, memory);
  return status;
}

/* Writes rows of `to` as those of the latest model, in the start's scale and axes. */
static gsyrk_status convert(const gs_als_trainer *t, gs_als_start start, gs_als_side side,
                            gs_als_range rows, const gs_als_model *to) {
  int64_t at = rows.begin * gs_als_stride(t->setup.settings.dim);
  return transform(t, start, side == GS_USERS ? start.balance : 1 / start.balance,
                   gs_als_row_count(rows), t->copies[GS_LATEST].factors[side] + at,
                   to->factors[side] + at);
}

static gsyrk_status write_rows(const gs_als_trainer *t, gs_als_start start) {
  const gs_als_model *work = &t->work;
  gs_als_model biases = {.biases = {work->biases[GS_USERS], work->biases[GS_ITEMS]}};
  GS_TRY(gs_als_copy_model(t, &biases, &t->copies[GS_LATEST]));
  GS_TRY(convert(t, start, GS_USERS, gs_als_own_rows(t, GS_USERS), work));
  gs_als_range items = items_to_write(t, start);
  if (start.momentum == 0) return convert(t, start, GS_ITEMS, items, work);
  return start.rotates
             ? move_on_and_rotate(t, start, items)
             : move_on(t, start.momentum, 1 / start.balance, items, work->factors[GS_ITEMS]);
}

gsyrk_status gs_als_write_start(gs_als_trainer *t, gs_als_start start) {
  return complete_items(t, write_rows(t, start), start, &t->work);
}

gsyrk_status gs_als_keep_momentum(gs_als_trainer *t, gs_als_start start) {
  if (t->setup.settings.solver == GS_SOLVER_EXACT) return GSYRK_OK;
  double used = start.momentum, largest = largest_momentum(&t->setup.settings);
  t->progress.momentum = t->progress.epochs == 0 ? 0
                         : used == 0             ? FIRST_MOMENTUM
                                                 : used + MOMENTUM_GAIN * (largest - used);
  const gs_als_model *earlier = &t->copies[GS_EARLIER];
  gsyrk_status status = convert(t, start, GS_ITEMS, items_to_write(t, start), earlier);
  return complete_items(t, status, start, earlier);
}
