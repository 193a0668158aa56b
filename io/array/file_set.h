/* The files that a job reads. The set keeps them from being replaced by the output, and notices
 * when one changes while the job runs. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "core/error.h"
#include "io/array/conventions.h"

typedef struct gs_path {
  char text[PATH_MAX];
} gs_path;

/* The characters of `text` that come before `end`. */
gs_path gs_path_prefix(const char *text, const char *end);

/* Indices along an array's first axis, from `first` up to `end`. An end of 0 stands for all. */
typedef struct gs_row_range {
  int64_t first, end;
} gs_row_range;

/* A zeroed set is empty. Files are told apart by device and inode, whatever their names. */
typedef struct gs_file_set {
  struct gs_input_file *files;
  size_t count, capacity;
  int inotify; /* valid once there is a file; -1 if the system gave none */
  /* While this is set, the files that are added hold only these rows of a virtual dataset. */
  gs_row_range rows_to_add;
  time_t last_full_check;

  /* gs_file_set_check sets this when a file's times or size have changed with no proof of a write.
   * That may be a touch, a rename, or a write from another machine: only hashing the values again
   * can tell which. */
  bool touched;
  /* The job sets this once it has hashes of all the values that it will read. A file that was moved
   * is then no error here, because the hashes show if wrong values are read. */
  bool values_are_hashed;

  gs_conventions conventions; /* by which the files are read */
} gs_file_set;

/* Adds a regular file, and refuses any other path. Call it before the file is read. */
gsyrk_status gs_file_set_add(gs_file_set *set, const char *path, gs_error *error);

/* Takes a shared flock on a file of the set until the set is freed, if its file system has locks.
 * Returns false if another program holds an exclusive one. */
bool gs_file_set_lock(gs_file_set *set, const char *path);

/* Records that a file of the set is opened by this name whenever it is needed, as HDF5 opens the
 * sources of a virtual dataset. The name must then go on leading to the same file. */
void gs_file_set_require_name(gs_file_set *set, const char *path);

/* Records that these rows of a virtual dataset have been read. */
void gs_file_set_note_read(gs_file_set *set, gs_row_range rows);

/* Call it after reading and before using what was read, because HDF5 reads zeros past the end of a
 * file. It gives GSYRK_FAILED if a file has been cut short or written to. */
gsyrk_status gs_file_set_check(gs_file_set *set, gs_error *error);

/* The same, but quick enough to follow every read. A virtual dataset may have thousands of sources,
 * so those whose rows were not read since the last check are looked at only once a second. */
gsyrk_status gs_file_set_check_recent(gs_file_set *set, gs_error *error);

/* Refuses an output path that names a file of the set. */
gsyrk_status gs_file_set_check_output(const gs_file_set *set, const char *path, gs_error *error);

/* Closes the set's descriptors and frees it. */
void gs_file_set_free(gs_file_set *set);

/* Whether the path leads to a regular file. */
bool gs_file_exists(const char *path);

/* Whether both paths lead to one file. */
bool gs_is_same_file(const char *path, const char *other);
