/* The mock's cards, streams and kernels. The CPU back end does the arithmetic. */
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "tests/program/mock/mock.h"

typedef struct queue {
  mock_task *first;
  void *followed;
} queue;

static _Thread_local int selected = -1;

int64_t mock_setting(const char *name, int64_t preset) {
  const char *text = getenv(name);
  return text ? strtoll(text, NULL, 10) : preset;
}

bool mock_is_faulty(const char *step) {
  static atomic_int calls;
  const char *faulty = getenv("MOCK_FAULT");
  if (!faulty || strcmp(faulty, step) != 0 || ++calls != mock_setting("MOCK_FAULT_AT", 1))
    return false;
  if (!getenv("MOCK_DELAY")) return true;
  FILE *sign = fopen("delayed", "w"); /* tests wait for this file */
  mock_require(sign && fclose(sign) == 0, "the working folder takes files");
  int64_t milliseconds = mock_setting("MOCK_DELAY", 0);
  int64_t nap = getenv("MOCK_SPIN") ? 10 : milliseconds;
  for (; milliseconds > 0; milliseconds -= nap) usleep((useconds_t)(1000 * nap));
  return false;
}

static gsyrk_status count_cards(int *count, gs_error *error) {
  *count = (int)mock_setting("MOCK_CARDS", 1);
  return *count ? GSYRK_OK : GS_FAIL(error, GSYRK_NO_DEVICE, "the mock has no card");
}

static gsyrk_status describe(int ordinal, gs_device_info *info, gs_error *error) {
  MOCK_STEP("describe");
  *info = (gs_device_info){.name = "Mock GPU", .capability = 90};
  info->uuid[0] = (unsigned char)(mock_setting("MOCK_FIRST_CARD", 0) + ordinal);
  return mock_free_memory(&info->memory, error);
}

static gsyrk_status select_card(int ordinal, gs_error *error) {
  MOCK_STEP("select");
  mock_require(ordinal >= 0 && ordinal < mock_setting("MOCK_CARDS", 1), "the card exists");
  selected = ordinal;
  return GSYRK_OK;
}

static gsyrk_status stream_create(void **stream, gs_error *error) {
  MOCK_STEP("stream_create");
  mock_require(selected >= 0, "each thread selects its card");
  *stream = calloc(1, sizeof(queue));
  return GSYRK_OK;
}

static void stream_destroy(void *stream) {
  mock_require(!((queue *)stream)->first, "a stream is waited for before it goes");
  free(stream);
}

gsyrk_status mock_enqueue(void *stream, mock_task task, gs_error *error) {
  mock_require(stream, "nothing uses the default stream");
  mock_task **end = &((queue *)stream)->first;
  while (*end) end = &(*end)->next;
  *end = malloc(sizeof task);
  if (!*end) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  **end = task;
  return GSYRK_OK;
}

mock_task *mock_first_task(void *stream) { return ((queue *)stream)->first; }

void mock_cancel(void *stream, const void *owner) {
  for (mock_task *task = ((queue *)stream)->first; task; task = task->next)
    if (task->owner == owner) task->perform = NULL;
}

gsyrk_status mock_stream_wait(void *stream, gs_error *error) {
  queue *tasks = stream;
  gsyrk_status status = GSYRK_OK;
  while (tasks->first) {
    mock_task *task = tasks->first;
    if (status == GSYRK_OK && task->perform) status = task->perform(task, error);
    if (task->released) mock_release(GS_DEVICE_MEMORY, task->released);
    tasks->first = task->next;
    free(task);
  }
  return status;
}

static gsyrk_status stream_follow(void *stream, void *earlier, gs_error *error) {
  MOCK_STEP("stream_follow");
  ((queue *)stream)->followed = earlier;
  return GSYRK_OK;
}

void *mock_take_followed(void *stream) {
  void *followed = ((queue *)stream)->followed;
  ((queue *)stream)->followed = NULL;
  return followed;
}

static gsyrk_status perform_copy(mock_task *task, gs_error *error) {
  MOCK_STEP("copy");
  bool up = mock_is_on_device(task->to), down = !up || mock_is_on_device(task->from);
  memcpy(mock_resolve(up ? GS_DEVICE_MEMORY : GS_PINNED_MEMORY, task->to, task->bytes),
         mock_resolve(down ? GS_DEVICE_MEMORY : GS_PINNED_MEMORY, task->from, task->bytes),
         (size_t)task->bytes);
  return GSYRK_OK;
}

