/* The back end under test: takes problems in host memory, and runs them in its own. */
#pragma once

#include "core/error.h"
#include "numbers.h"

gsyrk_status target_open(gsyrk_device kind, gsyrk_kernel kernel, gs_error *error);
void target_close(void);
const gsyrk_config *target_config(void);
gsyrk_context *target_context(void);

/* How a problem is put to the back end. None of this changes the right answer. */
typedef struct manner {
  bool solves, wants_rhs;
  bool misaligned;       /* every array is aligned to its element and no more */
  int64_t spread_stride; /* if not 0, the source is laid out anew with this stride */
  int64_t first_kept;    /* earlier batches are computed, but not brought back */
  int repeats;           /* further calls before the one gsyrk_synchronize */
  int32_t threads;       /* if not 0, on a fresh context with so many */
  bool hops;             /* the repeats go to other streams, and nothing orders them */
  bool captured;         /* a fresh context's first call goes into a graph, before its arrays are
                            filled, and the repeats are further launches */
} manner;

typedef struct outcome {
  gsyrk_status status; /* of the call, or else of the gsyrk_synchronize after it */
  gs_error message;
  gsyrk_counts counts;
  bool guards_intact;
  union { /* from first_kept on */
    char *gram, *solution, *out;
  };
  union {
    char *rhs;
    int32_t *info;
  };
} outcome;

/* Bytes for each batch in the first output, gram or solution, and in the second, rhs or info. */
int64_t first_output_bytes(const gsyrk_problem *problem, manner how);
int64_t second_output_bytes(const gsyrk_problem *problem, manner how);

/* The problem must have its defaults filled in. */
outcome target_run(const gsyrk_problem *problem, manner how);

typedef struct host_array {
  const void *values;
  gsyrk_type type;
  int64_t count;
} host_array;

/* Runs the product on copies of these arrays, whichever its own pointers are, unless they are null.
   `out` is what the output holds beforehand, and c is the output if the product's c is that. */
outcome target_gemm(const gsyrk_product *product, host_array a, host_array b, host_array c,
                    host_array out, manner how);
void outcome_free(outcome *result);

/* Whether a value still holds the NaN that outputs are filled with beforehand. */
bool is_unwritten(const void *array, gsyrk_type type, int64_t at);
/* Memory that is filled with it. */
void *allocate_unwritten(int64_t bytes);
