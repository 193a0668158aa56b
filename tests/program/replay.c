/* gsyrk-replay RATINGS cpu|cuda DIM EPOCHS RANK/RANKS...
 *
 * Times single ranks of a training job of any size, each alone on the device. A first run on one
 * rank records the result of every collective. Each named rank then trains on its own share, and
 * takes the results from that record while its clock stands still. It must end with the recorded
 * bits. bench/job/training.py projects from the times, and test_als.py checks many ranks with it.
 *
 * For each rank it prints a line of JSON: its epochs, each a list of intervals between all-gathers.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "als/device.h"
#include "io/h5.h"
#include "run/ranks/clock.h"
#include "run/ranks/world.h"
#include "run/train/inputs.h"

/* The first sums of gs_als_open are about the whole job: the block, and the facts. Its later ones
   list each rank's pieces, and a lone rank needs only its own. */
enum { SUMS_OF_THE_JOB = 2, MOST_ARRAYS = 2 };

/* The result of a sum, on the host, or a gathered array, on the device. */
typedef struct record {
  struct record *next;
  int64_t bytes;
  char *values;
  void *on_device; /* the allocation of an array */
} record;

/* An array whose gather has begun, and the bytes of it that this rank has. */
typedef struct gathered {
  char *array;
  int64_t begin, end, pieces;
} gathered;

typedef struct player {
  int rank, ranks;
  bool records, is_open;
  record **next;
  int sums;
  gathered arrays[MOST_ARRAYS];
  json_t *intervals; /* of the epoch */
  double began;
} player;

static gs_error error;
static gs_als_device device; /* holds the record */
static record *first_record;

static void require(bool holds, const char *otherwise) {
  if (holds) return;
  fprintf(stderr, "gsyrk-replay: %s\n", otherwise);
  exit(1);
}

static void check(gsyrk_status status) { require(status == GSYRK_OK, error.text); }

static void *allocate(int64_t bytes) {
  void *memory = calloc(bytes + 1, 1);
  require(memory, "out of memory");
  return memory;
}

static record *next_record(player *p) {
  if (p->records) *p->next = allocate(sizeof(record));
  record *r = *p->next;
  require(r, "a rank has more collectives than were recorded");
  p->next = &r->next;
  return r;
}

static gsyrk_status sum(void *state, gsyrk_status status, int64_t *values, int64_t count,
                        gs_error *unused) {
  (void)unused;
  player *p = state;
  check(status);
  if (count == 0 || (!p->is_open && p->sums++ >= SUMS_OF_THE_JOB)) return GSYRK_OK;
  record *r = next_record(p);
  int64_t bytes = count * (int64_t)sizeof *values;
  if (p->records) *r = (record){.bytes = bytes, .values = memcpy(allocate(bytes), values, bytes)};
  require(r->bytes == bytes, "a rank's sum differs in size from the recorded one");
  memcpy(values, r->values, bytes);
  return GSYRK_OK;
}

static gsyrk_status gather(void *state, float *array, int64_t stride, const gs_als_range *ranges,
                           void *stream, gs_error *unused) {
  (void)stream;
  (void)unused;
  player *p = state;
  gathered *g = p->arrays;
  while (g->array && g->array != (char *)array) g++;
  int64_t row_bytes = stride * (int64_t)sizeof *array;
  if (!g->array) *g = (gathered){.begin = ranges[p->rank].begin * row_bytes};
  g->array = (char *)array;
  g->end = ranges[p->rank].end * row_bytes;
  g->pieces++;
  return GSYRK_OK;
}

static void copy(char *to, const char *from, int64_t begin, int64_t end, void *stream) {
  if (!device.gpu)
    memcpy(to + begin, from + begin, end - begin);
  else if (begin < end)
    check(device.gpu->copy(to + begin, from + begin, end - begin, stream, &error));
}

static void end_interval(player *p, double ended, int64_t pieces, int64_t sent, int64_t all) {
  json_array_append_new(p->intervals,
                        json_pack("{sf sI sI sI}", "compute", ended - p->began, "pieces",
                                  (json_int_t)pieces, "bytes_sent", (json_int_t)sent,
                                  "bytes_received", (json_int_t)(all - sent)));
  p->began = gs_now();
}

static gsyrk_status wait_for_gathers(void *state, void *stream, gs_error *unused) {
  (void)unused;
  player *p = state;
  if (device.gpu) check(device.gpu->stream_wait(stream, &error));
  double ended = gs_now();
  int64_t sent = 0, all = 0, pieces = p->arrays[0].pieces;
  for (gathered *g = p->arrays; g < p->arrays + MOST_ARRAYS && g->array; *g++ = (gathered){0}) {
    record *r = next_record(p);
    if (p->records) {
      check(gs_als_device_allocate(&device, &(gs_scratch_array){&r->values, g->end}, 1,
                                   &r->on_device));
      copy(r->values, g->array, 0, r->bytes = g->end, stream);
    }
    copy(g->array, r->values, 0, g->begin, stream);
    copy(g->array, r->values, g->end, r->bytes, stream);
    sent += g->end - g->begin;
    all += r->bytes;
  }
  if (device.gpu) check(device.gpu->stream_wait(stream, &error));
  if (p->is_open) end_interval(p, ended, pieces, sent, all);
  return GSYRK_OK;
}

