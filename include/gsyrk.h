/* gsyrk: Gram matrices of gathered vectors, in batches, on the CPU or a CUDA GPU.
 *
 * Descriptors begin with their own size, grow only at the end, and take zero as "the default":
 *
 *     gsyrk_problem problem = {.size = sizeof problem, .source = table, ...};
 *
 * A context serves one thread at a time; different contexts may be used at once. The library never
 * prints or exits.
 */
#ifndef GSYRK_H
#define GSYRK_H

#include <stddef.h>
#include <stdint.h>

#define GSYRK_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Limits: the side of G, and the bytes of one matrix of a product. */
#define GSYRK_MAX_GRAM_SIDE 8192
#define GSYRK_MAX_SOLVE_SIDE 1024
#define GSYRK_MAX_PAGE_BYTES (INT64_C(1) << 30)

typedef enum gsyrk_status {
  GSYRK_OK = 0,
  GSYRK_INVALID = 1,   /* an argument is wrong or past a limit; nothing was computed */
  GSYRK_BAD_INDEX = 2, /* an index or an offset is out of range */
  GSYRK_NO_DEVICE = 3, /* the device, its driver or a library that it needs is missing */
  GSYRK_NO_MEMORY = 4,
  GSYRK_FAILED = 5 /* the device or the system failed */
} gsyrk_status;

typedef enum gsyrk_type {
  GSYRK_DEFAULT_TYPE = 0,
  GSYRK_F16 = 1,
  GSYRK_BF16 = 2,
  GSYRK_F32 = 3,
  GSYRK_F64 = 4,
  GSYRK_I32 = 5,
  GSYRK_I64 = 6
} gsyrk_type;

typedef enum gsyrk_device { GSYRK_CPU = 0, GSYRK_CUDA = 1 } gsyrk_device;

typedef enum gsyrk_kernel {
  GSYRK_KERNEL_AUTO = 0,  /* the fused kernels */
  GSYRK_KERNEL_CUBLAS = 1 /* gather, then cuBLAS: a baseline and a cross-check; CUDA only */
} gsyrk_kernel;

typedef enum gsyrk_form { GSYRK_OUTER = 0, GSYRK_INNER = 1 } gsyrk_form;

typedef enum gsyrk_centering {
  GSYRK_CENTER_NONE = 0,
  GSYRK_CENTER_MEAN = 1, /* the batch's own weighted mean */
  GSYRK_CENTER_GIVEN = 2 /* a row of `centers` */
} gsyrk_centering;

/* From the batch's count of entries that are not padding, and never below 1. */
typedef enum gsyrk_divisor {
  GSYRK_DIVIDE_NONE = 0,
  GSYRK_DIVIDE_N = 1,
  GSYRK_DIVIDE_N_MINUS_1 = 2
} gsyrk_divisor;

typedef enum gsyrk_order { GSYRK_ROW_MAJOR = 0, GSYRK_COLUMN_MAJOR = 1 } gsyrk_order;

/* Where and how a context computes. */
typedef struct gsyrk_config {
  size_t size;
  gsyrk_device device;
  int32_t ordinal; /* CUDA: which GPU */
  int32_t threads; /* CPU: 0 is OpenMP's default */
  gsyrk_kernel kernel;
} gsyrk_config;

/* One matrix G per batch. With x_j = source[index_j] - c over the entries that are not padding:
 *
 *     outer   S = sum(w_j x_j x_j') / d + B      b = sum(r_j x_j)      side = dim
 *     inner   S[j,k] = x_j . x_k / d             b = r                 side = length
 *     both    G = S + (ridge + ridge_trace * t) I,   t = trace(S) if that is positive, else 1
 *
 * In the inner form padding keeps its place, as a zero row and column.
 *
 * Arithmetic is in f64 if the source or the output is, else in f32; "real" below is that type.
 * Arrays are row-major, aligned to their element, and in the memory of the context's device.
 */
typedef struct gsyrk_problem {
  size_t size;

  const void *source;     /* [vectors, source_stride] */
  gsyrk_type source_type; /* a float type; f32 by default */
  gsyrk_type out_type;    /* a float type; by default f64 for an f64 source, else f32 */
  int64_t vectors;
  int64_t dim;           /* values used of each vector */
  int64_t source_stride; /* values from one vector to the next; dim by default */

  const void *indices;   /* [batches, length], or [entries] with offsets */
  gsyrk_type index_type; /* i32 (the default) or i64 */
  int32_t index_base;    /* the index of the first vector: 0 or 1 */
  int64_t batches;
  int64_t length;         /* of each list. With offsets: no list is longer; the outer form takes 0
                             for "unknown", at some cost in speed */
  const int64_t *offsets; /* optional, [batches + 1]: list l is indices[offsets[l]:offsets[l+1]] */
  int64_t entries;        /* with offsets: the size of indices */
  int64_t pad;            /* the stored index that means "no entry", if custom_pad; else -1 */
  int32_t custom_pad;

  gsyrk_form form;
  const void *weights; /* optional w, real, shaped like indices, of any sign; outer only */

  gsyrk_centering centering;
  gsyrk_type center_type; /* f32 or f64, whatever the arithmetic; real by default */
  const void *centers;    /* [batches, center_stride] */
  int64_t center_stride;  /* dim by default */

  gsyrk_divisor divisor;
  int32_t packed;   /* write each lower triangle alone, row by row: side (side + 1) / 2 values */
  const void *base; /* optional B, real, [dim, dim]; only its lower triangle is read; outer only */
  double ridge;     /* for every batch, unless ridges is given */
  const void *ridges; /* optional, real, [batches] */
  double ridge_trace;

  const void *rhs;  /* optional r, real, shaped like indices */
  double rhs_value; /* r of every entry, unless rhs is given */
} gsyrk_problem;

