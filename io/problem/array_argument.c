/* Finds what the argument of an option such as --source names. */
#include <string.h>

#include "io/problem/array_set.h"

/* A word that has no dot is taken for a missing array even if a file has that name. A file of a
 * known kind may be missing, and the message then says so. */
static bool is_whole_file(const char *argument) {
  if (gs_file_exists(argument)) return strpbrk(argument, "./");
  return !strchr(argument, ':') && gs_is_array_file_name(argument);
}

static gsyrk_status resolve_as_typed(gs_array_set *set, const char *argument, gs_array_name *name,
                                     gs_error *error) {
  if (set->files.count == 0) GS_TRY(gs_array_set_add_file(set, set->input, error));
  *name = gs_array_name_of(set->input, argument);
  if (!gs_array_name_is_root(name) && gs_array_set_has(set, name)) return GSYRK_OK;
  if (is_whole_file(argument))
    *name = gs_array_name_of(argument, "");
  else
    gs_array_name_parse(argument, name);
  /* What is wrong with another file is reported if its array is opened. */
  if (strcmp(name->file.text, set->input) != 0 &&
      gs_array_set_add_file(set, name->file.text, &(gs_error){0}) != GSYRK_OK)
    return GSYRK_OK;
  if (gs_array_name_is_root(name)) gs_array_set_find_single(set, name);
  return GSYRK_OK;
}

gsyrk_status gs_array_set_resolve(gs_array_set *set, const char *argument, gs_array_name *name,
                                  gs_error *error) {
  GS_TRY(resolve_as_typed(set, argument, name, error));
  const char *suffix = strrchr(argument, '.');
  if (!suffix || strcmp(suffix, ".T") != 0 || gs_array_set_has(set, name)) return GSYRK_OK;
  GS_TRY(resolve_as_typed(set, gs_path_prefix(argument, suffix).text, name, error));
  *name = gs_array_name_transposed(name);
  return GSYRK_OK;
}

gsyrk_status gs_array_set_open(gs_array_set *set, int role, const char *argument,
                               const gs_array_purpose *purpose, gs_error *error) {
  gs_array_name name, single = gs_array_name_of(set->input, "");
  GS_TRY(gs_array_set_resolve(set, argument, &name, error));
  gs_array_name by_default = gs_array_name_of(set->input, purpose->option);
  if (role == 0 && gs_array_names_match(&name, &by_default) && !gs_array_set_has(set, &name) &&
      gs_array_set_find_single(set, &single)) {
    name = name.transposed ? gs_array_name_transposed(&single) : single;
    set->implied_option = purpose->option;
  }
  return gs_array_set_open_name(set, role, &name, purpose, error);
}
