#include "run/spool.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/output/create.h"

struct gs_spool {
  const gs_plan *plan;
  int file;
  gs_slice blocks; /* those of them that are not done */
  bool failed;
};

static bool gains(const gs_job *job) {
  bool slow = false;
  for (const gs_part *part = job->parts; part < job->parts + GS_MAX_PARTS; part++) {
    if (!part->array) continue;
    if (part->streamed) return false; /* the first pass does not have its blocks whole */
    slow = slow || part->array->slow_to_reread;
  }
  return slow;
}

gs_spool *gs_spool_open(const gs_plan *plan, const gs_names *names) {
  if (!gains(plan->job)) return NULL;
  /* The spools of all ranks may take half of what the output leaves. */
  double spare = (double)gs_free_bytes(names) - (double)gs_plan_output_bytes(plan);
  if (2 * (double)plan->blocks * (double)plan->input_bytes > spare) return NULL;
  char path[PATH_MAX + sizeof ".XXXXXX"];
  snprintf(path, sizeof path, "%s.XXXXXX", names->partial);
  gs_spool *spool = malloc(sizeof *spool);
  int file = spool ? mkostemp(path, O_CLOEXEC) : -1;
  if (file < 0) {
    free(spool);
    return NULL;
  }
  unlink(path);
  *spool = (gs_spool){.plan = plan, .file = file};
  return spool;
}

static off_t place_of(const gs_spool *spool, int64_t block) {
  return (block - spool->blocks.start) * spool->plan->input_bytes;
}

void gs_spool_put(gs_spool *spool, int64_t block, const void *inputs) {
  if (!spool || spool->failed || spool->plan->done[block]) return;
  if (spool->blocks.stop == 0) spool->blocks.start = block;
  spool->blocks.stop = block + 1;
  int64_t bytes = gs_plan_block(spool->plan, block).bytes;
  spool->failed = pwrite(spool->file, inputs, (size_t)bytes, place_of(spool, block)) != bytes;
  /* A quota may have been reached, and the output needs the room. */
  if (spool->failed && ftruncate(spool->file, 0) == 0) spool->blocks = (gs_slice){0, 0};
}

bool gs_spool_get(const gs_spool *spool, int64_t block, void *inputs) {
  if (!spool || block < spool->blocks.start || block >= spool->blocks.stop) return false;
  int64_t bytes = gs_plan_block(spool->plan, block).bytes;
  return pread(spool->file, inputs, (size_t)bytes, place_of(spool, block)) == bytes;
}

void gs_spool_close(gs_spool *spool) {
  if (spool) close(spool->file);
  free(spool);
}
