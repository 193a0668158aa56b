/* gsyrk: Gram matrices of gathered vectors, their solves and eigenvectors, and matrix products, in
 * batches, and the steps of a recommender, on the CPU or a CUDA GPU. For C11 and C++11. The library
 * never prints or exits.
 *
 * Descriptors begin with their own size, grow only at the end, and take zero as "the default":
 *
 *     gsyrk_problem problem = {.size = sizeof problem, .source = table, ...};
 *
 * So a program keeps working with later releases, and with earlier ones if it leaves their unknown
 * fields at zero. A descriptor is copied during the call; its arrays must last until the work is
 * done. No output may overlap an input or another output, except as stated for gsyrk_product's c.
 *
 * Threads. A context serves one thread at a time, and may pass from one to another. Any number of
 * contexts may be created, used and destroyed at once, and may read the same arrays.
 *
 * Devices. A GPU context works on its own GPU, whichever is current, and every function leaves the
 * calling thread's current device as it was.
 *
 * Streams. The functions that compute only enqueue on the context's stream, and so do their
 * allocations of scratch memory. There are two exceptions. The first call that needs a kernel,
 * cuBLAS or cuSOLVER loads it, which may wait for the GPU. And with GSYRK_KERNEL_CUBLAS, a large
 * solve with offsets waits for the stream to read them, unless it is being captured.
 *
 * Graphs. Those calls can be captured in a CUDA graph, also as a context's first call. The graph
 * keeps the descriptor's values and addresses, and reads the arrays anew at each launch. It reports
 * to the context, so it must not be launched after gsyrk_destroy. Scratch memory becomes allocation
 * nodes, with which CUDA allows one instance of a graph at a time, and no clone or child graph.
 */
#ifndef GSYRK_H
#define GSYRK_H

#include <stddef.h>
#include <stdint.h>

/* The release of this header; gsyrk_version gives that of the library. */
#define GSYRK_VERSION_MAJOR 0
#define GSYRK_VERSION_MINOR 2
#define GSYRK_VERSION_PATCH 0

#define GSYRK_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Limits: the side of G, the responses of a solve, the bytes of one matrix of a product, the
   factors of a row in ALS, and the length of a top list. */
#define GSYRK_MAX_GRAM_SIDE 8192
#define GSYRK_MAX_SOLVE_SIDE 1024
#define GSYRK_MAX_EIGH_SIDE 1024
#define GSYRK_MAX_RESPONSES 4096
#define GSYRK_MAX_PAGE_BYTES (INT64_C(1) << 30)
#define GSYRK_MAX_ALS_DIM 4096
#define GSYRK_MAX_TOP 4096

/* After any status but GSYRK_OK, gsyrk_last_error names the cause. */
typedef enum gsyrk_status {
  GSYRK_OK = 0,
  GSYRK_INVALID = 1,   /* an argument is wrong or past a limit; nothing was computed */
  GSYRK_BAD_INDEX = 2, /* an index or an offset is out of range */
  GSYRK_NO_DEVICE = 3, /* the device, its driver or a library that it needs is missing */
  GSYRK_NO_MEMORY = 4, /* on the host or the device; the outputs may be partly written */
  GSYRK_FAILED = 5     /* the device or the system failed; the outputs may be partly written */
} gsyrk_status;

/* The type of an array's values. Each field of this type lists those that it accepts. */
typedef enum gsyrk_type {
  GSYRK_DEFAULT_TYPE = 0,
  GSYRK_F16 = 1,  /* IEEE binary16 */
  GSYRK_BF16 = 2, /* bfloat16 */
  GSYRK_F32 = 3,  /* float */
  GSYRK_F64 = 4,  /* double */
  GSYRK_I32 = 5,  /* int32_t */
  GSYRK_I64 = 6   /* int64_t */
} gsyrk_type;

typedef enum gsyrk_device {
  GSYRK_CPU = 0, /* arrays are in host memory, and calls return when they are done */
  GSYRK_CUDA = 1 /* arrays are in memory that the GPU can reach, and calls only enqueue */
} gsyrk_device;

