/* The scores come from gemm, in chunks of users by items, and each chunk is merged into the lists
 * before the next is computed. */
#include "als/top.h"

#include "core/descriptor.h"

/* Fewer items would make for more users, whose factors then take more room than their scores. */
enum { ITEM_MULTIPLE = 16, MOST_USERS = 16384 };

typedef struct chunk {
  int64_t users, items;
  float *products; /* [users, items] */
  float *factors;  /* [users, stride]: a copy of the users' with a fixed shape, or null */
} chunk;

/* Chunks of items are equal, so that the last is not a sliver. */
static chunk largest_chunk(const gs_als_ops *ops, int64_t items, int64_t dim) {
  int64_t page_rows = GSYRK_MAX_PAGE_BYTES / (int64_t)sizeof(float) / dim - ITEM_MULTIPLE;
  items = gs_max(items, 1);
  int64_t count = gs_ceil_div(items, gs_min(ops->chunk_items, page_rows));
  chunk c = {.items = gs_round_up(gs_ceil_div(items, count), ITEM_MULTIPLE)};
  c.users = gs_max(gs_min(ops->chunk_scores / c.items, MOST_USERS), 1);
  if (c.users > 128) c.users -= c.users % 128; /* whole tiles of gemm */
  return c;
}

int64_t gs_als_top_bytes(const gs_als_ops *ops, int64_t items, int64_t dim) {
  chunk c = largest_chunk(ops, items, dim);
  return c.users * (c.items + gs_round_up(dim, 4)) * (int64_t)sizeof(float);
}

static gsyrk_status multiply(const gs_als_queue *q, const gs_top_selection *s, const float *users,
                             int64_t count) {
  const gsyrk_ranking *r = &s->ranking;
  gsyrk_product given = {.size = sizeof given,
                         .trans_b = 1,
                         .m = count,
                         .n = s->items,
                         .k = r->dim,
                         .batches = 1,
                         .a = users,
                         .lda = r->stride,
                         .b = r->item_factors + s->first_item * r->stride,
                         .ldb = r->stride,
                         .ld_out = s->stride};
  gsyrk_product product;
  GS_TRY(gs_product_read(&given, s->products, &product, q->error));
  return q->backend->gemm(q->engine, q->stream, &product, s->products, q->error);
}

/* Fills the lists of the users in `s`. */
static gsyrk_status rank_items(const gs_als_queue *queue, gs_top_selection s, const chunk *c) {
  const gsyrk_ranking *r = &s.ranking;
  const float *users = r->user_factors + s.first_user * r->stride;
  if (c->factors) {
    GS_TRY(gs_als_scale(queue, s.users, r->dim, 1, users, r->stride, c->factors, r->stride));
    GS_TRY(gs_als_scale(queue, c->users - s.users, r->dim, 0, NULL, 0,
                        c->factors + s.users * r->stride, r->stride));
    users = c->factors;
  }
  do {
    s.items = gs_min(c->items, r->items - s.first_item);
    if (s.items) GS_TRY(multiply(queue, &s, users, c->factors ? c->users : s.users));
    GS_TRY(GS_ENQUEUE(queue, select, &s));
    s.first_item += s.items;
  } while (s.first_item < r->items);
  return GSYRK_OK;
}

gsyrk_status gs_als_top(const gs_als_queue *queue, const gsyrk_ranking *r, bool fixed_shape,
                        int64_t *items, float *scores) {
  chunk c = largest_chunk(queue->backend->als, r->items, r->dim);
  if (!fixed_shape) c.users = gs_min(c.users, r->users);
  int64_t column_bytes = c.users * (int64_t)sizeof(float);
  gs_scratch_array arrays[] = {{&c.products, column_bytes * c.items},
                               {&c.factors, fixed_shape ? column_bytes * r->stride : 0}};
  void *memory;
  GS_TRY(gs_als_allocate(queue, arrays, 2, &memory));
  gs_top_selection s = {*r, .products = c.products, .stride = c.items};
  s.top_items = items;
  s.top_scores = scores;
  gsyrk_status status = GSYRK_OK;
  for (; status == GSYRK_OK && s.first_user < r->users; s.first_user += c.users) {
    s.users = gs_min(c.users, r->users - s.first_user);
    status = rank_items(queue, s, &c);
  }
  gs_als_release(queue, memory);
  return status;
}
