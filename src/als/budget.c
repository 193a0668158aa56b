#include "als/budget.h"

#include <inttypes.h>
#include <stdlib.h>

#include "als/common_work.h"
#include "als/gram.h"
#include "als/top.h"
#include "core/pages.h"

enum {
  MOST_ARRAYS = 4 * (GS_COPIES + 1) + 9,
  /* With several ranks, the all-gather of each piece but the last overlaps computing. */
  OVERLAPPED_PIECES = 4,
  LEAST_OVERLAPPED_RATINGS = 1 << 21, /* in a piece, to keep a GPU busy */
  /* Each piece's solve finds the base's eigenvectors anew. That takes about as long as gathering so
     many rows among nodes, whatever their dim. */
  ROWS_PER_PIECE_OVERHEAD = 100000
};

/* The scratch memory of a piece on the CPU. */
static const int64_t CPU_PIECE_BYTES = INT64_C(256) << 20;
/* A piece takes up to about a second, on a GPU or for each of the CPU's threads, since a stop is
   noticed only between pieces. */
static const double GPU_PIECE_COST = 1e13, THREAD_PIECE_COST = 2e10;

static int list_model(const gs_als_settings *s, const int64_t rows[GS_SIDES], gs_als_copy copy,
                      gs_als_model *model, gs_scratch_array *arrays) {
  int count = 0;
  for (int side = 0; side < GS_SIDES; side++) {
    int64_t bytes = rows[side] * (int64_t)sizeof(float);
    if (gs_als_is_state(s, (gs_als_array){copy, side, false}))
      arrays[count++] = (gs_scratch_array){&model->factors[side], bytes * gs_als_stride(s->dim)};
    if (gs_als_is_state(s, (gs_als_array){copy, side, true}))
      arrays[count++] = (gs_scratch_array){&model->biases[side], bytes};
  }
  return count;
}

static int64_t gram_bytes(const gs_als_settings *s) {
  return s->dim * s->dim * (int64_t)sizeof(float);
}

static int64_t judged_items(const gs_als_settings *s, int64_t users) {
  return s->holdout > 0 && s->loss != GSYRK_LOSS_EXPLICIT ? users * GS_JUDGED_ITEMS : 0;
}

/* `own` is how many of the rows are this rank's. */
static int list_arrays(gs_als_trainer *t, const gs_als_settings *s, const int64_t rows[GS_SIDES],
                       const int64_t own[GS_SIDES], gs_scratch_array arrays[MOST_ARRAYS]) {
  int64_t real = sizeof(double), judged = judged_items(s, own[GS_USERS]);
  int count = list_model(s, rows, GS_LATEST, &t->work, arrays);
  for (int copy = 0; copy < GS_COPIES; copy++)
    count += list_model(s, rows, copy, &t->copies[copy], arrays + count);
  for (int side = 0; side < GS_SIDES; side++) {
    arrays[count++] = (gs_scratch_array){&t->gram[side], gram_bytes(s)};
    arrays[count++] = (gs_scratch_array){&t->penalty[side], own[side] * real};
  }
  arrays[count++] = (gs_scratch_array){&t->rotation, gram_bytes(s)};
  arrays[count++] = (gs_scratch_array){&t->fit, gs_max(own[GS_USERS], own[GS_ITEMS]) * real};
  arrays[count++] = (gs_scratch_array){&t->top_items, judged * (int64_t)sizeof *t->top_items};
  arrays[count++] = (gs_scratch_array){&t->top_scores, judged * (int64_t)sizeof *t->top_scores};
  return count;
}

/* A solve takes twice the scratch memory of another call, and with a base a copy of its source. */
int64_t gs_als_least_bytes(const gs_als_settings *settings, const int64_t rows[GS_SIDES]) {
  gs_als_trainer unused;
  gs_scratch_array arrays[MOST_ARRAYS];
  int count = list_arrays(&unused, settings, rows, rows, arrays);
  int64_t most = gs_max(rows[GS_USERS], rows[GS_ITEMS]);
  int64_t copy = most * gs_round_up(settings->dim, 16) * (int64_t)sizeof(float);
  return gs_als_bytes_of(arrays, count) + 2 * GS_DEVICE_SCRATCH_BYTES +
         gs_min(copy, GS_SOLVE_COPY_BYTES) + gs_als_gram_bytes(most, settings->dim);
}

