/* NCCL's collectives, through files in the working folder. */
#include <unistd.h>

#include "tests/program/mock/mock.h"

struct gs_group {
  gs_group_id id;
  int rank, ranks;
  int64_t broadcasts;
  double timeout;
  void *stream;
};

typedef struct file_name {
  char text[sizeof(gs_group_id) + 64];
} file_name;

/* The file that holds what `rank` is to receive in a round. In round 0 it says that the rank has
 * joined. */
static file_name message_file(const gs_group *group, int64_t round, int rank) {
  file_name name;
  snprintf(name.text, sizeof name.text, "%s-%d-%d", group->id.bytes, (int)round, rank);
  return name;
}

static void send_to(const gs_group *group, int64_t round, int rank, const void *data,
                    int64_t bytes) {
  file_name draft = message_file(group, -1, group->rank);
  FILE *file = fopen(draft.text, "w");
  mock_require(file && fwrite(data, 1, (size_t)bytes, file) == (size_t)bytes && fclose(file) == 0 &&
                   rename(draft.text, message_file(group, round, rank).text) == 0,
               "the working folder takes files");
}

static gsyrk_status await(const gs_group *group, int64_t round, int rank, gs_error *error) {
  for (int waited = 0; access(message_file(group, round, rank).text, F_OK) != 0; waited++) {
    if (waited > 1000 * group->timeout)
      return GS_FAIL(error, GSYRK_FAILED, "mock NCCL had no answer for %g s", group->timeout);
    usleep(1000);
  }
  return GSYRK_OK;
}

gsyrk_status mock_group_load(gs_error *error) {
  MOCK_STEP("group_load");
  return GSYRK_OK;
}

gsyrk_status mock_group_id(gs_group_id *id, gs_error *error) {
  MOCK_STEP("group_id");
  static int made;
  snprintf(id->bytes, sizeof id->bytes, "nccl-%d-%d", (int)getpid(), made++);
  return GSYRK_OK;
}

gsyrk_status mock_group_join(const gs_group_id *id, int rank, int ranks, double timeout,
                             gs_group **group, gs_error *error) {
  MOCK_STEP("group_join");
  gs_group joined = {.id = *id, .rank = rank, .ranks = ranks, .timeout = timeout};
  send_to(&joined, 0, rank, "", 0);
  for (int peer = 0; peer < ranks; peer++) GS_TRY(await(&joined, 0, peer, error));
  *group = malloc(sizeof joined);
  mock_require(*group, "memory for a group");
  **group = joined;
  return GSYRK_OK;
}

static gsyrk_status send_piece(mock_task *task, gs_error *error) {
  (void)error;
  const gs_group *group = task->owner;
  void *memory = mock_resolve(GS_DEVICE_MEMORY, task->to, task->bytes);
  for (int peer = 0; peer < group->ranks; peer++)
    if (peer != group->rank) send_to(group, task->round, peer, memory, task->bytes);
  return GSYRK_OK;
}

static gsyrk_status receive_piece(mock_task *task, gs_error *error) {
  const gs_group *group = task->owner;
  void *memory = mock_resolve(GS_DEVICE_MEMORY, task->to, task->bytes);
  if (mock_is_faulty("stall")) return await(group, -2, group->rank, error);
  GS_TRY(await(group, task->round, group->rank, error));
  FILE *file = fopen(message_file(group, task->round, group->rank).text, "r");
  mock_require(file && fread(memory, 1, (size_t)task->bytes, file) == (size_t)task->bytes &&
                   fgetc(file) == EOF && fclose(file) == 0,
               "all ranks broadcast the same size");
  unlink(message_file(group, task->round, group->rank).text);
  return GSYRK_OK;
}

static gsyrk_status send_unless_stalled(mock_task *task, gs_error *error) {
  const gs_group *group = task->owner;
  return mock_is_faulty("stall") ? await(group, -2, group->rank, error) : send_piece(task, error);
}

gsyrk_status mock_group_broadcast(gs_group *group, void *memory, int64_t bytes, int root,
                                  void *stream, gs_error *error) {
  MOCK_STEP("group_broadcast");
  group->stream = stream;
  return mock_enqueue(stream,
                      (mock_task){root == group->rank ? send_unless_stalled : receive_piece, group,
                                  memory, .bytes = bytes, .round = ++group->broadcasts},
                      error);
}

/* A piece leaves as early as the streams allow, and arrives as late. */
gsyrk_status mock_group_gather(gs_group *group, void *memory, const gs_piece *pieces, void *stream,
                               gs_error *error) {
  MOCK_STEP("group_gather");
  group->stream = stream;
  void *followed = mock_take_followed(stream);
  for (int root = 0; root < group->ranks; root++) {
    mock_task task = {root == group->rank ? send_piece : receive_piece, group,
                      (char *)memory + pieces[root].offset, .bytes = pieces[root].bytes,
                      .round = ++group->broadcasts};
    if (task.bytes == 0) continue;
    if (root != group->rank)
      GS_TRY(mock_enqueue(stream, task, error));
    else
      GS_TRY(followed ? mock_enqueue(followed, task, error) : send_piece(&task, error));
  }
  return GSYRK_OK;
}

gsyrk_status mock_group_wait(gs_group *group, void *stream, gs_error *error) {
  (void)group;
  return mock_stream_wait(stream, error);
}

void mock_group_leave(gs_group *group) {
  if (group->stream) mock_cancel(group->stream, group);
  free(group);
}
