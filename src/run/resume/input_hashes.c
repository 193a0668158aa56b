/* Hashes a job's inputs block by block, so that an output can recognise its job, and a job can
 * notice a change. A part is a block's share of an input such as the indices. A streamed part is
 * too large to read twice, so its hash is stored in the block's mark in the output. */
#include "run/resume/input_hashes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "io/array/threads.h"
#include "io/output/reader.h"
#include "kernels/problem.h"
#include "run/pass/partition.h"
#include "run/ranks/phase.h"

enum { VALUES_PER_HASH = 4096, PIECE_BYTES = 32 << 10 };

/* A file that is touched again and again must not keep the job from finishing. After this many
 * rechecks, only the last one before the job finishes is made. */
enum { MAX_RECHECKS = 3 };

/* Whether the part is read twice: to hash it before the job starts, and to compute with it. */
static bool is_hashed_first(const gs_job_part *part) { return part->array && !part->streamed; }

/* Hashes a fixed number of values at a time, each with the previous hash as its seed. i32 is hashed
 * as i64, so that the stored type of the indices does not matter. Outputs store these hashes, so
 * this must not change. */
static uint64_t hash_part(const gs_plan *plan, const gs_block *block, int part,
                          const char *inputs) {
  gsyrk_type type = plan->job->parts[part].type;
  int64_t size = gs_type_size(type);
  int64_t count = block->size[part] / size;
  uint64_t hash = (uint64_t)(block->first - plan->range.start);
  for (int64_t at = 0; at < count; at += VALUES_PER_HASH) {
    const void *values = inputs + block->start[part] + at * size;
    int64_t n = gs_min(VALUES_PER_HASH, count - at);
    int64_t wide[VALUES_PER_HASH];
    for (int64_t v = 0; type == GSYRK_I32 && v < n; v++) wide[v] = ((const int32_t *)values)[v];
    hash = type == GSYRK_I32 ? XXH3_64bits_withSeed(wide, (size_t)n * sizeof *wide, hash)
                             : XXH3_64bits_withSeed(values, (size_t)(n * size), hash);
  }
  return hash;
}

typedef struct block_to_hash {
  const gs_plan *plan;
  const gs_block *block;
  const char *inputs;
  _Atomic uint64_t sum;
  uint64_t *streamed;
} block_to_hash;

/* A share is about the values that the same thread has just read, and still has in its cache. */
static void fingerprint_share(void *state, int share, int shares) {
  block_to_hash *hashed = state;
  uint64_t sum = 0;
  for (int p = 0; p < GS_MAX_PARTS; p++) {
    if (!is_hashed_first(&hashed->plan->job->parts[p])) continue;
    int64_t size = hashed->block->size[p], pieces = gs_ceil_div(size, PIECE_BYTES);
    for (int64_t piece = pieces * share / shares; piece < pieces * (share + 1) / shares; piece++) {
      int64_t at = hashed->block->start[p] + piece * PIECE_BYTES;
      sum += XXH3_64bits_withSeed(hashed->inputs + at,
                                  (size_t)gs_min(PIECE_BYTES, size - piece * PIECE_BYTES),
                                  (uint64_t)at);
    }
  }
  hashed->sum += sum;
}

/* A hash of a block's parts that are not streamed, by which the second reading notices a change.
 * No file stores it, so unlike hash_part it can be a sum over pieces, which threads share. */
static uint64_t fingerprint(const gs_plan *plan, const gs_block *block, const char *inputs) {
  block_to_hash hashed = {.plan = plan, .block = block, .inputs = inputs};
  gs_do_shares(gs_shares_for(block->bytes), fingerprint_share, &hashed);
  return hashed.sum;
}

/* Lists the streamed parts in the order in which a mark holds their hashes. Returns their count. */
static int find_streamed(const gs_job *job, int parts[GS_MAX_STREAMED]) {
  int count = 0;
  for (int p = 0; p < GS_MAX_PARTS && count < GS_MAX_STREAMED; p++)
    if (job->parts[p].array && job->parts[p].streamed) parts[count++] = p;
  return count;
}

bool gs_has_streamed_parts(const gs_job *job) {
  return find_streamed(job, (int[GS_MAX_STREAMED]){0}) > 0;
}

