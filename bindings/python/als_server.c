/* A trained model's items, resident on a device, and the calls that bring users to them: top lists,
 * and the half step of new users. Python holds a server as an address, and closes it. */
#include "als.h"
#include "als/device.h"
#include "als/gram.h"
#include "als/step.h"
#include "als/top.h"
#include "als_arguments.h"

typedef struct server {
  gsyrk_config config;
  gs_als_device device;
  gs_error error;
  int64_t items, dim;
  float *factors, *biases, *gram; /* the biases may be null */
  bool has_gram;
  void *memory;
} server;

/* Some users, on the host or on the device. Any array but the factors may be null. */
typedef struct users {
  gs_als_ratings ratings;
  float *factors, *biases;
  int64_t *top_items;
  float *top_scores;
} users;

static gs_row_layout bytes_of(int64_t count, size_t size) {
  return gs_plain_bytes(count * (int64_t)size);
}

static gsyrk_status load(server *s, const float *factors, const float *biases) {
  GS_TRY(gs_als_device_open(&s->config, &s->device, &s->error));
  gs_row_layout rows = gs_factor_layout(s->items, s->dim);
  gs_row_layout of_biases = bytes_of(biases ? s->items : 0, sizeof *biases);
  gs_scratch_array arrays[] = {{&s->factors, rows.rows * rows.stride},
                               {&s->biases, of_biases.rows},
                               {&s->gram, s->dim * rows.bytes}};
  GS_TRY(gs_als_device_allocate(&s->device, arrays, 3, &s->memory));
  GS_TRY(gs_als_upload(&s->device, s->factors, factors, rows));
  return gs_als_upload(&s->device, s->biases, biases, of_biases);
}

static gsyrk_status select_gpu(server *s) {
  return s->device.gpu ? s->device.gpu->select(s->config.ordinal, &s->error) : GSYRK_OK;
}

static void unload(server *s) {
  gs_als_device_free(&s->device, s->memory);
  gs_als_device_close(&s->device);
  free(s);
}

static PyObject *open_server(PyObject *Py_UNUSED(module), PyObject *arguments) {
  server given = {0};
  const float *factors, *biases;
  if (!PyArg_ParseTuple(arguments, "O&LLO&O&", gs_to_config, &given.config, &given.items,
                        &given.dim, gs_to_address, &factors, gs_to_address, &biases))
    return NULL;
  server *s = malloc(sizeof *s);
  if (!s) return PyErr_NoMemory();
  *s = given;
  gsyrk_status status;
  GS_WITHOUT_GIL(status, load(s, factors, biases));
  if (status == GSYRK_OK) return PyLong_FromVoidPtr(s);
  gs_none_or_raise(status, s->error.text);
  unload(s);
  return NULL;
}

static PyObject *close_server(PyObject *Py_UNUSED(module), PyObject *address) {
  server *s;
  if (!gs_to_address(address, &s)) return NULL;
  (void)select_gpu(s);
  unload(s);
  Py_RETURN_NONE;
}

/* Copies the users to scratch memory, but for their factors. It has room for those, and for lists
   of `top` items. */
static gsyrk_status prepare(server *s, const users *from, int64_t top, users *to, void **memory) {
  const gs_als_ratings *r = &from->ratings;
  int64_t count = r->rows.end, entries = r->offsets ? gs_als_rating_count(r) : 0;
  gs_row_layout rows = gs_factor_layout(count, s->dim);
  *to = (users){.ratings.rows = r->rows};
  gs_scratch_array arrays[] = {
      {&to->factors, count * rows.stride},
      {&to->biases, from->biases ? count * (int64_t)sizeof *from->biases : 0},
      {&to->ratings.offsets, r->offsets ? (count + 1) * (int64_t)sizeof *r->offsets : 0},
      {&to->ratings.indices, entries * (int64_t)sizeof *r->indices},
      {&to->ratings.values, r->values ? entries * (int64_t)sizeof *r->values : 0},
      {&to->top_items, count * top * (int64_t)sizeof *to->top_items},
      {&to->top_scores, count * top * (int64_t)sizeof *to->top_scores}};
  GS_TRY(select_gpu(s));
  GS_TRY(gs_als_allocate(&s->device.queue, arrays, sizeof arrays / sizeof *arrays, memory));
  GS_TRY(gs_als_device_wait(&s->device)); /* for the allocation, since copies have another stream */
  const void *sources[] = {NULL, from->biases, r->offsets, r->indices, r->values};
  for (size_t at = 1; at < sizeof sources / sizeof *sources; at++) {
    void *target;
    memcpy(&target, arrays[at].pointer, sizeof target);
    GS_TRY(gs_als_upload(&s->device, target, sources[at], gs_plain_bytes(arrays[at].bytes)));
  }
  return GSYRK_OK;
}

static gsyrk_status upload_factors(const server *s, const users *from, const users *to,
                                   gs_als_range rows) {
  return gs_als_upload(&s->device, to->factors + rows.begin * gs_als_stride(s->dim),
                       from->factors + rows.begin * s->dim,
                       gs_factor_layout(rows.end - rows.begin, s->dim));
}

static gsyrk_status enqueue_lists(const server *s, gsyrk_ranking r, const users *u,
                                  gs_als_range rows) {
  r.users = rows.end - rows.begin;
  r.user_factors = u->factors + rows.begin * r.stride;
  r.user_biases = u->biases ? u->biases + rows.begin : NULL;
  r.offsets = u->ratings.offsets ? u->ratings.offsets + rows.begin : NULL;
  int64_t first = rows.begin * r.top;
  if (r.users == 0) return GSYRK_OK;
  return gs_als_top(&s->device.queue, &r, u->top_items + first, u->top_scores + first);
}