typedef enum gsyrk_kernel {
  GSYRK_KERNEL_AUTO = 0,  /* the fastest: gsyrk's own, and cuBLAS for some products */
  GSYRK_KERNEL_CUBLAS = 1 /* gather, then cuBLAS: a baseline and a cross-check; CUDA only */
} gsyrk_kernel;

/* Which Gram matrix is computed. A has a batch's vectors as its columns. */
typedef enum gsyrk_form {
  GSYRK_OUTER = 0, /* A A', dim by dim */
  GSYRK_INNER = 1  /* A' A, length by length */
} gsyrk_form;

/* The point c that is subtracted from a batch's vectors. */
typedef enum gsyrk_centering {
  GSYRK_CENTER_NONE = 0, /* the origin */
  GSYRK_CENTER_MEAN = 1, /* the batch's own weighted mean */
  GSYRK_CENTER_GIVEN = 2 /* the batch's row of `centers` */
} gsyrk_centering;

/* The divisor d, from the batch's n entries that are not padding. It is 1 for an empty batch. Where
   a sum makes d 0 or negative, the batch is NaN, and counts in undefined_means. */
typedef enum gsyrk_divisor {
  GSYRK_DIVIDE_NONE = 0,       /* 1 */
  GSYRK_DIVIDE_N = 1,          /* n */
  GSYRK_DIVIDE_N_MINUS_1 = 2,  /* n - 1, but at least 1 */
  GSYRK_DIVIDE_SUM = 3,        /* sum(w_j) */
  GSYRK_DIVIDE_SUM_MINUS_1 = 4 /* sum(w_j) - 1 */
} gsyrk_divisor;

/* How a product's matrices are stored. */
typedef enum gsyrk_order {
  GSYRK_ROW_MAJOR = 0,   /* as in C and NumPy */
  GSYRK_COLUMN_MAJOR = 1 /* as in cuBLAS, Fortran and MATLAB */
} gsyrk_order;

/* What alternating least squares (ALS) minimises. Each user and each item has a vector of factors.
 * s is the product of a user's with an item's, and r their rating, if one is stored. In the sums
 * over vectors v of both sides, n counts v's ratings, and N the vectors of the other side.
 *
 *     implicit  sum_all c (p - s)^2 + ridge sum |v|^2
 *               with a rating c = alpha |r| and p = (r > 0); without one, c = 1 and p = 0
 *     ials      sum_stored (1 - s)^2 + alpha sum_all s^2 + ridge sum (n + alpha N) |v|^2
 *     explicit  sum_stored (r - mean - user's bias - item's bias - s)^2 + ridge sum n |v|^2
 *               + bias_ridge sum bias^2
 */
typedef enum gsyrk_loss {
  GSYRK_LOSS_IMPLICIT = 0,
  GSYRK_LOSS_IALS = 1,
  GSYRK_LOSS_EXPLICIT = 2
} gsyrk_loss;

/* Where and how a context computes. */
typedef struct gsyrk_config {
  size_t size;         /* sizeof(gsyrk_config) */
  gsyrk_device device; /* the CPU by default */
  int32_t ordinal;     /* CUDA: which GPU, as cudaSetDevice counts them */
  int32_t threads;     /* CPU: how many each call may use, up to 4096; 0 is OpenMP's default */
  gsyrk_kernel kernel; /* the fastest by default */
  /* CUDA: the bytes of scratch memory in which a solve or eigh may keep its matrices. What exceeds
     256 MiB is for a transformed copy of the source, if there is a base, and for eigh past side
     256. 0 means 1,280 MiB. Less costs speed, and changes no result. */
  int64_t solve_scratch;
} gsyrk_config;

/* One matrix G per batch. With x_j = source[index_j] - c over the entries that are not padding:
 *
 *     outer   S = sum(w_j x_j x_j') / d + B      b = sum(r_j x_j)      side = dim
 *     inner   S[j,k] = x_j . x_k / d             b = r                 side = length
 *     both    G = S + (ridge + ridge_trace * t) I,   t = trace(S) if that is positive, else 1
 *
 * In the inner form padding keeps its place, as a zero row and column. A response y gives r_j =
 * w_j y[index_j] / d, so that the solution of G x = b is that of weighted least squares.
 *
 * Arithmetic is in f64 if the source or the output is, else in f32; "real" below is that type.
 * Arrays are row-major, aligned to their element, and in the memory of the context's device.
 */
