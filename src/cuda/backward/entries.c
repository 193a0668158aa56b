#include "cuda/backward/entries.h"

enum { MOST_TASKS = 1 << 30 };

/* A deterministic pass keeps the gradients of so many bytes, and of at most so many tasks, until it
   adds them in order. They stay in L2. */
enum { ROUND_BYTES = 16 << 20, ROUND_TASKS = 4096 };
enum { TASK_ROW_BYTES = (GS_WARP_TILE + 1) * sizeof(int64_t) }; /* of entry_rows and task_rows */

gs_table gs_table_of(const void *values, gsyrk_type type, int64_t columns, int64_t stride) {
  bool aligned = (uintptr_t)values % (uintptr_t)(GS_QUAD * gs_type_size(type)) == 0 &&
                 columns % GS_QUAD == 0 && stride % GS_QUAD == 0;
  return (gs_table){(void *)values, type, 0, (int32_t)columns, aligned, 0, stride, 1};
}

static gsyrk_status launch(const gs_queue *queue, gs_backward_args *args) {
  const gsyrk_problem *p = &args->call.p;
  int64_t tiles = gs_max(gs_tiles_of(&args->source) + gs_tiles_of(&args->response), 1);
  int warps = (int)gs_ceil_div(tiles, gs_ceil_div(tiles, GS_BACKWARD_WARPS));
  /* Only the GPU knows how many tasks ragged lists have, so their thread blocks loop. */
  int64_t most = p->offsets ? queue->engine->multiprocessors * INT64_C(512) / warps : MOST_TASKS;
  const void *kernel = gs_backward_kernel(gs_real_type(p), p->form);
  int bytes = warps * GS_STAGED_VALUES * (int)gs_type_size(gs_real_type(p));
  return gs_enqueue(queue, (gs_launch){kernel, gs_min(args->tasks, most), warps, bytes}, args);
}

/* A gradient that the kernel adds to, and the scratch rows that stand in for it during a round. */
typedef struct deferred {
  gs_table *table;
  int64_t **rows, rows_per_task;
  gs_table target;
} deferred;

static int64_t bytes_per_task(const deferred *d) {
  if (!d->target.values) return 0;
  return d->rows_per_task * gs_round_up(d->target.columns, GS_QUAD) * gs_type_size(d->target.type);
}

static gsyrk_status enqueue_rounds(const gs_queue *queue, gs_backward_args *args,
                                   const deferred sums[3], int64_t round, char *scratch,
                                   int64_t value_bytes) {
  int64_t all = gs_backward_tasks(&args->call.p), row_bytes = round * TASK_ROW_BYTES;
  args->entry_rows = (int64_t *)(scratch + value_bytes);
  args->task_rows = args->entry_rows + round * GS_WARP_TILE;
  char *next = scratch;
  for (const deferred *d = sums; d < sums + 3; next += round * bytes_per_task(d++)) {
    int64_t columns = gs_round_up(d->target.columns, GS_QUAD);
    if (d->target.values) *d->table = gs_table_of(next, d->target.type, columns, columns);
  }
  gs_launch adding = {gs_ordered_add_kernel(gs_real_type(&args->call.p)),
                      queue->engine->multiprocessors * INT64_C(4), GS_BACKWARD_WARPS, 0};
  for (args->first_task = 0; args->first_task < all; args->first_task += round) {
    args->tasks = gs_min(round, all - args->first_task);
    GS_TRY(gs_enqueue_fill(queue, scratch, 0, (size_t)value_bytes));
    GS_TRY(gs_enqueue_fill(queue, args->entry_rows, 0xff, (size_t)row_bytes));
    GS_TRY(launch(queue, args));
    for (const deferred *d = sums; d < sums + 3; d++) {
      gs_ordered_add add = {*d->table, d->target, *d->rows, args->tasks * d->rows_per_task};
      if (d->target.values) GS_TRY(gs_enqueue(queue, adding, &add));
    }
  }
  return GSYRK_OK;
}

gsyrk_status gs_enqueue_entries(const gs_queue *queue, gs_backward_args args, bool deterministic) {
  int64_t all = gs_backward_tasks(&args.call.p), task_bytes = 0;
  const deferred sums[3] = {
      {&args.wanted.source, &args.entry_rows, GS_WARP_TILE, args.wanted.source},
      {&args.wanted.response, &args.entry_rows, GS_WARP_TILE, args.wanted.response},
      {&args.wanted.centers, &args.task_rows, 1, args.wanted.centers}};
  for (int at = 0; at < 3; at++) task_bytes += bytes_per_task(&sums[at]);

  if (!deterministic || task_bytes == 0 || all == 0) {
    for (args.first_task = 0; args.first_task < all; args.first_task += MOST_TASKS) {
      args.tasks = gs_min(MOST_TASKS, all - args.first_task);
      GS_TRY(launch(queue, &args));
    }
    return GSYRK_OK;
  }
  int64_t round = gs_min(gs_max(ROUND_BYTES / task_bytes, 1), gs_min(all, ROUND_TASKS));
  void *scratch;
  GS_TRY(gs_scratch_allocate(queue, round * (task_bytes + TASK_ROW_BYTES), &scratch));
  gsyrk_status status = enqueue_rounds(queue, &args, sums, round, scratch, round * task_bytes);
  gs_scratch_free(queue, scratch);
  return status;
}
