/* The kernels of solve, as the C code that launches them sees them.
 *
 * Each kernel takes one struct. A function named gs_..._kernel returns its address for
 * cudaLaunchKernel. The gs_gram_call in each struct describes G and b, and its output starts at the
 * same batch. A kernel that is called
 * persistent takes any count of thread blocks, since only the GPU knows how much work there is.
 */
#pragma once

#include "kernels/cuda/gram/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Responses ---- */

enum { GS_RESPONSE_GROUP = 8 }; /* that are summed in one pass over a list */

/* Writes b for each response, for lists of `shortest` entries or more. */
typedef struct gs_responses_args {
  gs_gram_call call;            /* `rhs` is real [places, responses, dim] */
  gs_batch_selection selection; /* without an order, the first `count` batches */
  int64_t shortest;
} gs_responses_args;

gs_list_kernels gs_responses_kernels(gsyrk_type real);

/* ---- Tiny systems: a few lanes keep G in their registers ---- */

GS_INLINE int gs_largest_tiny_side(gsyrk_type real, bool is_plain) {
  return real == GSYRK_F32 && is_plain ? 48 : 32;
}

/* The kernel gathers the vectors and sums G itself if that has up to `most_terms` terms. Otherwise
   call.gram holds the packed G, and call.rhs the outer form's b, for each response. */
typedef struct gs_tiny_system_args {
  gs_gram_call call;
  gsyrk_solve_results output;
  int64_t most_terms;
  /* In 32 bits: where the kernel narrows the problem's side, CUDA 13.0 miscompiles some addresses.
   */
  int32_t side;
} gs_tiny_system_args;

typedef struct gs_tiny_system_kernel {
  const void *function; /* takes GS_BLOCK_WARPS warps */
  int lanes;            /* for each batch */
} gs_tiny_system_kernel;

/* For a plain solve, and for any other. */
gs_tiny_system_kernel gs_tiny_system_kernel_for(gsyrk_type real, int64_t side);
gs_tiny_system_kernel gs_tiny_columns_kernel_for(gsyrk_type real, int64_t side);

/* ---- The sort: which system each batch takes, and in what order ---- */

/* Batches for the smaller system fall into classes by their count of entries, since a launch suits
   one size. Those for the full system fall into classes by length, longest first, so that the lists
   of a round end at about the same time. The first of these has the lists that are cut in parts. */
enum { GS_SMALLER_CLASSES = 4, GS_FULL_CLASSES = 12 };
enum { GS_CLASSES = GS_SMALLER_CLASSES + GS_FULL_CLASSES };

/* The most entries of a list in a class for the smaller system. */
GS_INLINE int gs_class_entries(int smaller_class) {
  return smaller_class == GS_SMALLER_CLASSES - 1 ? GSYRK_MAX_SOLVE_SIDE : GS_WARP << smaller_class;
}

typedef struct gs_batch_counts {
  int32_t of_class[GS_CLASSES];
  int32_t smaller, full; /* the places that are taken in each order */
} gs_batch_counts;

/* The arrays have an element for each batch. The last three are -1 where they have no value. */
typedef struct gs_orders {
  gs_batch_counts *counts;
  int32_t *ranks;   /* a batch's class, plus GS_CLASSES times its place within that */
  int32_t *smaller; /* the batches for the smaller system */
  int32_t *full;    /* the batches for the full system */
  int32_t *places;  /* of each batch in `full` */
} gs_orders;

/* The first sort gives the smaller system the lists of up to `preferred` entries, unless their
   padding makes them longer than a part. A sort that `retries` gives it the other lists of up to
   `most` entries, if their full system has failed. */
typedef struct gs_sort_args {
  gs_gram_call call;
  gsyrk_solve_results output; /* empty lists are solved at once */
  gs_orders orders;
  int32_t preferred, most, retries;
  int64_t part_length;
} gs_sort_args;

enum { GS_SORT_WARPS = 8, GS_SORT_LANES = 8 /* for each list */ };

/* Fills the counts of the classes, and the ranks. */
const void *gs_classify_kernel(gsyrk_type real);
/* Fills the rest. A thread for each batch. */
const void *gs_place_kernel(void);

/* ---- Blocked Cholesky factorisation, by a thread block ---- */

/* The reals of shared memory that it needs besides the tiles: one more tile, and two vectors in f64
   or three in f32. */
GS_INLINE int gs_cholesky_reals(int64_t side, int real_bytes) {
  return GS_TILE_VALUES + (real_bytes == 8 ? 2 : 3) * gs_padded_side(side);
}

/* A kernel with this factorisation, and how many of its warps a multiprocessor has registers for.
 */
typedef struct gs_cholesky_kernel {
  const void *function;
  int resident_warps;
} gs_cholesky_kernel;

/* Solves the selected batches. call.gram holds their G, and call.rhs the outer form's b, for each
   response. Unless the solve is plain, each matrix is followed by room for one more row of tiles,
   in shared memory too. */
typedef struct gs_full_system_args {
  gs_gram_call call;
  gsyrk_solve_results output;
  gs_batch_selection selection;
  int32_t side;
} gs_full_system_args;

/* Persistent. It copies each matrix to shared memory if `on_chip`, or else factors it in place. */
gs_cholesky_kernel gs_full_system_kernel(gsyrk_type real, bool on_chip);

/* ---- The base's eigenvectors, in whose coordinates B + ridge I is diagonal ---- */

/* A call may launch the Jacobi kernel several times. The first launch that has users makes the
   basis NEW, and the next makes it USED, so that the source is transformed once. */
typedef enum gs_basis_state { GS_BASIS_MISSING, GS_BASIS_NEW, GS_BASIS_USED } gs_basis_state;