typedef struct gsyrk_problem {
  size_t size; /* sizeof(gsyrk_problem) */

  const void *source;     /* [vectors, source_stride] */
  gsyrk_type source_type; /* a float type; f32 by default */
  gsyrk_type out_type;    /* a float type; by default f64 for an f64 source, else f32 */
  int64_t vectors;        /* how many the source holds */
  int64_t dim;            /* values used of each vector */
  int64_t source_stride;  /* values from one vector to the next; dim by default */

  const void *indices;    /* [batches, length], or [entries] with offsets; repeats count again */
  gsyrk_type index_type;  /* i32 (the default) or i64 */
  int32_t index_base;     /* the index of the first vector: 0 or 1 */
  int64_t batches;        /* how many lists there are; with none, a call does nothing */
  int64_t length;         /* of each list. With offsets: no list is longer; the outer form takes 0
                             for "unknown", at some cost in speed */
  const int64_t *offsets; /* optional, [batches + 1], counting from 0 whatever index_base is:
                             list l is indices[offsets[l]:offsets[l+1]] */
  int64_t entries;        /* with offsets: the size of indices */
  int64_t pad;            /* the stored index that means "no entry" */
  int32_t custom_pad;     /* if 0, pad is ignored and -1 means "no entry" */

  gsyrk_form form;     /* outer by default */
  const void *weights; /* optional w, real, shaped like indices, of any sign; outer only */

  gsyrk_centering centering; /* c; none by default */
  gsyrk_type center_type;    /* f32 or f64, whatever the arithmetic; real by default */
  const void *centers;       /* [batches, center_stride], with GSYRK_CENTER_GIVEN; else null */
  int64_t center_stride;     /* values from one centre to the next; dim by default */

  gsyrk_divisor divisor; /* d; 1 by default */
  int32_t packed;     /* if not 0, write lower triangles, row by row: side (side + 1) / 2 values */
  const void *base;   /* optional B, real, [dim, dim]; its lower triangle is read; outer only */
  double ridge;       /* for every batch, unless ridges is given */
  const void *ridges; /* optional, real, [batches] */
  double ridge_trace; /* a further ridge, as a fraction of the trace */

  const void *rhs;  /* optional r, real, shaped like indices */
  double rhs_value; /* r of every entry, unless rhs is given */

  const void *response; /* optional y, real, [vectors, responses], in place of rhs and rhs_value;
                           for a solution in the outer form only */
  int64_t responses;    /* how many systems each batch has, all with one G; 1 by default */

  const void *prior; /* optional, real, [batches, dim]: added to b; for a solution in the outer form
                        only, and not with a response */
} gsyrk_problem;

/* Where gsyrk_solve_into writes. All but info are of out_type, and NaN where info is not 0. They
 * ignore the inner form's padding, and are 0 in its places and for an empty batch.
 */
typedef struct gsyrk_solve_results {
  size_t size; /* sizeof(gsyrk_solve_results) */

  void *solution; /* [batches, responses, side] */
  int32_t *info;  /* [batches] */
  void *logdet;   /* optional, [batches]: the natural logarithm of G's determinant */
  void *inverse;  /* optional, [batches, side, side]: G's, exactly symmetric */
} gsyrk_solve_results;

/* The info of gsyrk_eigh is 0, or the first of these alone, or a sum of the other two. */
enum {
  GSYRK_NO_EIGENVALUES = 1, /* G is not finite, or the iteration failed: all results are NaN */
  GSYRK_NO_POWER = 2,       /* the power is NaN */
  GSYRK_NO_SOLUTION = 4     /* the solution is NaN */
};

