/* How a rank spends memory: on slots of the pipeline, and on its GPU. */
#pragma once

#include "run/placement.h"
#include "run/plan.h"

enum { GS_MOST_LANES = 2 };

typedef struct gs_budget {
  int lanes;              /* blocks on the device at once */
  int threads;            /* that compute on the CPU */
  bool staged;            /* picked operands stay on the host, the same on all ranks */
  int64_t staged_entries; /* whose rows a lane can hold at once */
} gs_budget;

gsyrk_status gs_budget_make(const gs_plan *plan, const gs_placement *placement, gs_budget *budget,
                            gs_error *error);

/* The rest are local. */

/* In values. A picked row is padded so that it can be read in aligned pieces of up to 16 bytes. */
int64_t gs_device_stride(const gs_operand *operand);

int64_t gs_slot_bytes(const gs_plan *plan);
int64_t gs_slot_count(const gs_plan *plan);

/* The slots, the plan, and the chunks that are held of the inputs of blocks. */
int64_t gs_host_buffer_bytes(const gs_plan *plan);

/* For a dry run: the operands on the host, and what a GPU needs to hold everything. */
int64_t gs_host_operand_bytes(const gs_job *job);
int64_t gs_unstaged_device_bytes(const gs_plan *plan);