static gsyrk_status download_lists(const server *s, const users *from, const users *to, int64_t top,
                                   gs_als_range rows) {
  int64_t first = rows.begin * top, values = (rows.end - rows.begin) * top;
  GS_TRY(gs_als_download(&s->device, to->top_items + first, from->top_items + first,
                         bytes_of(values, sizeof(int64_t))));
  return gs_als_download(&s->device, to->top_scores + first, from->top_scores + first,
                         bytes_of(values, sizeof(float)));
}

/* While a GPU ranks one slice of the users, the host copies the slices on either side of it. */
static gsyrk_status rank_in_slices(const server *s, const users *host, const users *u,
                                   const gsyrk_ranking *r) {
  enum { SLICES = 5 };
  const gs_als_device *device = &s->device;
  int64_t count = u->ratings.rows.end;
  int64_t step = gs_round_up(gs_ceil_div(count, SLICES),
                             gs_als_top_users(device->queue.backend->als, s->items, s->dim));
  for (gs_als_range last = {0}; last.begin < count;) {
    gs_als_range next = {last.end, gs_min(last.end + step, count)};
    GS_TRY(upload_factors(s, host, u, next));
    if (device->gpu)
      GS_TRY(device->gpu->stream_follow(device->copy_stream, device->queue.stream,
                                        device->queue.error));
    GS_TRY(enqueue_lists(s, *r, u, next));
    GS_TRY(download_lists(s, u, host, r->top, last));
    last = next;
  }
  return gs_als_device_wait(device);
}

static gsyrk_status rank_items(server *s, const users *host, gsyrk_ranking r, void **memory) {
  users u;
  GS_TRY(prepare(s, host, r.top, &u, memory));
  r.dim = s->dim;
  r.stride = gs_als_stride(s->dim);
  r.items = s->items;
  r.item_factors = s->factors;
  r.item_biases = s->biases;
  r.entries = u.ratings.offsets ? gs_als_rating_count(&host->ratings) : 0;
  r.indices = u.ratings.indices;
  return rank_in_slices(s, host, &u, &r);
}

static gsyrk_status step(server *s, const users *host, gsyrk_als p, void **memory) {
  users u;
  GS_TRY(prepare(s, host, 0, &u, memory));
  GS_TRY(upload_factors(s, host, &u, u.ratings.rows));
  const gs_als_queue *q = &s->device.queue;
  p.dim = s->dim;
  p.stride = gs_als_stride(s->dim);
  p.block = (int32_t)gs_min(s->dim, GSYRK_MAX_SOLVE_SIDE);
  p.rows = u.ratings.rows.end;
  p.factors = u.factors;
  p.biases = u.biases;
  p.offsets = u.ratings.offsets;
  p.entries = gs_als_rating_count(&host->ratings);
  p.indices = u.ratings.indices;
  p.ratings = u.ratings.values;
  p.others = s->items;
  p.other_factors = s->factors;
  p.other_biases = s->biases;
  p.other_gram = s->gram;
  if (!s->has_gram) GS_TRY(gs_als_gram(q, s->factors, s->items, p.dim, p.stride, s->gram));
  GS_TRY(gs_als_step(q, &p, (gs_row_losses){0}));
  GS_TRY(gs_als_device_wait(&s->device));
  s->has_gram = true;
  GS_TRY(gs_als_download(&s->device, host->factors, u.factors, gs_factor_layout(p.rows, p.dim)));
  return gs_als_download(&s->device, host->biases, u.biases,
                         bytes_of(u.biases ? p.rows : 0, sizeof(float)));
}

static PyObject *top(PyObject *Py_UNUSED(module), PyObject *arguments) {
  server *s;
  users u;
  gsyrk_ranking ranking = {.size = sizeof ranking};
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&dLO&O&", gs_to_address, &s, gs_to_ratings, &u.ratings,
                        gs_to_address, &u.factors, gs_to_address, &u.biases, &ranking.mean,
                        &ranking.top, gs_to_address, &u.top_items, gs_to_address, &u.top_scores))
    return NULL;
  void *memory = NULL;
  gsyrk_status status;
  GS_WITHOUT_GIL(status, rank_items(s, &u, ranking, &memory));
  gs_als_release(&s->device.queue, memory);
  return gs_none_or_raise(status, s->error.text);
}

static PyObject *half_step(PyObject *Py_UNUSED(module), PyObject *arguments) {
  server *s;
  users u = {0};
  gs_als_settings settings;
  double mean;
  if (!PyArg_ParseTuple(arguments, "O&O&O&O&dO&", gs_to_address, &s, gs_to_ratings, &u.ratings,
                        gs_to_address, &u.factors, gs_to_address, &u.biases, &mean, gs_to_settings,
                        &settings))
    return NULL;
  gsyrk_als als = {sizeof als, settings.loss, .ridge = settings.ridge, .mean = mean};
  if (gs_als_has_biases(&als))
    als.bias_ridge = settings.bias_ridge;
  else
    als.alpha = settings.alpha;
  void *memory = NULL;
  gsyrk_status status;
  GS_WITHOUT_GIL(status, step(s, &u, als, &memory));
  gs_als_release(&s->device.queue, memory);
  return gs_none_or_raise(status, s->error.text);
}

PyMethodDef gs_server_functions[] = {{"open_server", open_server, METH_VARARGS, NULL},
                                     {"close_server", close_server, METH_O, NULL},
                                     {"top", top, METH_VARARGS, NULL},
                                     {"half_step", half_step, METH_VARARGS, NULL},
                                     {0}};