static gsyrk_status find_spare(gs_als_trainer *t, int64_t memory, int64_t *spare) {
  const gs_als_settings *s = &t->setup.settings;
  gs_error *error = t->device.queue.error;
  int64_t needed = gs_als_least_bytes(s, t->setup.facts.rows), available;
  t->setup.device_bytes = needed;
  *spare = CPU_PIECE_BYTES;
  if (!t->device.gpu) return GSYRK_OK;
  if (judged_items(s, 1))
    needed += gs_als_top_bytes(t->device.queue.backend->als, gs_als_rows(t, GS_ITEMS), s->dim);
  GS_TRY(t->device.gpu->free_memory(&available, error));
  if (memory) available = gs_min(available, memory);
  t->setup.device_bytes = needed;
  *spare = available - needed;
  if (*spare > 0) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_NO_MEMORY,
                 "the factors of %" PRId64 " users and %" PRId64
                 " items must fit each GPU. With dim "
                 "%" PRId64 " they need %" PRId64 " MiB, with their copies and scratch memory, and "
                 "it has %" PRId64 " MiB; use a smaller dim, or the CPU",
                 gs_als_rows(t, GS_USERS), gs_als_rows(t, GS_ITEMS), s->dim, (needed >> 20) + 1,
                 available >> 20);
}

gsyrk_status gs_als_allocate_arrays(gs_als_trainer *t, int64_t memory, int64_t *spare) {
  const gs_als_settings *s = &t->setup.settings;
  GS_TRY(find_spare(t, memory, spare));
  int64_t own[GS_SIDES];
  for (int side = 0; side < GS_SIDES; side++)
    own[side] = gs_als_row_count(gs_als_own_rows(t, side));
  gs_scratch_array arrays[MOST_ARRAYS];
  int count = list_arrays(t, s, t->setup.facts.rows, own, arrays);
  /* gs_als_least_bytes counts these as the scratch memory of a Gram matrix, which they replace. */
  arrays[count++] = (gs_scratch_array){&t->chunk_grams, gs_als_chunk_grams_bytes(t)};
  GS_TRY(gs_als_device_allocate(&t->device, arrays, count, &t->memory));
  int64_t words = gs_max(gs_max(own[GS_USERS], own[GS_ITEMS]), judged_items(s, own[GS_USERS]));
  t->host = gs_allocate_pages(gs_max(words * (int64_t)sizeof(int64_t), 2 * gram_bytes(s)));
  t->chunk_ranges = calloc(t->team.ranks, sizeof *t->chunk_ranges);
  return t->host && t->chunk_ranges
             ? GSYRK_OK
             : GS_FAIL(t->device.queue.error, GSYRK_NO_MEMORY, "no memory for the rows' losses");
}

/* Recall needs the held-out ratings on the host alone. */
static int count_sets(const gs_als_trainer *t) {
  const gs_als_settings *s = &t->setup.settings;
  return s->holdout > 0 && s->loss == GSYRK_LOSS_EXPLICIT ? GS_RATING_SETS : GS_SIDES;
}

static const gs_als_ratings *ratings_of(const gs_als_trainer *t, int set) {
  return set == GS_HELD_OUT ? &t->share.held_out : &t->share.training[set];
}

/* With k pieces, a rank has k overheads and waits for a k-th of the all-gather, which is least at
   the square root of their ratio. On the CPU a gather begins only at the wait. */
static int64_t overlapped_pieces(const gs_als_trainer *t, int set) {
  if (t->team.ranks == 1 || !t->device.gpu || set == GS_HELD_OUT) return 1;
  int64_t best = lround(sqrt((double)gs_als_rows(t, set) / ROWS_PER_PIECE_OVERHEAD));
  int64_t busy = t->setup.facts.ratings / t->team.ranks / LEAST_OVERLAPPED_RATINGS;
  return gs_min(gs_min(best, busy), OVERLAPPED_PIECES);
}

/* Cuts each set into at least `count` pieces. */
static gsyrk_status cut(gs_als_trainer *t, int64_t count) {
  for (int set = 0; set < count_sets(t); set++)
    GS_TRY(gs_als_cut(&t->setup.settings, ratings_of(t, set),
                      gs_max(count, overlapped_pieces(t, set)), &t->pieces[set],
                      t->device.queue.error));
  return GSYRK_OK;
}

/* The bytes that the pieces need as they are cut. A GPU's pool of scratch memory may keep a step's
   for each side, and a solve takes twice the size of its indices. */
static int64_t bytes_needed(const gs_als_trainer *t, bool streamed) {
  int64_t ratings = 0, scratch = 0;
  for (int set = 0; set < count_sets(t); set++) {
    const gs_als_pieces *pieces = &t->pieces[set];
    ratings += gs_als_pieces_bytes(pieces, streamed);
    for (const gs_als_piece *piece = pieces->list; piece < pieces->list + pieces->count; piece++) {
      gsyrk_als als = gs_als_describe(t, &t->work, set == GS_ITEMS, piece);
      int64_t of_solve = t->device.gpu ? 2 * piece->entries * (int64_t)sizeof(int32_t) : 0;
      scratch = gs_max(scratch, gs_als_step_bytes(&als) + of_solve);
    }
  }
  return t->device.gpu ? ratings + 2 * scratch : scratch;
}