static gsyrk_status copy(void *to, const void *from, int64_t bytes, void *stream, gs_error *error) {
  return mock_enqueue(stream, (mock_task){perform_copy, .to = to, .from = from, .bytes = bytes},
                      error);
}

static gsyrk_status create(const gsyrk_config *config, gs_engine **engine, gs_error *error) {
  MOCK_STEP("create");
  mock_require(config->ordinal == selected, "a context is for its thread's card");
  return gs_cpu_backend.create(&(gsyrk_config){.size = sizeof *config, .threads = 1}, engine,
                               error);
}

static void destroy(gs_engine *engine) { gs_cpu_backend.destroy(engine); }

static void *on_device(const void *array, int64_t count, gsyrk_type type) {
  return mock_resolve(GS_DEVICE_MEMORY, array, count * gs_type_size(type));
}

static gsyrk_problem resolved(gsyrk_problem p) {
  gsyrk_type real = gs_real_type(&p);
  int64_t row = p.source_stride * gs_type_size(p.source_type);
  mock_require(row % 16 == 0 || (row & (row - 1)) == 0, "vectors are aligned");
  /* Only a solve with a prior, for a block of ALS, takes a slice of the columns. */
  mock_require(p.prior || row < p.dim * gs_type_size(p.source_type) + 16,
               "padding is no more than it takes");
  p.source =
      on_device(p.source, p.vectors * p.source_stride - (p.prior ? p.source_stride - p.dim : 0),
                p.source_type);
  p.prior = on_device(p.prior, p.batches * p.dim, real);
  p.indices = on_device(p.indices, p.entries, p.index_type);
  p.offsets = on_device(p.offsets, p.batches + 1, GSYRK_I64);
  p.weights = on_device(p.weights, p.entries, real);
  p.rhs = on_device(p.rhs, p.entries, real);
  p.centers = on_device(p.centers, p.batches * p.center_stride, p.center_type);
  p.ridges = on_device(p.ridges, p.batches, real);
  p.base = on_device(p.base, p.dim * p.dim, real);
  p.response = on_device(p.response, p.vectors * p.responses, real);
  if (mock_is_faulty("arithmetic")) p.ridge += 0.01;
  return p;
}

static gsyrk_status perform_gram(mock_task *task, gs_error *error) {
  static atomic_int calls;
  if (++calls == mock_setting("MOCK_SIGNAL_AT", 0)) kill(getpid(), SIGUSR1);
  MOCK_STEP("gram");
  if (getenv("MOCK_PACE")) usleep((useconds_t)mock_setting("MOCK_PACE", 0));
  gsyrk_problem p = resolved(task->problem);
  return gs_cpu_backend.gram(task->owner, NULL, &p,
                             on_device(task->to, p.batches * gs_matrix_values(&p), p.out_type),
                             on_device(task->second, p.batches * p.dim, p.out_type), error);
}

static gsyrk_status gram(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                         void *matrices, void *rhs, gs_error *error) {
  return mock_enqueue(stream, (mock_task){perform_gram, engine, matrices, rhs, .problem = *problem},
                      error);
}

static gsyrk_status perform_solve(mock_task *task, gs_error *error) {
  MOCK_STEP("solve");
  gsyrk_problem p = resolved(task->problem);
  if (mock_is_faulty("indefinite")) p.ridge = -1e9;
  gsyrk_solve_results r = task->solved;
  int64_t lines = p.batches * gs_side(&p);
  r.solution = on_device(r.solution, lines * p.responses, p.out_type);
  r.info = on_device(r.info, p.batches, GSYRK_I32);
  r.logdet = on_device(r.logdet, p.batches, p.out_type);
  r.inverse = on_device(r.inverse, lines * gs_side(&p), p.out_type);
  return gs_cpu_backend.solve(task->owner, NULL, &p, &r, error);
}

static gsyrk_status solve(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                          const gsyrk_solve_results *results, gs_error *error) {
  return mock_enqueue(
      stream, (mock_task){perform_solve, engine, .problem = *problem, .solved = *results}, error);
}