/* A rank's share of a side, as the program divides the rows. Free its offsets. */
static gs_als_ratings share_of(const gs_rating_rows *all, const gs_als_settings *settings,
                               const player *p) {
  gs_als_range *ranges = allocate(p->ranks * (int64_t)sizeof *ranges);
  gs_als_partition(settings, all->offsets, all->count, p->ranks, ranges);
  gs_als_range rows = ranges[p->rank];
  free(ranges);
  int64_t first = all->offsets[rows.begin];
  int64_t *offsets = allocate((gs_als_row_count(rows) + 1) * (int64_t)sizeof *offsets);
  for (int64_t row = rows.begin; row <= rows.end; row++)
    offsets[row - rows.begin] = all->offsets[row] - first;
  return (gs_als_ratings){rows, offsets, all->columns + first, all->values + first};
}

/* Only a rank's own rows show its work, since the others come from the record. */
static void compare_rows(player *p, gs_als_trainer *trainer, gs_als_side side, gs_als_range rows) {
  int64_t row_bytes = gs_als_setup_of(trainer)->settings.dim * (int64_t)sizeof(float);
  int64_t bytes = gs_als_row_count(rows) * row_bytes;
  void *factors = allocate(bytes);
  check(gs_als_read(trainer, (gs_als_array){GS_LATEST, side, false}, rows, factors, &error));
  record *r = next_record(p);
  if (p->records) {
    r->values = factors;
    return;
  }
  require(memcmp(factors, r->values + rows.begin * row_bytes, bytes) == 0,
          "a rank's factors differ from those on one rank");
  free(factors);
}

static void play(player p, gs_als_job job, const gs_shares *ratings, int64_t epochs) {
  p.next = &first_record;
  job.team = (gs_als_team){p.rank, p.ranks, &p, sum, gather, wait_for_gathers, NULL};
  for (gs_als_side side = 0; side < GS_SIDES; side++) {
    job.rows[side] = ratings->rows[side].count;
    job.share[side] = share_of(&ratings->rows[side], &job.settings, &p);
  }
  gs_als_trainer *trainer;
  check(gs_als_open(&job, &trainer, &error));
  p.is_open = true;
  json_t *all = json_array();
  for (int64_t epoch = 0; epoch < epochs; epoch++) {
    json_array_append_new(all, p.intervals = json_array());
    p.began = gs_now();
    gs_als_report report;
    check(gs_als_epoch(trainer, &report, &error));
    require(report.outcome == GS_EPOCH_DONE, error.text);
    end_interval(&p, gs_now(), 0, 0, 0);
  }
  for (gs_als_side side = 0; side < GS_SIDES; side++)
    compare_rows(&p, trainer, side, job.share[side].rows);
  gs_als_close(trainer);
  for (gs_als_side side = 0; side < GS_SIDES; side++) free((void *)job.share[side].offsets);
  json_t *line = json_pack("{si si so}", "rank", p.rank, "ranks", p.ranks, "epochs", all);
  if (!p.records) {
    json_dumpf(line, stdout, 0);
    putchar('\n');
  }
  json_decref(line);
}

static void free_records(void) {
  for (record *r = first_record, *next; r; r = next) {
    next = r->next;
    if (r->on_device)
      gs_als_device_free(&device, r->on_device);
    else
      free(r->values);
    free(r);
  }
}

int main(int count, char **words) {
  require(count > 5, "usage: gsyrk-replay RATINGS cpu|cuda DIM EPOCHS RANK/RANKS...");
  gs_clock_start();
  gs_h5_start();
  gs_world_start(600);
  gs_als_job job = {
      .settings = {.dim = strtoll(words[3], NULL, 10),
                   .alpha = NAN,
                   .ridge = NAN,
                   .bias_ridge = NAN},
      .config = {sizeof job.config, .device = strcmp(words[2], "cuda") ? GSYRK_CPU : GSYRK_CUDA}};
  int64_t epochs = strtoll(words[4], NULL, 10);
  gs_training_inputs inputs;
  check(gs_training_inputs_open(words[1], NULL, NULL, &inputs, &error));
  check(gs_training_inputs_read(&inputs, &job.settings, &error));
  check(gs_als_device_open(&job.config, &device, &error));
  play((player){.ranks = 1, .records = true}, job, &inputs.shares, epochs);
  for (int at = 5; at < count; at++) {
    char *rest;
    player p = {.rank = (int)strtol(words[at], &rest, 10)};
    if (*rest == '/') p.ranks = (int)strtol(rest + 1, NULL, 10);
    require(0 <= p.rank && p.rank < p.ranks, "a rank is named as RANK/RANKS, from 0");
    play(p, job, &inputs.shares, epochs);
  }
  free_records();
  gs_als_device_close(&device);
  gs_training_inputs_close(&inputs);
  gs_world_finish();
  return 0;
}
