/* How a rank spends its memory in a pass: on the ring buffer, on threads, and on its GPU. */
#pragma once

#include "run/pass/plan.h"
#include "run/ranks/resources.h"

typedef struct gs_budget {
  int workers;
  int threads;            /* that compute on the CPU */
  int read_threads;       /* that read blocks; the main thread always does */
  bool staged;            /* the indexed operands stay on the host; the same on all ranks */
  int64_t staged_entries; /* how many entries' rows a worker can stage at once */
  int64_t solve_scratch;  /* for gsyrk_config: 0 unless a worker has less than it could use */
} gs_budget;

/* Fits the job into the rank's memory and its GPU's, or fails with what it would need. */
gsyrk_status gs_budget_make(const gs_plan *plan, const gs_placement *placement, gs_budget *budget,
                            gs_error *error);

/* The elements from one row of an operand to the next on a GPU. The rows of an indexed operand are
 * padded, so that kernels can load them in aligned pieces of up to 16 bytes. */
int64_t gs_device_stride(const gs_operand *operand);

/* One block is read, one computed and one stored at a time. */
enum { GS_MIN_SLOTS = 3 };

/* The size of a slot of the ring buffer, and how many slots there are. */
int64_t gs_slot_bytes(const gs_plan *plan);
int64_t gs_slot_count(const gs_plan *plan);

/* The host memory of a rank's slots, plan and chunk caches. */
int64_t gs_host_buffer_bytes(const gs_plan *plan);

/* The memory that the operands take on a node. */
int64_t gs_host_operand_bytes(const gs_job *job);

/* The GPU memory that a job needs to run without staging. */
int64_t gs_unstaged_device_bytes(const gs_plan *plan);
