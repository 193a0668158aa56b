/* Copies a problem to the back end under test, runs it, and brings back the results. */
#include "target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/backend.h"
#include "graph.h"

enum { GUARD_BYTES = 1024, MOST_ARRAYS = 11 + OUTPUTS, MOST_DELAYED = 2 * MOST_ARRAYS };

/* Repeated, this is a NaN of every float type, and one that no arithmetic makes. */
static const uint16_t FILLER = 0xfff5;

static gsyrk_config config;
static gsyrk_context *context;
static const gs_device_ops *device; /* null on the CPU */
static void *stream;

gsyrk_status target_open(gsyrk_device kind, gsyrk_kernel kernel, gs_error *error) {
  const gs_backend *backend;
  GS_TRY(gs_backend_find(kind, &backend, error));
  device = backend->device;
  if (device) {
    int count;
    GS_TRY(device->count(&count, error));
    GS_TRY(device->select(0, error));
    GS_TRY(device->stream_create(&stream, error));
  }
  config = (gsyrk_config){.size = sizeof config, .device = kind, .kernel = kernel};
  gsyrk_status status = gsyrk_create(&config, &context);
  if (status != GSYRK_OK) return GS_FAIL(error, status, "%s", gsyrk_last_error());
  gsyrk_set_stream(context, stream);
  return GSYRK_OK;
}

void target_close(void) {
  gsyrk_destroy(context);
  if (device) device->stream_destroy(stream);
}

const gsyrk_config *target_config(void) { return &config; }
gsyrk_context *target_context(void) { return context; }

typedef struct delayed_copy {
  void *to;
  const void *from;
  int64_t bytes;
} delayed_copy;

/* One run's memory on the target. After a failure the later steps do nothing. */
typedef struct arena {
  void *arrays[MOST_ARRAYS];
  int count;
  delayed_copy delayed[MOST_DELAYED];
  int delays;
  bool misaligned, delaying, failed;
  gs_error error;
} arena;

/* Each array ends where its allocation does, so that a sanitizer sees any overrun. */
static char *reserve(arena *memory, int64_t bytes, gsyrk_type type) {
  int64_t skipped = memory->misaligned || bytes == 0 ? gs_type_size(type) : 0;
  void *array = NULL;
  if (memory->failed) return NULL;
  if (device)
    memory->failed =
        device->allocate(GS_DEVICE_MEMORY, skipped + bytes, &array, &memory->error) != GSYRK_OK;
  else
    array = allocate(skipped + bytes, 1);
  if (memory->failed) return NULL;
  memory->arrays[memory->count++] = array;
  return (char *)array + skipped;
}

/* The host's side is pageable, so CUDA has finished with it when the copy returns. Waiting for each
   copy would cost a time slice where several suites share a GPU. */
static void copy(arena *memory, void *to, const void *from, int64_t bytes) {
  if (memory->failed || bytes == 0) return;
  if (memory->delaying)
    memory->delayed[memory->delays++] = (delayed_copy){to, from, bytes};
  else if (device)
    memory->failed = device->copy(to, from, bytes, stream, &memory->error) != GSYRK_OK;
  else
    memcpy(to, from, bytes);
}

static void catch_up(arena *memory) {
  memory->delaying = false;
  for (const delayed_copy *d = memory->delayed; d < memory->delayed + memory->delays; d++)
    copy(memory, d->to, d->from, d->bytes);
}

static void release(arena *memory) {
  for (int at = 0; at < memory->count; at++) {
    if (device)
      device->release(GS_DEVICE_MEMORY, memory->arrays[at]);
    else
      free(memory->arrays[at]);
  }
}

static void *upload(arena *memory, const void *array, gsyrk_type type, int64_t count) {
  if (!array) return NULL;
  char *placed = reserve(memory, count * gs_type_size(type), type);
  copy(memory, placed, array, count * gs_type_size(type));
  return placed;
}

static void *upload_spread(arena *memory, const gsyrk_problem *p, int64_t stride) {
  int64_t size = gs_type_size(p->source_type);
  char *placed = reserve(memory, p->vectors * stride * size, p->source_type);
  for (int64_t vector = 0; placed && vector < p->vectors; vector++)
    copy(memory, placed + vector * stride * size,
         (const char *)p->source + vector * p->source_stride * size, p->dim * size);
  return placed;
}

