/* Starts and ends MPI, and wraps the collectives by which the ranks share values and failures. */
#include "run/ranks/world.h"

#include <inttypes.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernels/problem.h"
#include "run/ranks/clock.h"
#include "run/ranks/signals.h"
#include "run/ranks/watchdog.h"

gs_world_info gs_world;

/* The number in the first of these environment variables that is set, or -1. */
static int first_set(const char *const *names) {
  for (; *names; names++) {
    const char *number = getenv(*names);
    if (number) return (int)strtol(number, NULL, 10);
  }
  return -1;
}

int gs_launched_rank(void) {
  return first_set((const char *[]){"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", NULL});
}

int gs_launched_tasks(void) {
  return first_set(
      (const char *[]){"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", NULL});
}

/* Defaults for Open MPI, which the user's own settings override. */
static void tune_open_mpi(void) {
  /* Prefer ROMIO for MPI-IO, because after a kill OMPIO leaves lock files and semaphores behind. */
  setenv("OMPI_MCA_io_ompio_priority", "1", 0);
  if (gs_launched_rank() >= 0) return;
  /* One rank needs no daemon and no network, and starts much sooner without them. */
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  setenv("OMPI_MCA_pml", "ob1", 0);
  setenv("OMPI_MCA_btl", "self", 0);
  /* Nor does it need hwloc's survey of devices, which may start the GPU's OpenCL driver. */
  setenv("HWLOC_COMPONENTS", "-linuxio,-pci,-opencl,-gl", 0);
  /* Processes without a launcher would share one session folder, and the first to end would
   * remove it while the others use it. */
  const char *temporary = getenv("TMPDIR");
  char session[PATH_MAX];
  snprintf(session, sizeof session, "%s/gsyrk.XXXXXX", temporary ? temporary : "/tmp");
  if (mkdtemp(session) && rmdir(session) == 0) setenv("OMPI_MCA_orte_top_session_dir", session, 0);
}

void gs_world_start(double timeout) {
  gs_world_info *world = &gs_world;
  tune_open_mpi();
  MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
  gs_signals_install(); /* what MPI has loaded may have replaced the handlers */
  MPI_Comm_rank(MPI_COMM_WORLD, &world->rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world->ranks);
  world->timeout = timeout;
  if (world->ranks > 1) gs_watchdog_start(world->rank, timeout);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &world->node);
  MPI_Comm_rank(world->node, &world->node_rank);
  MPI_Comm_size(world->node, &world->node_ranks);
  world->nodes = world->node_rank == 0;
  MPI_Comm_split(MPI_COMM_WORLD, world->nodes ? 0 : MPI_UNDEFINED, 0, &world->node_leaders);
  gs_allreduce(&world->nodes, 1, MPI_INT, MPI_SUM);
}

void gs_world_finish(void) {
  /* A launcher kills all ranks when one exits with a failure, so wait until rank 0 has printed. */
  gs_allreduce_max(0);
  if (gs_world.ranks > 1) gs_heartbeat_stop();
  if (gs_world.node_leaders != MPI_COMM_NULL) MPI_Comm_free(&gs_world.node_leaders);
  MPI_Comm_free(&gs_world.node);
  MPI_Finalize();
}

bool gs_request_test(MPI_Request *request) {
  int completed = 0;
  MPI_Test(request, &completed, MPI_STATUS_IGNORE);
  if (completed) gs_watchdog_reset();
  return completed;
}

/* MPI_Wait would spin, and take a core from the ranks that are still at work. */
void gs_request_wait(MPI_Request *request) {
  for (double began = gs_now(); !gs_request_test(request);) {
    if (gs_now() - began < 0.002)
      sched_yield();
    else
      usleep(200);
  }
}

void gs_allreduce(void *values, int64_t count, MPI_Datatype type, MPI_Op operation) {
  int size = 1;
  MPI_Type_size(type, &size);
  for (int64_t at = 0, step = GS_LARGEST_MESSAGE / size; at < count; at += step) {
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, (char *)values + at * size, (int)gs_min(step, count - at), type,
                   operation, MPI_COMM_WORLD, &request);
    gs_request_wait(&request);
  }
}

int64_t gs_allreduce_max(int64_t value) {
  gs_allreduce(&value, 1, MPI_INT64_T, MPI_MAX);
  return value;
}

void gs_broadcast_from(int root, void *data, int64_t bytes, MPI_Comm ranks) {
  for (int64_t at = 0; at < bytes; at += GS_LARGEST_MESSAGE)
    MPI_Bcast((char *)data + at, (int)gs_min(GS_LARGEST_MESSAGE, bytes - at), MPI_BYTE, root,
              ranks);
}

gsyrk_status gs_first_failure(gsyrk_status status, gs_error *error) {
  int ranks = gs_world.ranks;
  /* Each rank's key is such that the largest belongs to the lowest rank that failed or, if none
   * did, to the lowest that stopped. */
  int64_t severity = status == GS_STOPPED ? 1 : 2;
  int64_t worst =
      gs_allreduce_max(status == GSYRK_OK ? 0 : severity * ranks + ranks - 1 - gs_world.rank);
  if (worst == 0) return GSYRK_OK;
  int failed_rank = ranks - 1 - (int)(worst % ranks);
  int code = (int)status;
  MPI_Bcast(&code, 1, MPI_INT, failed_rank, MPI_COMM_WORLD);
  MPI_Bcast(error->text, sizeof error->text, MPI_CHAR, failed_rank, MPI_COMM_WORLD);
  return (gsyrk_status)code;
}

int64_t gs_even_share_start(int64_t count, int rank) {
  return count / gs_world.ranks * rank + count % gs_world.ranks * rank / gs_world.ranks;
}

void *gs_allocate_all(int64_t count, size_t size, gs_error *error) {
  void *memory = calloc((size_t)gs_max(count, 1), size);
  int64_t lacking = gs_allreduce_max(memory ? 0 : count * (int64_t)size);
  if (!lacking) return memory;
  free(memory);
  gs_error_set(error, "out of memory: a rank could not get %" PRId64 " bytes", lacking);
  return NULL;
}