static gsyrk_status perform_eigh(mock_task *task, gs_error *error) {
  MOCK_STEP("eigh");
  gsyrk_problem p = resolved(task->problem);
  gsyrk_eigh_results r = task->decomposed;
  int64_t lines = p.batches * gs_side(&p);
  r.values = on_device(r.values, lines, p.out_type);
  r.info = on_device(r.info, p.batches, GSYRK_I32);
  r.vectors = on_device(r.vectors, lines * r.vector_count, p.out_type);
  r.power = on_device(r.power, lines * gs_power_rows(&p, &r), p.out_type);
  r.apply = on_device(r.apply, lines * r.apply_rows, gs_real_type(&p));
  r.solution = on_device(r.solution, lines * p.responses, p.out_type);
  return gs_cpu_backend.eigh(task->owner, NULL, &p, &r, error);
}

static gsyrk_status eigh(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                         const gsyrk_eigh_results *results, gs_error *error) {
  return mock_enqueue(
      stream, (mock_task){perform_eigh, engine, .problem = *problem, .decomposed = *results},
      error);
}

static gsyrk_status perform_mean(mock_task *task, gs_error *error) {
  MOCK_STEP("mean");
  gsyrk_problem p = resolved(task->problem);
  return gs_cpu_backend.mean(task->owner, NULL, &p,
                             on_device(task->to, p.batches * p.dim, p.out_type),
                             on_device(task->second, p.batches, GSYRK_I64), error);
}

static gsyrk_status mean(gs_engine *engine, void *stream, const gsyrk_problem *problem, void *means,
                         int64_t *counts, gs_error *error) {
  return mock_enqueue(stream, (mock_task){perform_mean, engine, means, counts, .problem = *problem},
                      error);
}

/* The program's pages have no gaps inside. */
static void *pages_on_device(const void *pages, int64_t count, int64_t stride, int64_t values,
                             gsyrk_type type) {
  return on_device(pages, (count - 1) * stride + values, type);
}

static gsyrk_status perform_gemm(mock_task *task, gs_error *error) {
  MOCK_STEP("gemm");
  gsyrk_product p = task->product;
  p.a = pages_on_device(p.a, p.a_indices ? p.a_pages : p.batches, p.stride_a, p.m * p.k, p.type);
  p.b = pages_on_device(p.b, p.b_indices ? p.b_pages : p.batches, p.stride_b, p.k * p.n, p.type);
  p.c = pages_on_device(p.c, p.batches, p.stride_c, p.m * p.n, p.c_type);
  p.a_indices = on_device(p.a_indices, p.batches, p.index_type);
  p.b_indices = on_device(p.b_indices, p.batches, p.index_type);
  if (mock_is_faulty("arithmetic")) p.alpha += 1;
  return gs_cpu_backend.gemm(task->owner, NULL, &p,
                             on_device(task->to, p.batches * p.m * p.n, p.out_type), error);
}

static gsyrk_status gemm(gs_engine *engine, void *stream, const gsyrk_product *product, void *out,
                         gs_error *error) {
  return mock_enqueue(stream, (mock_task){perform_gemm, engine, out, .product = *product}, error);
}

static gsyrk_status collect(gs_engine *engine, void *stream, gs_findings *findings,
                            gs_error *error) {
  GS_TRY(mock_stream_wait(stream, error));
  return gs_cpu_backend.collect(engine, NULL, findings, error);
}

static const gs_device_ops device = {.count = count_cards,
                                     .describe = describe,
                                     .select = select_card,
                                     .free_memory = mock_free_memory,
                                     .allocate = mock_allocate,
                                     .release = mock_release,
                                     .stream_create = stream_create,
                                     .stream_destroy = stream_destroy,
                                     .stream_wait = mock_stream_wait,
                                     .stream_follow = stream_follow,
                                     .copy = copy,
                                     .group_load = mock_group_load,
                                     .group_id = mock_group_id,
                                     .group_join = mock_group_join,
                                     .group_broadcast = mock_group_broadcast,
                                     .group_gather = mock_group_gather,
                                     .group_wait = mock_group_wait,
                                     .group_leave = mock_group_leave};

GSYRK_API const gs_backend gsyrk_cuda_backend = {.version = GS_VERSION,
                                                 .create = create,
                                                 .destroy = destroy,
                                                 .gram = gram,
                                                 .solve = solve,
                                                 .eigh = eigh,
                                                 .mean = mean,
                                                 .gemm = gemm,
                                                 .collect = collect,
                                                 .device = &device,
                                                 .als = &mock_als};
