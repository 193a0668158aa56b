/* Format 1 of the output file, as docs/output-format.md fixes it. */
#pragma once

#include <stdbool.h>

#include "gsyrk.h"

enum { GS_FORMAT_VERSION = 1, GS_MAX_OUTPUTS = 2, GS_MAX_STREAMED = 3 };

#define GS_BOOKKEEPING "gsyrk"
#define GS_BLOCKS_DATASET GS_BOOKKEEPING "/blocks"
#define GS_LEDGER_DATASET GS_BOOKKEEPING "/ledger"

/* A dataset of results. Its first extent counts batches. */
typedef struct gs_dataset {
  const char *name;
  gsyrk_type type;
  int rank;
  int64_t shape[3];
} gs_dataset;

/* What a file says about the job that it belongs to. */
typedef struct gs_record {
  const char *version, *command;
  const char *options, *reading, *inputs; /* JSON objects */
  const char *directory;                  /* where the job was started */
  char **arguments;                       /* what followed the program's name */
  int argument_count;
} gs_record;

/* All that is fixed when a file is created. */
typedef struct gs_contents {
  gs_record record;
  gs_dataset datasets[GS_MAX_OUTPUTS];
  int dataset_count;
  int64_t blocks;
  int64_t *firsts; /* [blocks + 1]: block b holds the batches from firsts[b] to firsts[b + 1] */
} gs_contents;

typedef struct gs_warnings {
  int64_t overflows, undefined_means, failed;
} gs_warnings;

typedef struct gs_device_tag {
  char text[16]; /* "cpu", "cuda sm_90", "cublas sm_90" */
} gs_device_tag;

/* A block's row of the ledger. A valid seal promises that the block is on disk. */
typedef struct gs_mark {
  uint64_t checksum;
  uint64_t streamed[GS_MAX_STREAMED]; /* hashes of inputs that no earlier pass has read */
  gs_warnings warnings;
  gs_device_tag device;
  uint64_t seal;
} gs_mark;

int64_t gs_batch_bytes(const gs_dataset *dataset);

/* The bytes that one batch takes in all of the datasets. */
int64_t gs_result_bytes(const gs_dataset *datasets, int count);

/* Of one block, whose values in each dataset are at `results`. */
uint64_t gs_checksum(const gs_dataset *datasets, int count, void *const *results, int64_t batches);

void gs_mark_seal(gs_mark *mark, int64_t block);

/* False for a row that is blank, torn, damaged or out of place. */
bool gs_mark_is_sealed(const gs_mark *mark, int64_t block);

void gs_warnings_add(gs_warnings *sum, const gs_warnings *more);
