/* The communicator is non-blocking and every wait polls, so a dead peer cannot hang this rank. */
#include "cuda/common/nccl.h"

#include <nccl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cuda/common/runtime.h"

_Static_assert(sizeof(gs_group_id) == sizeof(ncclUniqueId), "an id is passed as its bytes");

struct gs_group {
  ncclComm_t communicator;
  int ranks;
  double patience;
};

static struct {
  __typeof__(ncclGetUniqueId) *get_id;
  __typeof__(ncclCommInitRankConfig) *init;
  __typeof__(ncclCommGetAsyncError) *poll;
  __typeof__(ncclCommAbort) *abort;
  __typeof__(ncclBroadcast) *broadcast;
  __typeof__(ncclGroupStart) *begin_calls;
  __typeof__(ncclGroupEnd) *end_calls;
  __typeof__(ncclGetErrorString) *describe;
  __typeof__(ncclGetLastError) *last_warning;
} nccl;

gsyrk_status gs_nccl_load(gs_error *error) {
  const gs_symbol symbols[] = {
      {"ncclGetUniqueId", &nccl.get_id},        {"ncclCommInitRankConfig", &nccl.init},
      {"ncclCommGetAsyncError", &nccl.poll},    {"ncclCommAbort", &nccl.abort},
      {"ncclBroadcast", &nccl.broadcast},       {"ncclGetErrorString", &nccl.describe},
      {"ncclGroupStart", &nccl.begin_calls},    {"ncclGroupEnd", &nccl.end_calls},
      {"ncclGetLastError", &nccl.last_warning}, {0}};
  return gs_load_library("libnccl.so.2", GS_NCCL_LIBRARIES, symbols, error);
}

static gsyrk_status check(ncclResult_t result, const char *doing, gs_error *error) {
  if (result == ncclSuccess || result == ncclInProgress) return GSYRK_OK;
  const char *warning = nccl.last_warning(NULL);
  return GS_FAIL(error, GSYRK_FAILED, "NCCL could not %s: %s", doing,
                 warning[0] ? warning : nccl.describe(result));
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Polls until the communicator's last non-blocking call has completed, and the stream too if
   there is one. Fails after the group's `patience` seconds. */
static gsyrk_status poll_until_done(gs_group *group, const cudaStream_t *stream, const char *doing,
                                    gs_error *error) {
  for (double start = now(); now() - start < group->patience;) {
    ncclResult_t state;
    GS_TRY(check(nccl.poll(group->communicator, &state), doing, error));
    GS_TRY(check(state, doing, error));
    cudaError_t work = stream ? cudaStreamQuery(*stream) : cudaSuccess;
    if (state == ncclSuccess && work != cudaErrorNotReady) return gs_cuda_check(work, doing, error);
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
  }
  return GS_FAIL(error, GSYRK_FAILED, "NCCL could not %s: no answer from the other ranks in %g s",
                 doing, group->patience);
}

gsyrk_status gs_nccl_id(gs_group_id *id, gs_error *error) {
  ncclUniqueId unique;
  GS_TRY(check(nccl.get_id(&unique), "start", error));
  memcpy(id, &unique, sizeof unique);
  return GSYRK_OK;
}

gsyrk_status gs_nccl_join(const gs_group_id *id, int rank, int ranks, double patience,
                          gs_group **group, gs_error *error) {
  *group = NULL;
  gs_group *made = calloc(1, sizeof *made);
  if (!made) return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for an NCCL group");
  made->ranks = ranks;
  made->patience = patience;
  ncclUniqueId unique;
  memcpy(&unique, id, sizeof unique);
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  gsyrk_status status =
      check(nccl.init(&made->communicator, ranks, unique, rank, &config), "start", error);
  if (status == GSYRK_OK) status = poll_until_done(made, NULL, "start", error);
  if (status == GSYRK_OK)
    *group = made;
  else
    gs_nccl_leave(made);
  return status;
}

gsyrk_status gs_nccl_broadcast(gs_group *group, void *memory, int64_t bytes, int root, void *stream,
                               gs_error *error) {
  GS_TRY(check(
      nccl.broadcast(memory, memory, (size_t)bytes, ncclUint8, root, group->communicator, stream),
      "broadcast", error));
  return poll_until_done(group, NULL, "broadcast", error);
}

/* ncclAllGather takes only equal pieces. Broadcasts that are grouped run as one kernel. */
gsyrk_status gs_nccl_gather(gs_group *group, void *memory, const gs_piece *pieces, void *stream,
                            gs_error *error) {
  GS_TRY(check(nccl.begin_calls(), "gather", error));
  gsyrk_status status = GSYRK_OK;
  for (int root = 0; root < group->ranks && status == GSYRK_OK; root++) {
    char *piece = (char *)memory + pieces[root].offset;
    if (pieces[root].bytes > 0)
      status = check(nccl.broadcast(piece, piece, (size_t)pieces[root].bytes, ncclUint8, root,
                                    group->communicator, stream),
                     "gather", error);
  }
  ncclResult_t ended = nccl.end_calls();
  GS_TRY(status);
  GS_TRY(check(ended, "gather", error));
  return poll_until_done(group, NULL, "gather", error);
}

gsyrk_status gs_nccl_wait(gs_group *group, void *stream, gs_error *error) {
  return poll_until_done(group, &(cudaStream_t){stream}, "broadcast", error);
}

void gs_nccl_leave(gs_group *group) {
  if (group && group->communicator) (void)nccl.abort(group->communicator);
  free(group);
}