static gsyrk_status compare_streamed(const gs_plan *plan, int64_t b, gs_reader *reader,
                                     void *inputs, gs_input_hashes *hashes, gs_error *error) {
  gs_block block = gs_plan_block(plan, b);
  gs_mark mark;
  GS_TRY(gs_reader_marks(reader, b, 1, &mark, error));
  GS_TRY(plan->job->methods->read_block(plan->job, &block, GS_READ_TO_COMPUTE, inputs, error));
  int parts[GS_MAX_STREAMED];
  for (int s = find_streamed(plan->job, parts) - 1; s >= 0; s--)
    if (hash_part(plan, &block, parts[s], inputs) != mark.streamed[s])
      hashes->streamed_differs[parts[s]] = true;
  return GSYRK_OK;
}

/* hash_part is serial, so several blocks are read before their parts are hashed side by side. They
 * take no more memory than the ring buffer will. */
static int64_t blocks_in_group(const gs_plan *plan) {
  return gs_max(gs_min(gs_read_threads(), gs_slot_count(plan)), 1);
}

typedef struct group_to_hash {
  const gs_plan *plan;
  gs_interval blocks;
  const char *inputs;
  _Atomic int64_t taken; /* pairs of a part and a block */
  _Atomic uint64_t sums[GS_MAX_PARTS];
} group_to_hash;

static void hash_some_parts(void *state, int share, int shares) {
  (void)share, (void)shares;
  group_to_hash *group = state;
  const gs_plan *plan = group->plan;
  int64_t blocks = group->blocks.stop - group->blocks.start;
  for (int64_t pair = group->taken++; pair < GS_MAX_PARTS * blocks; pair = group->taken++) {
    int part = (int)(pair / blocks);
    if (!is_hashed_first(&plan->job->parts[part])) continue;
    gs_block block = gs_plan_block(plan, group->blocks.start + pair % blocks);
    group->sums[part] +=
        hash_part(plan, &block, part, group->inputs + pair % blocks * plan->input_bytes);
  }
}

/* Adds the hash of each part that is not streamed to its place in `sums`. */
static void hash_group(const gs_plan *plan, gs_interval blocks, const char *inputs,
                       uint64_t *sums) {
  group_to_hash group = {.plan = plan, .blocks = blocks, .inputs = inputs};
  gs_do_shares(gs_shares_for(plan->input_bytes * (blocks.stop - blocks.start)), hash_some_parts,
               &group);
  for (int p = 0; p < GS_MAX_PARTS; p++) sums[p] += group.sums[p];
}

static gsyrk_status hash_blocks(const gs_plan *plan, gs_interval blocks, gs_reader *reader,
                                char *inputs, gs_input_hashes *hashes, gs_error *error) {
  gs_interval group = {blocks.start, blocks.start};
  for (int64_t b = blocks.start; b < blocks.stop && gs_phase_poll(); b++) {
    gs_block block = gs_plan_block(plan, b);
    char *buffer = inputs + (b - group.start) * plan->input_bytes;
    if (reader && plan->done[b]) GS_TRY(compare_streamed(plan, b, reader, buffer, hashes, error));
    GS_TRY(plan->job->methods->read_block(plan->job, &block, GS_READ_TO_CHECK, buffer, error));
    hashes->blocks[b] = fingerprint(plan, &block, buffer);
    gs_phase_advance(block.batches);
    if (++group.stop < gs_min(group.start + blocks_in_group(plan), blocks.stop)) continue;
    hash_group(plan, group, inputs, hashes->parts);
    group.start = group.stop;
  }
  return GSYRK_OK;
}

/* The parts are read again to compute the blocks, unless all of those are done. */
static void expect_second_read(const gs_plan *plan) {
  for (int p = 0; p < GS_MAX_PARTS && !gs_plan_is_done(plan); p++)
    if (is_hashed_first(&plan->job->parts[p]))
      gs_array_set_will_read_twice(plan->job->inputs, p, gs_plan_output_bytes(plan));
}

