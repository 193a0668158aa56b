/* The scores come from gemm, in chunks of users by items, and each chunk is merged into the lists
 * before the next is computed. */
#include "als/top.h"

#include "core/descriptor.h"

enum { ITEM_MULTIPLE = 16, SCRATCH_ARRAYS = 5 };
/* In a chunk of few items, more users' factors would take more room than their scores. */
enum { MOST_USERS = 16384 };

/* One side's rows of a chunk, as gemm reads them. */
typedef struct operand {
  int64_t most; /* rows */
  const void *rows;
  int64_t stride;
  uint16_t *normalized; /* these two are null unless the back end normalises */
  float *norms;
} operand;

typedef struct chunk {
  operand users, items;
  int64_t depth; /* of the product */
  gsyrk_type type;
  void *products; /* [users.most, items.most] */
} chunk;

/* Chunks of items are equal, so that the last is not a sliver. */
static chunk largest_chunk(const gs_als_ops *ops, int64_t items, int64_t dim) {
  int64_t page_rows = GSYRK_MAX_PAGE_BYTES / (int64_t)sizeof(float) / dim - ITEM_MULTIPLE;
  items = gs_max(items, 1);
  int64_t count = gs_ceil_div(items, gs_min(ops->chunk_items, page_rows));
  int64_t across = gs_round_up(gs_ceil_div(items, count), ITEM_MULTIPLE);
  int64_t users = gs_max(gs_min(ops->chunk_scores / across, MOST_USERS), 1);
  if (users > 128) users -= users % 128; /* whole tiles of gemm */
  return (chunk){{.most = users},
                 {.most = across},
                 .depth = ops->normalize ? gs_round_up(dim, 8) : dim,
                 .type = ops->normalize ? GSYRK_F16 : GSYRK_F32};
}

static void list_scratch(chunk *c, gs_scratch_array arrays[SCRATCH_ARRAYS]) {
  int64_t size = gs_type_size(c->type), row = c->type == GSYRK_F16 ? c->depth * size : 0;
  int64_t norm = row ? (int64_t)sizeof(float) : 0;
  gs_scratch_array all[SCRATCH_ARRAYS] = {{&c->products, c->users.most * c->items.most * size},
                                          {&c->users.normalized, c->users.most * row},
                                          {&c->items.normalized, c->items.most * row},
                                          {&c->users.norms, c->users.most * norm},
                                          {&c->items.norms, c->items.most * norm}};
  for (int at = 0; at < SCRATCH_ARRAYS; at++) arrays[at] = all[at];
}

int64_t gs_als_top_bytes(const gs_als_ops *ops, int64_t items, int64_t dim) {
  chunk c = largest_chunk(ops, items, dim);
  gs_scratch_array arrays[SCRATCH_ARRAYS];
  list_scratch(&c, arrays);
  return gs_als_bytes_of(arrays, SCRATCH_ARRAYS);
}

int64_t gs_als_top_users(const gs_als_ops *ops, int64_t items, int64_t dim) {
  return largest_chunk(ops, items, dim).users.most;
}

/* Makes `count` rows of factors the operand. */
static gsyrk_status take_rows(const gs_als_queue *queue, const gsyrk_ranking *r, const chunk *c,
                              const float *factors, int64_t count, operand *to) {
  to->rows = to->normalized ? (const void *)to->normalized : factors;
  to->stride = to->normalized ? c->depth : r->stride;
  if (!to->normalized) return GSYRK_OK;
  return GS_ENQUEUE(queue, normalize,
                    &(gs_normalization){factors, count, r->dim, r->stride, to->normalized,
                                        to->norms, to->most, c->depth});
}

/* Normalised rows are filled up with zeros, which keeps the product aligned. */
static gsyrk_status multiply(const gs_als_queue *q, const chunk *c, const gs_top_selection *s) {
  gsyrk_product given = {.size = sizeof given,
                         .type = c->type,
                         .out_type = c->type,
                         .trans_b = 1,
                         .m = s->users,
                         .n = c->items.normalized ? gs_round_up(s->items, ITEM_MULTIPLE) : s->items,
                         .k = c->depth,
                         .batches = 1,
                         .a = c->users.rows,
                         .lda = c->users.stride,
                         .b = c->items.rows,
                         .ldb = c->items.stride,
                         .ld_out = s->stride};
  gsyrk_product product;
  GS_TRY(gs_product_read(&given, s->products, &product, q->error));
  return q->backend->gemm(q->engine, q->stream, &product, s->products, q->error);
}

/* Merges the items in `s` into every user's list. */
static gsyrk_status rank_items(const gs_als_queue *queue, gs_top_selection s, chunk *c) {
  const gsyrk_ranking *r = &s.ranking;
  GS_TRY(take_rows(queue, r, c, gs_element_at(r->item_factors, s.first_item * r->stride, GSYRK_F32),
                   s.items, &c->items));
  for (; s.first_user < r->users; s.first_user += s.users) {
    s.users = gs_min(c->users.most, r->users - s.first_user);
    GS_TRY(take_rows(queue, r, c, r->user_factors + s.first_user * r->stride, s.users, &c->users));
    if (s.items) GS_TRY(multiply(queue, c, &s));
    GS_TRY(GS_ENQUEUE(queue, select, &s));
  }
  return GSYRK_OK;
}

gsyrk_status gs_als_top(const gs_als_queue *queue, const gsyrk_ranking *r, int64_t *items,
                        float *scores) {
  chunk c = largest_chunk(queue->backend->als, r->items, r->dim);
  c.users.most = gs_min(c.users.most, r->users);
  gs_scratch_array arrays[SCRATCH_ARRAYS];
  list_scratch(&c, arrays);
  void *memory;
  GS_TRY(gs_als_allocate(queue, arrays, SCRATCH_ARRAYS, &memory));
  gs_top_selection s = {*r, .products = c.products, .stride = c.items.most,
                        .user_norms = c.users.norms, .item_norms = c.items.norms};
  s.top_items = items;
  s.top_scores = scores;
  gsyrk_status status;
  do {
    s.items = gs_min(c.items.most, r->items - s.first_item);
    status = rank_items(queue, s, &c);
    s.first_item += s.items;
  } while (status == GSYRK_OK && s.first_item < r->items);
  gs_als_release(queue, memory);
  return status;
}
