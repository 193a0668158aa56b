/* The public functions of ALS and top lists, and the checks of their descriptors. */
#include <float.h>
#include <inttypes.h>

#include "als/gram.h"
#include "als/step.h"
#include "als/top.h"
#include "core/context.h"
#include "core/require.h"

/* The sizes in the first release that has them. They stay as they are when a descriptor grows. */
#define FIRST_ALS_SIZE GS_SIZE_UP_TO(gsyrk_als, other_gram)
#define FIRST_RANKING_SIZE GS_SIZE_UP_TO(gsyrk_ranking, indices)

static gsyrk_status open_queue(const gsyrk_context *context, gs_als_queue *queue) {
  GS_TRY(gs_context_check(context));
  *queue = (gs_als_queue){context->backend, context->engine, context->stream, gs_last_error()};
  return gs_als_check_backend(context->backend, queue->error);
}

static gsyrk_status check_range(const char *name, int64_t value, int64_t least, int64_t most,
                                gs_error *error) {
  GS_REQUIRE(value >= least && value <= most,
             "%s is %" PRId64 "; it must be from %" PRId64 " to %" PRId64, name, value, least,
             most);
  return GSYRK_OK;
}

static gsyrk_status check_number(const char *name, double value, double least, gs_error *error) {
  GS_REQUIRE(value >= least && value <= FLT_MAX, "%s is %g; it must be finite in f32%s", name,
             value, least == 0 ? ", and not negative" : "");
  return GSYRK_OK;
}

static gsyrk_status read_row_layout(int64_t dim, int64_t *stride, gs_error *error) {
  GS_TRY(check_range("dim", dim, 1, GSYRK_MAX_ALS_DIM, error));
  if (!*stride) *stride = dim;
  return check_range("stride", *stride, dim, GS_LARGEST_ARRAY, error);
}

static gsyrk_status check_lists(const int64_t *offsets, int64_t rows, const int32_t *indices,
                                int64_t entries, gs_error *error) {
  GS_TRY(gs_check_count("entries", entries, error));
  GS_TRY(gs_check_array("offsets", offsets, GSYRK_I64, 1, rows ? rows + 1 : 0, error));
  return gs_check_array("indices", indices, GSYRK_I32, 1, entries, error);
}

static gsyrk_status read_loss(gsyrk_als *p, gs_error *error) {
  GS_REQUIRE((unsigned)p->loss <= GSYRK_LOSS_EXPLICIT, "loss is not a gsyrk_loss");
  if (gs_als_has_biases(p))
    p->alpha = 0;
  else
    p->bias_ridge = p->mean = 0;
  GS_TRY(check_number("alpha", p->alpha, 0, error));
  GS_TRY(check_number("ridge", p->ridge, 0, error));
  GS_TRY(check_number("bias_ridge", p->bias_ridge, 0, error));
  return check_number("mean", p->mean, -FLT_MAX, error);
}

static gsyrk_status read_als(const gs_als_queue *queue, const gsyrk_als *given, gsyrk_als *p) {
  gs_error *error = queue->error;
  GS_TRY(gs_copy_descriptor("als", given, FIRST_ALS_SIZE, p, sizeof *p, error));
  GS_TRY(read_loss(p, error));
  GS_TRY(read_row_layout(p->dim, &p->stride, error));
  if (!p->block) p->block = gs_als_default_block(queue->backend->als, p->dim);
  p->block = (int32_t)gs_min(p->block, p->dim);
  GS_TRY(check_range("block", p->block, 1, GSYRK_MAX_SOLVE_SIDE, error));
  GS_TRY(gs_check_count("rows", p->rows, error));
  GS_TRY(gs_check_count("length", p->length, error));
  GS_TRY(check_range("others", p->others, 0, INT32_MAX, error));
  GS_TRY(gs_check_array("factors", p->factors, GSYRK_F32, p->rows, p->stride, error));
  GS_TRY(gs_check_array("other_factors", p->other_factors, GSYRK_F32, p->others, p->stride, error));
  GS_TRY(check_lists(p->offsets, p->rows, p->indices, p->entries, error));
  if (p->loss != GSYRK_LOSS_IALS)
    GS_TRY(gs_check_array("ratings", p->ratings, GSYRK_F32, 1, p->entries, error));
  if (!gs_als_has_biases(p)) return GSYRK_OK;
  GS_TRY(gs_check_array("biases", p->biases, GSYRK_F32, 1, p->rows, error));
  return gs_check_array("other_biases", p->other_biases, GSYRK_F32, 1, p->others, error);
}

