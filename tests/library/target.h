/* The back end under test: takes problems in host memory, and runs them in its own. */
#pragma once

#include "core/error.h"
#include "numbers.h"

/* Open and close the back end, and give its config and its context. */
gsyrk_status target_open(gsyrk_device kind, gsyrk_kernel kernel, gs_error *error);
void target_close(void);
const gsyrk_config *target_config(void);
gsyrk_context *target_context(void);

/* The results that a call asks for besides G, b or a solution. */
typedef struct request {
  bool logdet, inverse; /* of a solve */
  bool mean, count;     /* either makes it a call of gsyrk_mean */
  bool values;          /* makes it a call of gsyrk_eigh */
  bool vectors, power;
  int64_t first_vector, vector_count;
  double exponent;
  int64_t apply_rows; /* 0 for the power itself */
} request;

/* How the library is called. None of this changes the right answer. */
typedef struct call_mode {
  bool solves, wants_rhs;
  request asks;
  const void *apply;     /* X, on the host */
  bool misaligned;       /* every array is aligned to its element and no more */
  int64_t spread_stride; /* if not 0, the source is laid out anew with this stride */
  int64_t first_kept;    /* earlier batches are computed, but not brought back */
  int repeats;           /* further calls before the one gsyrk_synchronize */
  int32_t threads;       /* if not 0, on a fresh context with so many */
  int64_t solve_scratch; /* likewise */
  bool other_streams;    /* the repeats go to other streams, and nothing orders them */
  bool captured;         /* a fresh context's first call goes into a graph, before its arrays are
                            filled, and the repeats are further launches */
} call_mode;

/* The arrays that gram, solve, eigh and mean write, in the order of an outcome's members. */
enum { FIRST_OUTPUT, SECOND_OUTPUT, LOGDET, INVERSE, VALUES, VECTORS, POWER, OUTPUTS };

typedef struct outcome {
  gsyrk_status status; /* of the call, or else of the gsyrk_synchronize after it */
  gs_error message;
  gsyrk_counts counts;
  bool guards_intact;
  union { /* from first_kept on; null unless asked for */
    char *outputs[OUTPUTS];
    struct {
      union {
        char *gram, *solution, *mean, *out;
      };
      union {
        char *rhs;
        int32_t *info;
        int64_t *count;
      };
      char *logdet, *inverse, *values, *vectors, *power;
    };
  };
} outcome;

/* Bytes for each batch in one of the outputs, or -1 if it is not asked for. */
int64_t output_bytes(const gsyrk_problem *problem, call_mode how, int which);

/* The eigenvectors that are asked for, and the rows of the power. */
int64_t vectors_asked(const gsyrk_problem *problem, request asks);
int64_t power_rows(const gsyrk_problem *problem, request asks);

/* Runs gram, solve, eigh or mean on copies of the problem's arrays. Its defaults must be filled in.
 */
outcome target_run(const gsyrk_problem *problem, call_mode how);

typedef struct host_array {
  const void *values;
  gsyrk_type type;
  int64_t count;
} host_array;

/* Runs the product with each of its pointers that is not null replaced by a copy of the array given
 * here. `out` is what the output holds beforehand, and serves as c if the product is in place. */
outcome target_gemm(const gsyrk_product *product, host_array a, host_array b, host_array c,
                    host_array out, call_mode how);

/* One of the arrays of a call. */
typedef struct call_array {
  void *pointer; /* the address of the argument that points to it, which may hold null */
  gsyrk_type type;
  int64_t count;
  bool written; /* it is brought back, and has guards */
} call_array;

typedef gsyrk_status library_function(gsyrk_context *context, const void *arguments);

/* Calls the function while each array's argument points to a copy on the target. */
outcome target_call(library_function *function, const void *arguments, const call_array *arrays,
                    int64_t count, call_mode how);

/* Frees the outcome's arrays. */
void outcome_free(outcome *result);

/* Whether a value still holds the NaN that outputs are filled with beforehand. */
bool is_unwritten(const void *array, gsyrk_type type, int64_t at);
/* Allocates memory that is filled with that NaN. */
void *allocate_unwritten(int64_t bytes);