/* What gsyrk_eigh computes, and where it writes. All results but info are of out_type. */
typedef struct gsyrk_eigh_results {
  size_t size; /* sizeof(gsyrk_eigh_results) */

  void *values;  /* [batches, side], ascending; the inner form's padding adds zeros */
  int32_t *info; /* [batches] */

  /* Optional, [batches, side, vector_count]. Column k belongs to value first_vector + k. Its
     component of the largest magnitude, or the first of those, is positive. */
  void *vectors;
  int64_t first_vector;
  int64_t vector_count; /* by default all from first_vector on */

  /* Optional: G to the power `exponent`, [batches, side, side] and exactly symmetric; or with
     `apply`, X times that, [batches, apply_rows, side]. It ignores the inner form's padding, and is
     0 in its places and for an empty batch. A negative exponent needs G to be positive definite
     beyond rounding. Another fraction needs no eigenvalue to be negative beyond rounding. */
  void *power;
  double exponent;
  const void *apply;  /* optional X, real, [batches, apply_rows, side] */
  int64_t apply_rows; /* 1 by default */

  void *solution; /* optional, [batches, responses, side], as from gsyrk_solve */
} gsyrk_eigh_results;

/* One product per batch: out = alpha op(a) op(b) + beta c, with op(a) m by k and op(b) k by n.
 *
 * An array's layout counts values, as in cuBLAS: a leading dimension leads from one row of a stored
 * matrix to the next (from column to column in column-major order), and a stride from one matrix,
 * or page, to the next. A leading dimension of 0 means no gaps. A stride of 0 gives every batch
 * the same page of an input, and leaves no gaps in the output.
 *
 * The output's pages must not overlap: they follow one another, or lie side by side in wider rows.
 *
 * Floats are summed as in gsyrk_problem. i32 is summed and written as i64, wrapping round.
 */
typedef struct gsyrk_product {
  size_t size; /* sizeof(gsyrk_product) */

  gsyrk_type type;          /* of a and b: a float type or i32; f32 by default */
  gsyrk_type out_type;      /* a float type, by default f64 for f64 and else f32; i64 for i32 */
  gsyrk_order order;        /* of all four arrays; row-major by default */
  int32_t trans_a, trans_b; /* if not 0, op transposes the stored matrix */
  int32_t scaled;           /* if 0, alpha and beta must be 0, and count as 1 and 0 */
  double alpha, beta;       /* finite, and whole for i32; a and b are not read if alpha is 0 */
  int64_t m, n, k, batches; /* any of them may be 0 */

  const void *a;              /* pages of m by k, or of k by m with trans_a */
  int64_t lda, stride_a;      /* its layout */
  const void *b;              /* pages of k by n, or of n by k with trans_b */
  int64_t ldb, stride_b;      /* its layout */
  const void *c;              /* pages of m by n; not read if beta is 0; may be the output itself */
  int64_t ldc, stride_c;      /* its layout; if c is the output, 0 or the output's */
  int64_t ld_out, stride_out; /* the layout of the output's pages of m by n */
  gsyrk_type c_type;          /* out_type (the default), or the type of the arithmetic */

  gsyrk_type index_type;             /* i32 (the default) or i64 */
  const void *a_indices, *b_indices; /* optional, [batches]: the page that each batch takes */
  int64_t a_pages, b_pages;          /* with indices: how many there are to choose from */
  int32_t index_base;                /* the index of the first page: 0 or 1 */

  int32_t count_overflows; /* if not 0, gsyrk_counts includes them; on a GPU this can cost a further
                              pass over a 16-bit output */
} gsyrk_product;

/* Some rows of one side of ALS, users or items, with their ratings, and all of the other side. The
 * results for a row do not depend on which other rows are in the call. Arrays are row-major, and in
 * the memory of the context's device. Numbers that the loss does not name are ignored.
 */
typedef struct gsyrk_als {
  size_t size; /* sizeof(gsyrk_als) */

  gsyrk_loss loss; /* implicit by default */
  int32_t block;   /* how many columns a step solves for at a time, up to GSYRK_MAX_SOLVE_SIDE;
                      dim or more makes it exact; by default what is fastest on the device */
  double alpha, ridge, bias_ridge; /* not negative, and taken as they are, even if 0 */
  double mean;

  int64_t dim;    /* factors in a row, at least 1 */
  int64_t stride; /* values from one row of factors to the next, on both sides; dim by default */

  int64_t rows;
  float *factors;         /* [rows, stride] */
  float *biases;          /* [rows]; explicit only */
  const int64_t *offsets; /* [rows + 1]: row l's ratings are from offsets[l] up to offsets[l+1] */
  int64_t entries;        /* the size of indices and ratings */
  int64_t length;         /* no row has more ratings; 0 for "unknown", at some cost in speed */
  const int32_t *indices; /* each rating's row of the other side, from 0; there is no padding */
  const float *ratings;   /* not read for ials */

  int64_t others;             /* N */
  const float *other_factors; /* [others, stride] */
  const float *other_biases;  /* [others]; explicit only */
  const float *other_gram;    /* [dim, dim], from gsyrk_als_gram; for a step, unless explicit */
} gsyrk_als;

