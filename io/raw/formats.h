/* Opens the files that are not HDF5, and finds what they hold by name. */
#pragma once

#include "io/raw/file.h"

/* Whether a path has the usual extension of one of the formats. */
bool gs_raw_has_extension(const char *path);

/* Opens a regular file, and finds its format. Returns null if it has none of them, or cannot be
 * read. */
gs_raw_file *gs_raw_open(const char *path);

/* Describes what is at a name. It fails only if the whole file is refused. */
gsyrk_status gs_raw_find_member(gs_raw_file *file, const gs_array_name *name, gs_raw_member *member,
                                gs_error *error);

/* Takes the name of the whole file, and returns whether that holds one array or sparse matrix. If
 * that is a member, the name is changed to the member's. */
bool gs_raw_find_single(gs_raw_file *file, gs_array_name *name);

/* Describes the sparse matrix at a name. The layout is GS_NOT_SPARSE if there is none. */
void gs_raw_find_sparse(gs_raw_file *file, const gs_array_name *name, gs_sparse_matrix *matrix);

/* Appends the first members of a group to a message. */
void gs_raw_suggest(gs_raw_file *file, const gs_array_name *group, gs_error *error);