static gsyrk_problem upload_problem(arena *memory, const gsyrk_problem *p, int64_t spread_stride) {
  gsyrk_problem placed = *p;
  gsyrk_type real = gs_real_type(p);
  if (spread_stride) placed.source_stride = spread_stride;
  placed.source = spread_stride
                      ? upload_spread(memory, p, spread_stride)
                      : upload(memory, p->source, p->source_type, p->vectors * p->source_stride);
  placed.indices = upload(memory, p->indices, p->index_type, p->entries);
  placed.offsets = upload(memory, p->offsets, GSYRK_I64, p->batches + 1);
  placed.weights = upload(memory, p->weights, real, p->entries);
  placed.centers = upload(memory, p->centers, p->center_type, p->batches * p->center_stride);
  placed.base = upload(memory, p->base, real, p->dim * p->dim);
  placed.ridges = upload(memory, p->ridges, real, p->batches);
  placed.rhs = upload(memory, p->rhs, real, p->entries);
  placed.response = upload(memory, p->response, real, p->vectors * p->responses);
  placed.prior = upload(memory, p->prior, real, p->batches * p->dim);
  return placed;
}

/* An output on the target between two guards, and the host's copy of the part that is kept. */
typedef struct output {
  char *values, *host;
  int64_t skipped, kept; /* bytes */
} output;

int64_t vectors_asked(const gsyrk_problem *p, request asks) {
  if (!asks.vectors) return 0;
  return asks.vector_count ? asks.vector_count : gs_side(p) - asks.first_vector;
}

int64_t power_rows(const gsyrk_problem *p, request asks) {
  return asks.apply_rows ? asks.apply_rows : gs_side(p);
}

static bool is_of_means(call_mode how) { return how.asks.mean || how.asks.count; }

static gsyrk_type output_type(const gsyrk_problem *p, call_mode how, int which) {
  if (which != SECOND_OUTPUT) return p->out_type;
  return is_of_means(how) ? GSYRK_I64 : how.solves || how.asks.values ? GSYRK_I32 : p->out_type;
}

static int64_t if_asked(bool asked, int64_t values) { return asked ? values : -1; }

int64_t output_bytes(const gsyrk_problem *p, call_mode how, int which) {
  int64_t side = gs_side(p);
  request asks = how.asks;
  int64_t values[OUTPUTS] = {gs_matrix_values(p),
                             if_asked(how.wants_rhs, p->dim),
                             if_asked(asks.logdet, 1),
                             if_asked(asks.inverse, side * side),
                             if_asked(asks.values, side),
                             if_asked(asks.vectors, side * vectors_asked(p, asks)),
                             if_asked(asks.power, side * power_rows(p, asks))};
  if (is_of_means(how)) {
    values[FIRST_OUTPUT] = if_asked(asks.mean, p->dim);
    values[SECOND_OUTPUT] = if_asked(asks.count, 1);
  } else if (how.solves || asks.values) {
    values[FIRST_OUTPUT] = if_asked(how.solves, gs_max(p->responses, 1) * side);
    values[SECOND_OUTPUT] = 1;
  }
  return values[which] < 0 ? -1 : values[which] * gs_type_size(output_type(p, how, which));
}

void *allocate_unwritten(int64_t bytes) {
  uint16_t *filler = allocate(bytes, 1);
  for (int64_t at = 0; at < bytes / 2; at++) filler[at] = FILLER;
  return filler;
}

static output prepare_output(arena *memory, int64_t batches, gsyrk_type type, int64_t bytes,
                             int64_t first_kept) {
  output out = {.skipped = first_kept * bytes, .kept = (batches - first_kept) * bytes};
  char *filler = out.host = allocate_unwritten(out.kept + GUARD_BYTES);
  char *guarded = reserve(memory, out.skipped + out.kept + 2 * GUARD_BYTES, type);
  if (memory->failed) return out;
  out.values = guarded + GUARD_BYTES;
  copy(memory, guarded, filler, GUARD_BYTES);
  copy(memory, out.values + out.skipped, filler, out.kept + GUARD_BYTES);
  return out;
}

/* Returns whether both guards are intact. */
static bool fetch_output(arena *memory, const output *out) {
  if (!out->values) return true;
  uint16_t before[GUARD_BYTES / 2] = {0};
  copy(memory, before, out->values - GUARD_BYTES, GUARD_BYTES);
  copy(memory, out->host, out->values + out->skipped, out->kept + GUARD_BYTES);
  const uint16_t *after = (const uint16_t *)(out->host + out->kept);
  for (int64_t at = 0; at < COUNT(before); at++)
    if (before[at] != FILLER || after[at] != FILLER) return false;
  return true;
}

