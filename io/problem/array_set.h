/* A job's input arrays, and the files that they come from. An array's role is the number of the
 * option that names it, such as GS_SOURCE for --source. This is the one place that knows which file
 * formats there are. */
#pragma once

#include "io/array/array.h"
#include "io/array/sparse.h"
#include "io/problem/block.h"

typedef struct gs_array_set {
  const char *input; /* the file in which names are looked up first; it must outlive the set */
  gs_file_set files;
  gs_array arrays[GS_MAX_PARTS]; /* zeroed for a role that the job does not have */

  const char
      *implied_option; /* that of role 0, if it was left out and took the input's one array */
  struct gs_raw_file *raw_files;               /* a list of the files that are not HDF5 */
  struct gs_inflater *inflaters[GS_MAX_PARTS]; /* of their deflated arrays */
} gs_array_set;

/* Whether a path has the extension of a format other than HDF5, such as .npy. */
bool gs_is_array_file_name(const char *path);

/* Adds a file of any format, and refuses it if it does not open. */
gsyrk_status gs_array_set_add_file(gs_array_set *set, const char *path, gs_error *error);

/* Whether there is something at a name, in a file that has been added. */
bool gs_array_set_has(const gs_array_set *set, const gs_array_name *name);

/* Takes the name of a whole file that has been added. If that holds one array or sparse matrix, it
 * changes the name to that one's, and returns true. */
bool gs_array_set_find_single(const gs_array_set *set, gs_array_name *name);

/* Finds what an option's argument names: an array in the input file, or else a file that holds
 * one, or FILE:PATH. If it ends in .T and nothing has exactly that name, it names the transpose. */
gsyrk_status gs_array_set_resolve(gs_array_set *set, const char *argument, gs_array_name *name,
                                  gs_error *error);

/* Opens a role's array by its name, and reads its type and shape. */
gsyrk_status gs_array_set_open_name(gs_array_set *set, int role, const gs_array_name *name,
                                    const gs_array_purpose *purpose, gs_error *error);

/* The same for an option's argument. If role 0 is to have the array that is named like its option,
 * and the input holds a single array of another name, it gets that one. */
gsyrk_status gs_array_set_open(gs_array_set *set, int role, const char *argument,
                               const gs_array_purpose *purpose, gs_error *error);

/* Describes the sparse matrix at a name. The layout is GS_NOT_SPARSE if there is none. */
void gs_array_set_find_sparse(gs_array_set *set, const gs_array_name *name,
                              gs_sparse_matrix *matrix);

/* Prepares a role's array, if the job has it. One that was never written is refused, unless
 * `may_be_unwritten`. */
gsyrk_status gs_array_set_prepare(gs_array_set *set, int role, bool may_be_unwritten,
                                  gs_error *error);

/* Whether there is something at this name that no role uses. */
bool gs_array_set_has_unused(const gs_array_set *set, const gs_array_name *name);

/* Whether the array of the role `values` is part of a sparse matrix, and that of `indices` is not
 * part of the same one. */
bool gs_array_set_is_in_other_matrix(const gs_array_set *set, int values, int indices);

/* If this array is one deflate stream, whose checksum is at its end, reads on to there. Some rank
 * must call it before the job starts, since the job may use only the first values. */
gsyrk_status gs_array_set_check_whole(gs_array_set *set, const gs_array_info *info,
                                      gs_error *error);

/* gs_array_will_read_twice for a role's array. */
void gs_array_set_will_read_twice(gs_array_set *set, int role, int64_t reserved_bytes);

/* Forgets all values that were read, so that the next reads come from the files. */
void gs_array_set_drop_caches(gs_array_set *set);

/* Ends a read that gave `status`, by checking that the files have not changed. A change is
 * reported in place of any other failure, since it is the likely cause. */
gsyrk_status gs_array_set_end_read(gs_array_set *set, gsyrk_status status, gs_error *error);

/* Closes all arrays and files. */
void gs_array_set_close(gs_array_set *set);