static gsyrk_status read_ranking(const gsyrk_ranking *given, gsyrk_ranking *r, gs_error *error) {
  GS_TRY(gs_copy_descriptor("ranking", given, FIRST_RANKING_SIZE, r, sizeof *r, error));
  GS_TRY(check_range("top", r->top, 1, GSYRK_MAX_TOP, error));
  GS_TRY(read_row_layout(r->dim, &r->stride, error));
  GS_TRY(check_number("mean", r->mean, -FLT_MAX, error));
  GS_TRY(gs_check_count("users", r->users, error));
  GS_TRY(check_range("items", r->items, 0, INT32_MAX, error));
  GS_TRY(gs_check_array("user_factors", r->user_factors, GSYRK_F32, r->users, r->stride, error));
  GS_TRY(gs_check_array("item_factors", r->item_factors, GSYRK_F32, r->items, r->stride, error));
  GS_TRY(gs_check_optional("user_biases", r->user_biases, GSYRK_F32, 1, r->users, error));
  GS_TRY(gs_check_optional("item_biases", r->item_biases, GSYRK_F32, 1, r->items, error));
  GS_REQUIRE(r->offsets || (!r->indices && !r->entries), "indices and entries need offsets");
  return r->offsets ? check_lists(r->offsets, r->users, r->indices, r->entries, error) : GSYRK_OK;
}

gsyrk_status gsyrk_als_gram(gsyrk_context *context, const float *factors, int64_t rows, int64_t dim,
                            int64_t stride, float *gram) {
  gs_als_queue queue;
  GS_TRY(open_queue(context, &queue));
  GS_TRY(read_row_layout(dim, &stride, queue.error));
  GS_TRY(check_range("rows", rows, 0, INT32_MAX, queue.error));
  GS_TRY(gs_check_array("factors", factors, GSYRK_F32, rows, stride, queue.error));
  GS_TRY(gs_check_array("gram", gram, GSYRK_F32, dim, dim, queue.error));
  GS_TRY(gs_als_gram(&queue, factors, rows, dim, stride, gram));
  return gs_context_finish(context);
}

gsyrk_status gsyrk_als_step(gsyrk_context *context, const gsyrk_als *als) {
  gs_als_queue queue;
  gsyrk_als p;
  GS_TRY(open_queue(context, &queue));
  GS_TRY(read_als(&queue, als, &p));
  if (!gs_als_has_biases(&p))
    GS_TRY(gs_check_array("other_gram", p.other_gram, GSYRK_F32, p.dim, p.dim, queue.error));
  if (p.rows == 0) return GSYRK_OK;
  GS_TRY(gs_als_step(&queue, &p, (gs_row_losses){0}));
  return gs_context_finish(context);
}

gsyrk_status gsyrk_als_loss(gsyrk_context *context, const gsyrk_als *als, double *fit,
                            double *penalty) {
  gs_als_queue queue;
  gsyrk_als p;
  GS_TRY(open_queue(context, &queue));
  GS_TRY(read_als(&queue, als, &p));
  GS_TRY(gs_check_optional("fit", fit, GSYRK_F64, 1, p.rows, queue.error));
  GS_TRY(gs_check_optional("penalty", penalty, GSYRK_F64, 1, p.rows, queue.error));
  if (p.rows == 0) return GSYRK_OK;
  GS_TRY(gs_als_loss(&queue, &p, (gs_row_losses){fit, penalty}));
  return gs_context_finish(context);
}

gsyrk_status gsyrk_top(gsyrk_context *context, const gsyrk_ranking *ranking, int64_t *items,
                       float *scores) {
  gs_als_queue queue;
  gsyrk_ranking r;
  GS_TRY(open_queue(context, &queue));
  GS_TRY(read_ranking(ranking, &r, queue.error));
  GS_TRY(gs_check_array("the items output", items, GSYRK_I64, r.users, r.top, queue.error));
  GS_TRY(gs_check_array("scores", scores, GSYRK_F32, r.users, r.top, queue.error));
  if (r.users == 0) return GSYRK_OK;
  GS_TRY(gs_als_top(&queue, &r, items, scores));
  return gs_context_finish(context);
}
