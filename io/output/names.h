/* The names that an output goes by, and the moves between them. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "core/error.h"

#define GS_PARTIAL_SUFFIX ".partial"

typedef struct gs_names {
  char finished[PATH_MAX]; /* OUTPUT, or where it leads if it is a symbolic link */
  char partial[PATH_MAX];
  char draft[PATH_MAX]; /* until its metadata is on disk */
  char lock[PATH_MAX];
  char folder[PATH_MAX];
  bool matlab; /* a new file is to be a MAT-file too */
} gs_names;

/* Takes OUTPUT or OUTPUT.partial, and refuses names that lead to anything but plain files. */
gsyrk_status gs_names_make(const char *output, gs_names *names, gs_error *error);

bool gs_is_partial_name(const char *path);
bool gs_is_matlab_name(const char *path);
bool gs_exists(const char *path);

/* Renames, and waits until the new name is on disk. */
gsyrk_status gs_move(const gs_names *names, const char *from, const char *to, gs_error *error);

/* A file that is not there is no failure. */
gsyrk_status gs_remove(const char *path, gs_error *error);

/* Fails because there is neither OUTPUT nor OUTPUT.partial. */
gsyrk_status gs_no_output(const char *output, gs_error *error);
