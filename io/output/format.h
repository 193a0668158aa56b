/* The structures of the output file and their checksums, as docs/output-format.md defines them. */
#pragma once

#include <stdbool.h>

#include "core/error.h"

enum {
  GS_FORMAT_VERSION = 2, /* of new files; files of format 1 are read and continued too */
  GS_MAX_OUTPUTS = 16,   /* result datasets: a limit of this program, not of the format */
  GS_MAX_STREAMED = 3
};

#define GS_JOB_GROUP "gsyrk"
#define GS_BLOCKS_DATASET GS_JOB_GROUP "/blocks"
#define GS_LEDGER_DATASET GS_JOB_GROUP "/ledger"
#define GS_TRAILER_DATASET GS_JOB_GROUP "/trailer"

/* A dataset of results. Its first extent counts batches. */
typedef struct gs_dataset {
  const char *name;
  gsyrk_type type;
  int rank;
  int64_t shape[3];
} gs_dataset;

/* What a file records about the job that it belongs to. */
typedef struct gs_record {
  const char *version, *command;
  const char *options, *reading, *inputs; /* JSON objects */
  const char *directory;                  /* where the job was started */
  const char *arithmetic;                 /* the name of a type; null in format 1 */
  char **arguments;                       /* the command line after the program's name */
  int argument_count;
} gs_record;

/* The record's single strings, and the attributes that store them. */
typedef struct gs_record_field {
  const char *owner, *name;
  size_t offset; /* in gs_record */
  int since;     /* the first format that has it */
} gs_record_field;

enum { GS_RECORD_FIELDS = 7 };
extern const gs_record_field gs_record_fields[GS_RECORD_FIELDS];

/* Further datasets, which are written whole when the file is created. `file` is an hid_t. */
typedef struct gs_extras {
  gsyrk_status (*write)(const void *state, int64_t file, gs_error *error); /* null for none */
  const void *state;
  int count; /* at most */
} gs_extras;

/* Everything that is fixed when a file is created. */
typedef struct gs_contents {
  gs_record record;
  gs_dataset datasets[GS_MAX_OUTPUTS];
  int dataset_count;
  int64_t blocks;
  int64_t *firsts;  /* [blocks + 1]: block b holds the batches from firsts[b] to firsts[b + 1] */
  gs_extras extras; /* only for gs_output_create */
} gs_contents;

/* Where the datasets of an existing file begin, in bytes. */
typedef struct gs_layout {
  int format;
  int64_t file_bytes; /* the size that the file should have */
  int64_t ledger, results[GS_MAX_OUTPUTS];
  int64_t trailer; /* 0 in format 1, which has none */
} gs_layout;

/* The last bytes of a file. Writing blocks can bring a truncated file back to almost its full size,
 * with zeros where results were, but it cannot bring back the magic number. */
typedef struct gs_trailer {
  uint64_t run; /* the id of the latest run, or 0 if that ended without an error */
  uint64_t magic;
} gs_trailer;

#define GS_TRAILER_MAGIC UINT64_C(0x444e456b72797367) /* "gsyrkEND" */

/* The counts behind a job's warnings. `nonfinite` is a part of `failed`. */
typedef struct gs_warnings {
  int64_t overflows, undefined_means, failed, nonfinite;
} gs_warnings;

typedef struct gs_device_tag {
  char text[16]; /* "cpu", "cuda sm_90", "cublas sm_90" */
} gs_device_tag;

/* A block's row of the ledger, as format 2 stores it. All zeros means that it is not done. */
typedef struct gs_mark {
  uint64_t checksum;
  uint64_t streamed[GS_MAX_STREAMED]; /* hashes of the inputs that are read only once */
  gs_warnings warnings;
  gs_device_tag device;
  /* 0 once the block is known to be on disk. Until then, the id of the run that made it pending. */
  uint64_t pending;
  uint64_t seal; /* a hash of the fields above and of the block's number */
} gs_mark;

/* A mark as format 1 stores it. */
typedef struct gs_mark_1 {
  uint64_t checksum, streamed[GS_MAX_STREAMED];
  int64_t overflows, undefined_means, failed;
  gs_device_tag device;
  uint64_t seal;
} gs_mark_1;

/* The bytes that one batch takes in this dataset. */
int64_t gs_batch_bytes(const gs_dataset *dataset);

/* The bytes that one batch takes in all of the datasets. */
int64_t gs_result_bytes(const gs_dataset *datasets, int count);

/* The number of batches in a block. */
int64_t gs_block_batches(const gs_contents *contents, int64_t block);

/* The checksum of one block, whose values in each dataset are at `results`. */
uint64_t gs_checksum(const gs_dataset *datasets, int count, void *const *results, int64_t batches);

/* The record's strings, chained from `seed`. */
uint64_t gs_record_checksum(const gs_record *record, uint64_t seed);

/* The checksum of the record, the datasets' names and the blocks. Format 2 stores it. */
uint64_t gs_contents_checksum(const gs_contents *contents);

/* The size of a row of the ledger in this format. */
int64_t gs_mark_bytes(int format);

/* Seals a mark, and stores it in `row` as this format does. */
void gs_mark_encode(const gs_mark *mark, int64_t block, int format, void *row);

/* The mark in a row of the ledger: all zeros if the row is blank, torn, damaged or misplaced. */
gs_mark gs_mark_decode(const void *row, int64_t block, int format);

/* Adds the counts of `more` to `sum`. */
void gs_warnings_add(gs_warnings *sum, const gs_warnings *more);