/* How many pieces keep each of them short. */
static int64_t wanted_pieces(const gs_als_trainer *t) {
  double most = t->device.gpu ? GPU_PIECE_COST : THREAD_PIECE_COST * t->device.threads;
  int64_t count = 1;
  for (int side = 0; side < GS_SIDES; side++) {
    const gs_als_ratings *r = &t->share.training[side];
    double cost =
        gs_als_cost(&t->setup.settings, gs_als_row_count(r->rows), gs_als_rating_count(r));
    count = gs_max(count, (int64_t)ceil(cost / most));
  }
  return count;
}

/* Resident ratings are preferred as long as they leave a quarter of the room for the steps. Pieces
   grow no smaller once there are several for each row. */
static gsyrk_status choose_pieces(gs_als_trainer *t, int64_t spare, int64_t *count) {
  int64_t resident = 0, rows = 1;
  *count = wanted_pieces(t);
  GS_TRY(cut(t, *count));
  for (int set = 0; set < count_sets(t); set++) {
    resident += gs_als_pieces_bytes(&t->pieces[set], false);
    rows = gs_max(rows, gs_als_row_count(ratings_of(t, set)->rows));
  }
  t->setup.streams = t->device.gpu && resident > spare - spare / 4;
  int64_t most = t->device.gpu ? 4 * rows : *count + bytes_needed(t, false) * *count / spare;
  while (*count < most && bytes_needed(t, t->setup.streams) > spare) {
    *count += 1 + *count / 2;
    GS_TRY(cut(t, *count));
    if (t->device.gpu && !t->setup.streams && *count >= most) {
      t->setup.streams = true;
      GS_TRY(cut(t, *count = wanted_pieces(t)));
    }
  }
  if (!t->device.gpu || bytes_needed(t, t->setup.streams) <= spare) return GSYRK_OK;
  return GS_FAIL(t->device.queue.error, GSYRK_NO_MEMORY,
                 "the factors leave %" PRId64 " KiB of the GPU's memory, and the longest rows of "
                 "ratings need %" PRId64 " KiB; use a smaller dim, or the CPU",
                 spare >> 10, (bytes_needed(t, true) >> 10) + 1);
}

/* Replaces the count by the largest of any rank. */
static gsyrk_status agree_on_count(gs_als_trainer *t, gsyrk_status status, int64_t *count) {
  gs_error *error = t->device.queue.error;
  int ranks = t->team.ranks;
  int64_t *counts = calloc(ranks, sizeof *counts);
  if (!counts) status = GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for the ranks' counts");
  status = gs_als_agree(&t->team, status, error);
  if (status == GSYRK_OK) {
    counts[t->team.rank] = *count;
    status = gs_als_team_sum(&t->team, status, counts, ranks * (int64_t)sizeof *counts, error);
    for (int rank = 0; rank < ranks; rank++) *count = gs_max(*count, counts[rank]);
  }
  free(counts);
  return status;
}

static gsyrk_status place(gs_als_trainer *t, int64_t count) {
  GS_TRY(cut(t, count));
  t->setup.device_bytes += bytes_needed(t, t->setup.streams);
  for (int set = 0; set < count_sets(t); set++)
    GS_TRY(gs_als_place(&t->device, &t->pieces[set], t->setup.streams));
  for (int side = 0; side < GS_SIDES; side++) {
    const gs_als_pieces *pieces = &t->pieces[side];
    gs_als_range *ranges = t->ranges[side] = calloc(pieces->count * t->team.ranks, sizeof *ranges);
    if (!ranges)
      return GS_FAIL(t->device.queue.error, GSYRK_NO_MEMORY, "no memory for the ranks' pieces");
    for (int64_t number = 0; number < pieces->count; number++)
      ranges[number * t->team.ranks + t->team.rank] = pieces->list[number].rows;
  }
  return GSYRK_OK;
}

gsyrk_status gs_als_place_ratings(gs_als_trainer *t, int64_t spare) {
  gs_error *error = t->device.queue.error;
  int64_t count;
  GS_TRY(agree_on_count(t, choose_pieces(t, spare, &count), &count));
  GS_TRY(gs_als_agree(&t->team, place(t, count), error));
  for (int side = 0; side < GS_SIDES; side++) {
    int64_t bytes = t->pieces[side].count * t->team.ranks * (int64_t)sizeof(gs_als_range);
    GS_TRY(gs_als_team_sum(&t->team, GSYRK_OK, t->ranges[side], bytes, error));
  }
  return GSYRK_OK;
}