/* For each of some users, the items with the highest scores. A score is the product of the two
 * rows of factors, plus both biases and the mean, in f32. Arrays are as in gsyrk_als.
 */
typedef struct gsyrk_ranking {
  size_t size; /* sizeof(gsyrk_ranking) */

  int64_t top;    /* the length of each user's list, from 1 to GSYRK_MAX_TOP */
  int64_t dim;    /* factors in a row, at least 1 */
  int64_t stride; /* values from one row of factors to the next, on both sides; dim by default */
  double mean;

  int64_t users;
  const float *user_factors; /* [users, stride] */
  const float *user_biases;  /* optional, [users] */
  int64_t items;             /* at most INT32_MAX */
  const float *item_factors; /* [items, stride] */
  const float *item_biases;  /* optional, [items] */

  /* Optional: the items that each user's list leaves out, in any order. */
  const int64_t *offsets; /* [users + 1], as in gsyrk_als */
  int64_t entries;        /* the size of indices */
  const int32_t *indices;
} gsyrk_ranking;

/* Counts of the numerical problems in the calls since the last gsyrk_synchronize. */
typedef struct gsyrk_counts {
  size_t size;              /* sizeof(gsyrk_counts), which the caller sets */
  int64_t overflows;        /* written values that were finite until rounded to the output type;
                               of products, only with count_overflows */
  int64_t undefined_means;  /* non-empty batches that are NaN because of their weights' sum */
  int64_t failed_solves;    /* batches whose info is not 0, from a solve or gsyrk_eigh */
  int64_t nonfinite_solves; /* those of them that failed because G, b or x holds NaN or Inf */
} gsyrk_counts;

/* A device, a stream, scratch memory, and what the calls so far have found. */
typedef struct gsyrk_context gsyrk_context;

/* The library's version, as "major.minor.patch". */
GSYRK_API const char *gsyrk_version(void);

/* Why this thread's latest failed call failed, in English; "" before any. The text is the thread's
 * own, and stays until its next failure.
 */
GSYRK_API const char *gsyrk_last_error(void);

/* Sets *context to a new context, or to null on failure. A null config means the CPU, with every
 * default. GSYRK_NO_DEVICE means that there is no such GPU, no driver or no CUDA plug-in.
 */
GSYRK_API gsyrk_status gsyrk_create(const gsyrk_config *config, gsyrk_context **context);

/* Waits for the context's work on any stream, then frees it, with the scratch memory that it has
 * kept for later calls. Accepts null.
 */
GSYRK_API void gsyrk_destroy(gsyrk_context *context);

/* The cudaStream_t, of the context's GPU, that later calls enqueue on; at first null, the legacy
 * default stream. The CPU ignores it.
 *
 * A change neither waits nor orders the new stream after the old. Pending work goes on, and keeps
 * its scratch memory to itself. But all streams report to one place, so the work on the others,
 * graphs included, must have ended or be ordered before the stream that gsyrk_synchronize waits
 * for.
 */
GSYRK_API void gsyrk_set_stream(gsyrk_context *context, void *stream);

/* Writes G to gram, [batches, side, side] of out_type and exactly symmetric, and, in the outer form
 * and unless rhs is null, b to rhs, [batches, dim] of out_type.
 *
 * On the CPU the work is done, and a bad index reported, when the call returns. On a GPU the call
 * only enqueues, and gsyrk_synchronize reports. A bad index is never read through: its batch is
 * NaN and the others are right. Bad offsets are safe too, but make all results unreliable.
 */
GSYRK_API gsyrk_status gsyrk_gram(gsyrk_context *context, const gsyrk_problem *problem, void *gram,
                                  void *rhs);

