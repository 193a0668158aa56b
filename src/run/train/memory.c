/* Compares what the factors need with the memory of a GPU, or of a node. */
#include "run/train/memory.h"

#include <inttypes.h>
#include <unistd.h>

#define MIB (INT64_C(1) << 20)
#define SMALLEST_DEVICE_BYTES (4096 * MIB)

static gsyrk_status check_rank(const gs_placement *placement, int64_t needed, int64_t *allowance,
                               gs_error *error) {
  int64_t room = sysconf(_SC_PHYS_PAGES) / gs_world.node_ranks * sysconf(_SC_PAGESIZE);
  if (placement->device) {
    GS_TRY(gs_placement_device_memory(placement, allowance, error));
    room = *allowance;
  }
  if (needed <= room) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_INVALID,
                 "every rank holds all the factors, which with their working copies need %" PRId64
                 "M of %s memory, and rank %d may use %" PRId64 "M; lower --dim, or %s",
                 gs_ceil_div(needed, MIB), placement->device ? "GPU" : "its node's", gs_world.rank,
                 room / MIB,
                 placement->request.device_memory == room ? "raise --device-memory"
                 : placement->device                      ? "use --device cpu"
                 : gs_world.node_ranks > 1                ? "start fewer ranks on a node"
                                                          : "use a larger node");
}

gsyrk_status gs_check_memory(gs_placement *placement, const gs_als_settings *settings,
                             const int64_t rows[GS_SIDES], int64_t *allowance, gs_error *error) {
  GS_TRY(gs_placement_decide(placement, error));
  return gs_agree(check_rank(placement, gs_als_least_bytes(settings, rows), allowance, error),
                  error);
}

gsyrk_status gs_check_memory_early(gs_placement *placement, const gs_als_settings *settings,
                                   const int64_t rows[GS_SIDES], gs_error *error) {
  int64_t needed = gs_als_least_bytes(settings, rows), given = placement->request.device_memory;
  if (needed <= (given ? gs_min(given, SMALLEST_DEVICE_BYTES) : SMALLEST_DEVICE_BYTES))
    return GSYRK_OK;
  return gs_check_memory(placement, settings, rows, &(int64_t){0}, error);
}