static void note(outcome *result, gsyrk_status status) {
  if (status == GSYRK_OK || result->status != GSYRK_OK) return;
  result->status = GS_FAIL(&result->message, status, "%s", gsyrk_last_error());
}

static void note_own(outcome *result, gsyrk_status status, const gs_error *error) {
  if (status != GSYRK_OK && result->status == GSYRK_OK)
    result->status = GS_FAIL(&result->message, status, "%s", error->text);
}

/* One call of the library, on arrays that are on the target. */
typedef struct library_call {
  const gsyrk_problem *problem;
  const gsyrk_product *product;
  void *outputs[OUTPUTS];
  const void *apply;
  library_function *function; /* if not null, it takes the place of all the above */
  const void *arguments;
} library_call;

static gsyrk_status submit(gsyrk_context *used, library_call r, call_mode how) {
  void **to = r.outputs, *first = to[FIRST_OUTPUT], *second = to[SECOND_OUTPUT];
  if (r.function) return r.function(used, r.arguments);
  if (r.product) return gsyrk_gemm(used, r.product, first);
  if (is_of_means(how)) return gsyrk_mean(used, r.problem, first, second);
  gsyrk_eigh_results spectrum = {.size = sizeof spectrum,
                                 .values = to[VALUES],
                                 .info = second,
                                 .vectors = to[VECTORS],
                                 .first_vector = how.asks.first_vector,
                                 .vector_count = how.asks.vector_count,
                                 .power = to[POWER],
                                 .exponent = how.asks.exponent,
                                 .apply = r.apply,
                                 .apply_rows = how.asks.apply_rows,
                                 .solution = first};
  if (how.asks.values) return gsyrk_eigh(used, r.problem, &spectrum);
  gsyrk_solve_results solved = {sizeof solved, first, second, to[LOGDET], to[INVERSE]};
  if (solved.logdet || solved.inverse) return gsyrk_solve_into(used, r.problem, &solved);
  return how.solves ? gsyrk_solve(used, r.problem, first, second)
                    : gsyrk_gram(used, r.problem, first, second);
}

/* The arrays are filled only after the capture, so nothing can be read or written ahead of time. */
static void capture_and_launch(gsyrk_context *used, library_call r, call_mode how, arena *memory,
                               outcome *result) {
  gs_error error;
  void *graph = NULL;
  note_own(result, graph_begin(stream, &error), &error);
  if (result->status != GSYRK_OK) return;
  note(result, submit(used, r, how));
  if (result->status == GSYRK_OK && gsyrk_synchronize(used, NULL) != GSYRK_INVALID)
    result->status = GS_FAIL(&result->message, GSYRK_FAILED, "a wait was not refused in a capture");
  note_own(result, graph_end(stream, &graph, &error), &error);
  catch_up(memory);
  if (graph) note_own(result, graph_run(graph, stream, 1 + how.repeats, &error), &error);
}

static void repeat_on_other_streams(gsyrk_context *used, library_call r, call_mode how,
                                    outcome *result) {
  gs_error error;
  void *other = NULL;
  note_own(result, device->stream_create(&other, &error), &error);
  for (int turn = 0; turn <= how.repeats; turn++) {
    gsyrk_set_stream(used, turn % 2 ? other : stream);
    note(result, submit(used, r, how));
  }
  note_own(result, device->stream_wait(other, &error), &error);
  gsyrk_set_stream(used, stream);
  device->stream_destroy(other);
}

static void call(library_call r, call_mode how, arena *memory, outcome *result) {
  gsyrk_context *used = context;
  if (device && !memory->failed)
    memory->failed = device->stream_wait(stream, &memory->error) != GSYRK_OK;
  if (memory->failed) return;
  if (how.threads || how.solve_scratch || how.captured) {
    gsyrk_config threaded = config;
    threaded.threads = how.threads;
    threaded.solve_scratch = how.solve_scratch;
    note(result, gsyrk_create(&threaded, &used));
    if (how.captured) gsyrk_set_stream(used, stream);
  }
  if (how.captured)
    capture_and_launch(used, r, how, memory, result);
  else if (how.other_streams)
    repeat_on_other_streams(used, r, how, result);
  else
    for (int turn = 0; turn <= how.repeats; turn++) note(result, submit(used, r, how));
  memory->delaying = false;
  note(result, gsyrk_synchronize(used, &result->counts));
  if (used != context) gsyrk_destroy(used);
}