enum { GS_MOST_SWEEPS = 40, GS_JACOBI_WARPS = 8 /* at most */ };

typedef struct gs_basis_progress {
  int32_t state;                       /* a gs_basis_state */
  int32_t unconverged[GS_MOST_SWEEPS]; /* whether a sweep met columns that were not orthogonal */
} gs_basis_progress;

/* B = Q diag(eigenvalues) Q'. Arrays have gs_padded_side(dim) reals in a row, with zeros after the
   first dim. */
typedef struct gs_basis {
  gs_basis_progress *progress; /* starts as zeros */
  void *eigenvalues;
  void *extremes;     /* real [2]: the least and the largest of them; the first is NaN on failure */
  void *eigenvectors; /* Q', so that a row is an eigenvector */
  void *transposed;   /* Q */
  void *base;         /* both triangles of B */
  void *source;       /* optional: the source times Q */
} gs_basis;

typedef struct gs_jacobi_args {
  gs_gram_call call;
  gs_basis basis;
  const int32_t *users;  /* how many lists need the basis */
  double *columns;       /* [column_blocks * warps, dim] */
  int32_t column_blocks; /* an even number */
} gs_jacobi_args;

/* A cooperative launch of any size. Shared memory holds two columns for each warp. */
const void *gs_jacobi_kernel(gsyrk_type real);

/* to = from * matrix', where `to` and `matrix` are laid out as a gs_basis's arrays. */
typedef struct gs_transform_args {
  const void *from;
  gsyrk_type from_type;
  int64_t from_stride, rows;
  int32_t dim;
  const void *matrix;
  void *to;
  const int32_t *state; /* optional: the kernel does nothing unless this is GS_BASIS_NEW */
  const int32_t *order; /* optional, [rows]: the rows end where this is -1 */
} gs_transform_args;

/* Persistent, with GS_BLOCK_WARPS warps. */
const void *gs_transform_kernel(gsyrk_type real);

/* ---- Smaller systems ---- */

/* A round of smaller systems: some consecutive places of orders.smaller, or in the inner form some
   consecutive batches. Its arrays have a row of gs_padded_side(dim) reals for each.

   A solution is written only if its residual is at the level of rounding. The other batches are
   appended to orders.full, unless the round `retries` what has failed there. */
typedef struct gs_smaller_round {
  gs_gram_call call;
  gsyrk_solve_results output;
  gs_orders orders;
  gs_basis basis; /* null without a base */
  int32_t first, count;
  int32_t entries; /* no list of the launch has more that are not padding */
  int32_t retries;
  void *solutions; /* that still have to be checked; NaN if a smaller system has failed */
} gs_smaller_round;

/* The reals of shared memory for a list: for each entry an offset and five reals, then two vectors,
   and two more for a centre. */
GS_INLINE int gs_list_reals(const gs_smaller_round *round, int real_bytes) {
  return gs_padded_side(round->entries) * (8 / real_bytes + 5) +
         gs_padded_side(round->call.p.dim) * (round->call.p.centering ? 4 : 2);
}

/* The reals from one staged vector to the next, padded against bank conflicts. */
GS_INLINE int gs_staged_vector_stride(int64_t dim, int real_bytes) {
  return real_bytes == 8 ? gs_padded_side(dim) + 2 : gs_padded_side(dim) | GS_TILE;
}

/* Solves the outer form's smaller systems of one class. With a base it leaves their solutions to be
   checked, in the coordinates of the eigenvectors. Shared memory holds a list, what the
   factorisation needs, and then whichever of the two arrays is null. */
typedef struct gs_smaller_system_args {
  gs_smaller_round round;
  int32_t smaller_class;
  void *tiles;   /* real [thread blocks, the tile layout of `entries`] */
  void *vectors; /* real [thread blocks, entries, gs_staged_vector_stride] */
} gs_smaller_system_args;

/* The kernel's instances, from the fastest. They give the same bits. */
typedef enum gs_smaller_instance {
  GS_SMALL_ON_CHIP, /* the same as the next, for the first class */
  GS_ON_CHIP,       /* all is in shared memory, and no vector is transformed */
  GS_ANY_SYSTEM
} gs_smaller_instance;

/* Persistent. */
gs_cholesky_kernel gs_smaller_system_kernel(gsyrk_type real, gs_smaller_instance instance);

/* Checks the solutions of a round. In the inner form they are in rows of dim reals, and solve the
   outer form of the same lists. */
typedef struct gs_accept_args {
  gs_smaller_round round;
  const void *base_products; /* with a base: B x */
} gs_accept_args;

enum { GS_ACCEPT_WARPS = 8 }; /* at most */

/* Persistent. Its shared memory holds a list. */
const void *gs_accept_kernel(gsyrk_type real, gsyrk_form form);

/* ---- Before and after cuSOLVER: a thread block for each batch, and a thread for each row ---- */

typedef struct gs_cusolver_args {
  gs_gram_call call; /* `gram` holds the matrices, in the arithmetic's type */
  gsyrk_solve_results output;
  void *vectors;         /* real [batches, side]: b */
  void *diagonals;       /* real [batches, side]: a copy of G's, which the factor overwrites */
  void **matrix_list;    /* [batches]: the address of each matrix, as cuSOLVER wants them */
  int32_t *library_info; /* [batches]: cuSOLVER's own */
  int32_t *finite;       /* [batches]: whether G and b are */
} gs_cusolver_args;

const void *gs_before_cusolver_kernel(gsyrk_type real);
const void *gs_after_cusolver_kernel(gsyrk_type real);

#ifdef __cplusplus
}
#endif