/* Solves G x = b by Cholesky's method, writing x to solution, [batches, responses, side] of
 * out_type, and 0 to info, [batches]. Where G is not positive definite beyond rounding, or G or any
 * b is not finite, info is not 0 and every x is NaN. An empty batch, and the inner form's padding,
 * solve to 0. The problem must not be packed. Waiting and bad indices are as for gsyrk_gram.
 */
GSYRK_API gsyrk_status gsyrk_solve(gsyrk_context *context, const gsyrk_problem *problem,
                                   void *solution, int32_t *info);

/* gsyrk_solve, with further results from the same factorisation. */
GSYRK_API gsyrk_status gsyrk_solve_into(gsyrk_context *context, const gsyrk_problem *problem,
                                        const gsyrk_solve_results *results);

/* Finds the eigenvalues of G, which may be indefinite, singular or zero, and what else `results`
 * asks for. The problem must not be packed. Waiting and bad indices are as for gsyrk_gram.
 */
GSYRK_API gsyrk_status gsyrk_eigh(gsyrk_context *context, const gsyrk_problem *problem,
                                  const gsyrk_eigh_results *results);

/* Writes the weighted mean of each list's vectors, whatever the centring, to mean, [batches, dim]
 * of out_type, and how many of its entries are not padding to count, [batches]. Either may be null.
 * The mean is 0 for an empty list, and NaN where the weights sum to 0, which is not counted.
 * Waiting and bad indices are as for gsyrk_gram; count includes a bad index.
 */
GSYRK_API gsyrk_status gsyrk_mean(gsyrk_context *context, const gsyrk_problem *problem, void *mean,
                                  int64_t *count);

/* Writes each batch's product to out. Waiting and bad indices are as for gsyrk_gram; a batch with a
 * bad index is NaN, or 0 for i32.
 */
GSYRK_API gsyrk_status gsyrk_gemm(gsyrk_context *context, const gsyrk_product *product, void *out);

/* Writes the sum of v v' over the rows v of factors, [rows, stride], to gram, [dim, dim]. A stride
 * of 0 means dim.
 */
GSYRK_API gsyrk_status gsyrk_als_gram(gsyrk_context *context, const float *factors, int64_t rows,
                                      int64_t dim, int64_t stride, float *gram);

/* A half step of ALS, in place. It minimises the loss over each row's bias, if it has one, and then
 * over each block of its factors in turn, so the rows must be finite beforehand. A row with no
 * ratings becomes 0. One whose solve fails holds NaN, and counts in failed_solves at least once.
 * Waiting and bad indices are as for gsyrk_gram.
 */
GSYRK_API gsyrk_status gsyrk_als_step(gsyrk_context *context, const gsyrk_als *als);

/* Writes each row's terms of the loss to fit and penalty, [rows]; either may be null. `penalty` has
 * those with a ridge, and `fit` those of its ratings, less s^2 for each in the implicit loss. The
 * whole loss is the sum of one side's fit, both sides' penalties, and sum_all s^2 times 1, alpha or
 * 0. That last sum is the dot product of the two sides' Gram matrices. Waiting and bad indices are
 * as for gsyrk_gram.
 */
GSYRK_API gsyrk_status gsyrk_als_loss(gsyrk_context *context, const gsyrk_als *als, double *fit,
                                      double *penalty);

/* Writes each user's items and their scores, both [users, top]: the best first, and the lower index
 * first in a tie. An item whose score is NaN or -Inf is left out. Where too few remain, the rest
 * are -1, with scores of -Inf. A user's list does not depend on the other users. The scores are
 * never all held at once. Waiting is as for gsyrk_gram; a bad index is reported as there, and
 * leaves nothing out.
 */
GSYRK_API gsyrk_status gsyrk_top(gsyrk_context *context, const gsyrk_ranking *ranking,
                                 int64_t *items, float *scores);

/* Waits for the stream, then reports and clears what earlier calls found: the warnings in counts,
 * which may be null, and one of the bad indices as GSYRK_BAD_INDEX. The context stays usable. While
 * the stream is being captured this is GSYRK_INVALID, and the capture goes on.
 */
GSYRK_API gsyrk_status gsyrk_synchronize(gsyrk_context *context, gsyrk_counts *counts);

#ifdef __cplusplus
}
#endif

#endif
