/* A job: an operation with its inputs open. This is all that src/run knows of an operation. A job
 * has
 *
 *   operands   arrays that every rank needs whole, such as gram's source;
 *   parts      arrays of which a block needs only its own batches, such as the indices;
 *   datasets   its outputs, with one row for each batch;
 *
 * and a library call that computes the datasets from the other two. No method of a job calls MPI.
 */
#pragma once

#include <string.h>

#include "core/error.h"
#include "io/array/indices.h"
#include "io/array/regroup.h"
#include "io/output/format.h"
#include "io/problem/array_set.h"
#include "io/problem/notes.h"

enum { GS_MAX_OPERANDS = 4, GS_MAX_COPIED = 2, GS_NO_PART = -1 };

enum { GS_OPERAND_READ_BYTES = 8 << 20 }; /* about this much of an operand is read at a time */

typedef struct gs_operand {
  const char *name; /* its option, without the dashes */
  int role;         /* its number among the job's input arrays */
  const gs_array_info *array;
  gsyrk_type type;
  int64_t rows, columns;
  int64_t rows_per_read;
  /* The part that holds indices of its rows (from 0, with -1 for padding), or GS_NO_PART. The rows
   * of an indexed operand may be padded, or staged from the host if the GPU cannot hold them all.
   */
  int index_part;
  bool unpadded; /* the library takes no stride for it */
} gs_operand;

typedef struct gs_job_part {
  const char *name;           /* its option, without the dashes */
  const gs_array_info *array; /* null if the job has no such part */
  gsyrk_type type;
  bool streamed; /* too large to read twice, so it is hashed as its block is computed */
} gs_job_part;

/* An input that goes into the output as it is, such as ids. */
typedef struct gs_copied_input {
  const char *name; /* null if the job has no such input */
  uint64_t hash;
} gs_copied_input;

/* Where the rows of an operand are. The stride counts elements. */
typedef struct gs_operand_rows {
  const void *data;
  int64_t count, stride;
} gs_operand_rows;

/* The arguments of one library call, for some consecutive batches of a block. The arrays are in the
 * memory of the device that computes. */
typedef struct gs_call {
  const gs_block *block;
  const void *inputs;            /* the parts of the whole block */
  int64_t first, batches;        /* within the block */
  void *results[GS_MAX_OUTPUTS]; /* of these batches, for each dataset; null past the last */
  gs_operand_rows operands[GS_MAX_OPERANDS];
} gs_call;

typedef enum gs_read_purpose {
  GS_READ_TO_COMPUTE,
  GS_READ_TO_CHECK /* adds to the job's counts, and may skip the streamed parts */
} gs_read_purpose;

typedef struct gs_job gs_job;

/* How a job's inputs are read. Operations with the same inputs share these. */
typedef struct gs_job_methods {
  /* For ragged lists only: reads the batches + 1 offsets from batch `first` on. */
  gsyrk_status (*read_offsets)(gs_job *job, int64_t first, int64_t batches, int64_t *offsets,
                               gs_error *error);
  /* For ragged lists only: sets the job's `length`, and the shapes and costs that depend on it. */
  gsyrk_status (*set_longest)(gs_job *job, int64_t longest, gs_error *error);

  /* Reads rows of an operand, and stores them `stride` elements apart. */
  gsyrk_status (*read_operand)(gs_job *job, int operand, int64_t first, int64_t rows, void *values,
                               int64_t stride, gs_error *error);
  /* Fills in a block's start, size and bytes from its batches and entries. */
  void (*lay_out)(const gs_job *job, gs_block *block);
  /* Reads and checks the parts of a block that has been laid out. */
  gsyrk_status (*read_block)(gs_job *job, const gs_block *block, gs_read_purpose purpose,
                             void *inputs, gs_error *error);
  /* Describes how the input was read. Call it once the index counts of all ranks are summed. */
  void (*describe)(const gs_job *job, gs_input_notes *notes);
  /* Closes the inputs and frees the job. */
  void (*close)(gs_job *job);
} gs_job_methods;

/* Makes the library call. It runs on a worker thread, so it must not use HDF5. */
typedef gsyrk_status gs_library_call(const gs_job *job, gsyrk_context *context,
                                     const gs_call *call);

/* Changes a block's results from what the library gives to what the datasets hold. The call is for
 * the whole block, with its arrays on the host and no operands. It runs on a worker thread too. */
typedef gsyrk_status gs_rearrangement(const gs_job *job, const gs_call *call, gs_error *error);

/* An operation keeps its own state in a struct whose first member is this. */
struct gs_job {
  const gs_job_methods *methods;
  gs_library_call *compute;
  gs_rearrangement *rearrange; /* optional */
  gs_array_set *inputs;        /* its arrays are numbered like the parts */
  gsyrk_type arithmetic;       /* the type in which the sums are made */
  int64_t batches;             /* in the input */
  int64_t length;              /* the entries of each batch; if they are ragged, of the longest */
  int offsets;                 /* the part that holds a block's offsets; GS_NO_PART unless ragged */
  /* Set if the same input values in other shapes could give other results of the same shape. The
   * shapes are then compared too when an output is continued. */
  bool shapes_matter;
  /* Null unless the lists are collected by scans of a sparse matrix. A rank then says which blocks
   * it will read, with gs_plan_expect, and takes none from other ranks. */
  gs_regrouping *regrouping;

  gs_operand operands[GS_MAX_OPERANDS];
  gs_job_part parts[GS_MAX_PARTS];
  gs_dataset datasets[GS_MAX_OUTPUTS]; /* gs_plan_begin sets each one's shape[0] */
  int operand_count, dataset_count;
  gs_index_counts index_counts[2];       /* for each array of indices */
  int64_t noted_batches;                 /* for a note: counted and summed as the indices are */
  gs_copied_input copied[GS_MAX_COPIED]; /* set on rank 0 */
  gs_extras extras;                      /* writes them */

  /* Estimates for planning. */
  double batch_flops, entry_flops;
  bool large_blocks;            /* a batch writes so little that it takes many to fill a GPU */
  int64_t extra_device_scratch; /* bytes that a call may take on a GPU, beyond those of gram */
  double cpu_thread_scratch;    /* bytes that each thread takes on the CPU; 0 if they are few */
};

/* Appends an output to the job's datasets. */
static inline void gs_job_add_dataset(gs_job *job, gs_dataset dataset) {
  job->datasets[job->dataset_count++] = dataset;
}

/* The number of the operand that has this role, or -1. */
static inline int gs_job_operand(const gs_job *job, int role) {
  int operand = job->operand_count - 1;
  while (operand >= 0 && job->operands[operand].role != role) operand--;
  return operand;
}

/* Which of `results` belongs to the dataset of this name; null if the job has none. */
static inline void *gs_job_result(const gs_job *job, void *const *results, const char *name) {
  for (int d = 0; d < job->dataset_count; d++)
    if (strcmp(job->datasets[d].name, name) == 0) return results[d];
  return NULL;
}