/* One product per batch: out = alpha op(a) op(b) + beta c, with op(a) m by k and op(b) k by n.
 *
 * Leading dimensions and strides count values, as in cuBLAS: a leading dimension leads from one row
 * of a stored matrix to the next (from column to column in column-major order), and a stride from
 * one matrix, or page, to the next. A leading dimension of 0 means no gaps. A stride of 0 gives
 * every batch the same page of an input, and leaves no gaps in the output.
 *
 * The output's pages must not overlap: they follow one another, or lie side by side in wider rows.
 *
 * Floats are summed as in gsyrk_problem. i32 is summed and written as i64, wrapping round.
 */
typedef struct gsyrk_product {
  size_t size;

  gsyrk_type type;     /* of a and b: a float type or i32; f32 by default */
  gsyrk_type out_type; /* by default f64 for f64, i64 for i32, else f32 */
  gsyrk_order order;
  int32_t trans_a, trans_b;
  int32_t scaled;     /* alpha and beta apply; without it they must be 0, and count as 1 and 0 */
  double alpha, beta; /* finite, and whole for i32; a and b are not read if alpha is 0 */
  int64_t m, n, k, batches;

  const void *a;
  int64_t lda, stride_a;
  const void *b;
  int64_t ldb, stride_b;
  const void *c; /* not read if beta is 0; may be the output itself, laid out the same */
  int64_t ldc, stride_c;
  int64_t ld_out, stride_out;
  gsyrk_type c_type; /* out_type (the default), or the type of the arithmetic */

  gsyrk_type index_type;             /* i32 (the default) or i64 */
  const void *a_indices, *b_indices; /* optional, [batches]: the page that each batch takes */
  int64_t a_pages, b_pages;          /* with indices: how many there are to choose from */
  int64_t index_base;                /* the index of the first page: 0 or 1 */

  int64_t count_overflows; /* add them to gsyrk_counts; on a GPU that can take a pass over out */
} gsyrk_product;

/* What was worth a warning in the calls since the last gsyrk_synchronize. */
typedef struct gsyrk_counts {
  size_t size;
  int64_t overflows;       /* written values that were finite until rounded to the output type */
  int64_t undefined_means; /* non-empty batches that are NaN because their weights sum to 0 */
  int64_t failed_solves;   /* batches whose info is not 0 */
} gsyrk_counts;

typedef struct gsyrk_context gsyrk_context;

/* The library's version, as "major.minor.patch". */
GSYRK_API const char *gsyrk_version(void);

/* Why this thread's latest failed call failed. */
GSYRK_API const char *gsyrk_last_error(void);

/* A null config means the CPU, with every default. */
GSYRK_API gsyrk_status gsyrk_create(const gsyrk_config *config, gsyrk_context **context);

/* Waits for the context's work, then frees it. Takes null. */
GSYRK_API void gsyrk_destroy(gsyrk_context *context);

/* The cudaStream_t that later calls enqueue on; the default stream at first. The CPU ignores it. */
GSYRK_API void gsyrk_set_stream(gsyrk_context *context, void *stream);

/* Writes G to gram, [batches, side, side] of out_type and exactly symmetric, and, in the outer form
 * and unless rhs is null, b to rhs, [batches, dim] of out_type.
 *
 * On the CPU the work is done, and a bad index reported, when the call returns. On a GPU the call
 * only enqueues, and gsyrk_synchronize reports. A bad index is never read through: its batch is
 * NaN and the others are right. Bad offsets are as safe, but leave no result to be trusted.
 */
GSYRK_API gsyrk_status gsyrk_gram(gsyrk_context *context, const gsyrk_problem *problem, void *gram,
                                  void *rhs);

/* Solves G x = b by Cholesky's method, writing x to solution, [batches, side] of out_type, and 0 to
 * info, [batches]. Where G is not positive definite beyond rounding, or G or b is not finite, info
 * is not 0 and x is NaN. An empty batch, and the inner form's padding, solve to 0. The problem must
 * not be packed. Waiting and bad indices are as for gsyrk_gram.
 */
GSYRK_API gsyrk_status gsyrk_solve(gsyrk_context *context, const gsyrk_problem *problem,
                                   void *solution, int32_t *info);

/* Writes each batch's product to out. Waiting and bad indices are as for gsyrk_gram; a batch with a
 * bad index is NaN, or 0 for i32.
 */
GSYRK_API gsyrk_status gsyrk_gemm(gsyrk_context *context, const gsyrk_product *product, void *out);

/* Waits for the stream, then reports and clears what earlier calls found. counts may be null. */
GSYRK_API gsyrk_status gsyrk_synchronize(gsyrk_context *context, gsyrk_counts *counts);

#ifdef __cplusplus
}
#endif

#endif