static void end_run(arena *memory, outcome *result) {
  if (memory->failed && (result->status == GSYRK_OK || result->status == GSYRK_BAD_INDEX))
    result->status = GS_FAIL(&result->message, GSYRK_FAILED, "%s", memory->error.text);
  release(memory);
}

outcome target_run(const gsyrk_problem *problem, call_mode how) {
  outcome result = {.counts = {.size = sizeof result.counts}};
  arena memory = {.misaligned = how.misaligned, .delaying = how.captured};
  gsyrk_problem placed = upload_problem(&memory, problem, how.spread_stride);
  library_call made = {.problem = &placed,
                       .apply = upload(&memory, how.apply, gs_real_type(problem),
                                       problem->batches * how.asks.apply_rows * gs_side(problem))};
  output outputs[OUTPUTS] = {0};
  for (int at = 0; at < OUTPUTS; at++) {
    int64_t bytes = output_bytes(problem, how, at);
    if (bytes < 0) continue;
    outputs[at] = prepare_output(&memory, problem->batches, output_type(problem, how, at), bytes,
                                 how.first_kept);
    made.outputs[at] = outputs[at].values;
    result.outputs[at] = outputs[at].host;
  }
  call(made, how, &memory, &result);
  result.guards_intact = true;
  for (int at = 0; at < OUTPUTS; at++) result.guards_intact &= fetch_output(&memory, &outputs[at]);
  end_run(&memory, &result);
  return result;
}

outcome target_gemm(const gsyrk_product *product, host_array a, host_array b, host_array c,
                    host_array out, call_mode how) {
  outcome result = {.counts = {.size = sizeof result.counts}};
  arena memory = {.misaligned = how.misaligned, .delaying = how.captured};
  output written = prepare_output(&memory, 1, out.type, out.count * gs_type_size(out.type), 0);
  copy(&memory, written.values, out.values, written.kept);
  gsyrk_product p = *product;
  gsyrk_type index_type = p.index_type ? p.index_type : GSYRK_I32;
  if (p.a) p.a = upload(&memory, a.values, a.type, a.count);
  if (p.b) p.b = upload(&memory, b.values, b.type, b.count);
  if (p.c) p.c = p.c == out.values ? written.values : upload(&memory, c.values, c.type, c.count);
  p.a_indices = upload(&memory, p.a_indices, index_type, p.batches);
  p.b_indices = upload(&memory, p.b_indices, index_type, p.batches);
  call((library_call){.product = &p, .outputs = {written.values}}, how, &memory, &result);
  result.guards_intact = fetch_output(&memory, &written);
  result.out = written.host;
  end_run(&memory, &result);
  return result;
}

outcome target_call(library_function *function, const void *arguments, const call_array *arrays,
                    int64_t count, call_mode how) {
  outcome result = {.counts = {.size = sizeof result.counts}, .guards_intact = true};
  arena memory = {.misaligned = how.misaligned, .delaying = how.captured};
  void *hosts[MOST_ARRAYS];
  output outputs[MOST_ARRAYS] = {0};
  for (int64_t at = 0; at < count; at++) {
    const call_array *array = &arrays[at];
    memcpy(&hosts[at], array->pointer, sizeof *hosts);
    if (!hosts[at]) continue;
    void *placed;
    if (array->written) {
      outputs[at] =
          prepare_output(&memory, array->count, array->type, gs_type_size(array->type), 0);
      placed = outputs[at].values;
      copy(&memory, placed, hosts[at], outputs[at].kept);
    } else {
      placed = upload(&memory, hosts[at], array->type, array->count);
    }
    memcpy(array->pointer, &placed, sizeof placed);
  }
  call((library_call){.function = function, .arguments = arguments}, how, &memory, &result);
  for (int64_t at = 0; at < count; at++) {
    result.guards_intact &= fetch_output(&memory, &outputs[at]);
    if (hosts[at] && outputs[at].host) memcpy(hosts[at], outputs[at].host, outputs[at].kept);
    free(outputs[at].host);
    memcpy(arrays[at].pointer, &hosts[at], sizeof *hosts);
  }
  end_run(&memory, &result);
  return result;
}

void outcome_free(outcome *result) {
  for (int at = 0; at < OUTPUTS; at++) free(result->outputs[at]);
}

bool is_unwritten(const void *array, gsyrk_type type, int64_t at) {
  const uint16_t filled[] = {FILLER, FILLER, FILLER, FILLER};
  return memcmp((const char *)array + at * gs_type_size(type), filled, gs_type_size(type)) == 0;
}