gsyrk_status gs_hash_parts(const gs_plan *plan, const char *path, gs_input_hashes *hashes,
                           gs_error *error) {
  gs_job *job = plan->job;
  gs_interval my_blocks;
  GS_TRY(gs_partition_mine(plan, NULL, &my_blocks, error));
  hashes->blocks = gs_allocate_all(plan->blocks, sizeof *hashes->blocks, error);
  int64_t bytes = blocks_in_group(plan) * plan->input_bytes;
  void *inputs = hashes->blocks ? gs_allocate_all(bytes, 1, error) : NULL;
  if (!inputs) return GSYRK_NO_MEMORY;
  memset(job->index_counts, 0, sizeof job->index_counts);
  job->noted_batches = 0;
  expect_second_read(plan);
  gs_plan_expect(plan, my_blocks);

  gs_phase_begin("checking the input", "batches", 0, gs_plan_batches(plan));
  gs_reader *reader = NULL;
  gsyrk_status status = GSYRK_OK;
  if (path && gs_has_streamed_parts(job)) status = gs_reader_open(path, &reader, error);
  if (status == GSYRK_OK) status = hash_blocks(plan, my_blocks, reader, inputs, hashes, error);
  for (int p = 0; p < GS_MAX_PARTS && gs_world.rank == gs_world.ranks - 1; p++)
    if (status == GSYRK_OK && gs_phase_poll()) /* the last rank has read the furthest */
      status = gs_array_set_check_whole(job->inputs, job->parts[p].array, error);
  gs_reader_close(reader);
  free(inputs);
  GS_TRY(gs_phase_end(status, error));

  gs_allreduce(hashes->parts, GS_MAX_PARTS, MPI_UINT64_T, MPI_SUM);
  gs_allreduce(hashes->streamed_differs, GS_MAX_PARTS, MPI_C_BOOL, MPI_LOR);
  gs_allreduce(hashes->blocks, plan->blocks, MPI_UINT64_T, MPI_BOR);
  gs_allreduce(&job->noted_batches, 1, MPI_INT64_T, MPI_SUM);
  int64_t count_bytes = sizeof job->index_counts;
  gs_allreduce(job->index_counts, count_bytes / gs_type_size(GSYRK_I64), MPI_INT64_T, MPI_SUM);
  hashes->has_parts = true;
  return GSYRK_OK;
}

bool gs_input_hashes_are_in_doubt(const gs_job *job, const gs_input_hashes *hashes) {
  return job->inputs->files.touched && hashes->rechecks < MAX_RECHECKS;
}

static void hash_streamed(void *state, int share, int shares) {
  const block_to_hash *hashed = state;
  int parts[GS_MAX_STREAMED];
  int count = find_streamed(hashed->plan->job, parts);
  for (int s = share; s < count; s += shares)
    hashed->streamed[s] = hash_part(hashed->plan, hashed->block, parts[s], hashed->inputs);
}

gsyrk_status gs_read_hashed_block(const gs_plan *plan, const gs_input_hashes *hashes, gs_slot *slot,
                                  gs_error *error) {
  gs_job *job = plan->job;
  const gs_block *block = &slot->block;
  GS_TRY(job->methods->read_block(job, block, GS_READ_TO_COMPUTE, slot->inputs, error));
  if (fingerprint(plan, block, slot->inputs) != hashes->blocks[slot->index])
    return GS_FAIL(error, GSYRK_FAILED,
                   "the input changed while the job ran, in batches %" PRId64 ":%" PRId64,
                   block->first, block->first + block->batches);
  if (gs_input_hashes_are_in_doubt(job, hashes)) return GS_STOPPED;
  block_to_hash hashed = {plan, block, slot->inputs, .streamed = slot->mark.streamed};
  if (gs_has_streamed_parts(job))
    gs_do_shares((int)gs_min(gs_shares_for(block->bytes), GS_MAX_STREAMED), hash_streamed, &hashed);
  return GSYRK_OK;
}

void gs_input_hashes_set_operands(gs_input_hashes *hashes, const gs_operands *operands) {
  memcpy(hashes->operands, operands->hashes, sizeof hashes->operands);
  hashes->has_operands = true;
}

gsyrk_status gs_hash_inputs(const gs_plan *plan, const char *path, gs_input_hashes *hashes,
                            gs_error *error) {
  GS_TRY(gs_hash_parts(plan, path, hashes, error));
  gs_operands operands;
  GS_TRY(gs_operands_hash(plan->job, &operands, error));
  gs_input_hashes_set_operands(hashes, &operands);
  return GSYRK_OK;
}

void gs_input_hashes_free(gs_input_hashes *hashes) {
  free(hashes->blocks);
  *hashes = (gs_input_hashes){0};
}
