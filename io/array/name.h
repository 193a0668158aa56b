/* How an array is asked for, and what it is called once it is found. */
#pragma once

#include "io/array/file_set.h"
#include "io/text.h"

/* What an array is wanted for. If it is missing, the message names this option, and suggests arrays
 * of this kind first. */
typedef struct gs_array_purpose {
  const char *option; /* without its dashes */
  int axes;           /* how many such an array usually has */
  bool integers;
} gs_array_purpose;

typedef struct gs_array_name {
  gs_path file;
  gs_path path;    /* within the file, from its root: "/obsm/X_pca" */
  bool transposed; /* it was asked for with .T */
  /* The rest is escaped for display, and has the .T too. */
  gs_text shown_file, shown_path;
  char label[2 * sizeof(gs_text)]; /* "in.h5:/indices" */
} gs_array_name;

/* The name of `path` in `file`. Slashes at either end of the path make no difference. */
gs_array_name gs_array_name_of(const char *file, const char *path);

/* Whether a name is that of a whole file. Its label is then only the file's. */
static inline bool gs_array_name_is_root(const gs_array_name *name) { return !name->path.text[1]; }

/* The name with .T at its end. */
gs_array_name gs_array_name_transposed(const gs_array_name *name);

/* Whether two names are the same, apart from .T. */
bool gs_array_names_match(const gs_array_name *one, const gs_array_name *other);

/* The name of the group that holds this array or group. */
gs_array_name gs_array_name_parent(const gs_array_name *name);

/* The name of a member of a group. */
gs_array_name gs_array_name_member(const gs_array_name *group, const char *member);

/* The last part of the path: "X_pca". */
const char *gs_array_name_last(const gs_array_name *name);

/* Splits an argument of the form FILE:PATH. It leaves `name` alone for any other argument. */
void gs_array_name_parse(const char *argument, gs_array_name *name);
