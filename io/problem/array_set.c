/* Opens, prepares and closes a job's input arrays, and passes each to the reader of its format. */
#include "io/problem/array_set.h"

#include <string.h>

#include "io/array/message.h"
#include "io/array/transpose.h"
#include "io/hdf5/reader.h"
#include "io/hdf5/sparse.h"

static gsyrk_status resolve_as_typed(gs_array_set *set, const char *argument, gs_array_name *name,
                                     gs_error *error) {
  if (set->files.count == 0) GS_TRY(gs_hdf5_check_file(&set->files, set->input, error));
  *name = gs_array_name_of(set->input, argument);
  if (strchr(argument, ':') && !gs_hdf5_exists(name)) gs_array_name_parse(argument, name);
  return GSYRK_OK;
}

gsyrk_status gs_array_set_resolve(gs_array_set *set, const char *argument, gs_array_name *name,
                                  gs_error *error) {
  GS_TRY(resolve_as_typed(set, argument, name, error));
  const char *suffix = strrchr(argument, '.');
  if (!suffix || strcmp(suffix, ".T") != 0 || gs_hdf5_exists(name)) return GSYRK_OK;
  GS_TRY(resolve_as_typed(set, gs_path_prefix(argument, suffix).text, name, error));
  *name = gs_array_name_transposed(name);
  return GSYRK_OK;
}

gsyrk_status gs_array_set_open_name(gs_array_set *set, int role, const gs_array_name *name,
                                    const gs_array_purpose *purpose, gs_error *error) {
  set->arrays[role].name = *name;
  GS_TRY(gs_hdf5_open_array(&set->arrays[role], purpose, &set->files, error));
  return name->transposed ? gs_array_transpose(&set->arrays[role], error) : GSYRK_OK;
}

gsyrk_status gs_array_set_open(gs_array_set *set, int role, const char *argument,
                               const gs_array_purpose *purpose, gs_error *error) {
  gs_array_name name;
  GS_TRY(gs_array_set_resolve(set, argument, &name, error));
  return gs_array_set_open_name(set, role, &name, purpose, error);
}

void gs_array_set_find_sparse(gs_array_set *set, const gs_array_name *name,
                              gs_sparse_matrix *matrix) {
  gs_hdf5_find_sparse(name, &set->files, matrix);
}

gsyrk_status gs_array_set_prepare(gs_array_set *set, int role, bool may_be_unwritten,
                                  gs_error *error) {
  gs_array *array = &set->arrays[role];
  if (!gs_array_is_open(array)) return GSYRK_OK;
  GS_TRY(gs_array_prepare(array, &set->files, error));
  if (array->storage.written || may_be_unwritten) return GSYRK_OK;
  return GS_REFUSE(error, array->name.label, "%s",
                   "was created but never written; write its values, and close the file");
}

bool gs_array_set_has(const gs_array_set *set, const gs_array_name *name) {
  (void)set;
  return gs_hdf5_exists(name);
}

bool gs_array_set_has_unused(const gs_array_set *set, const gs_array_name *name) {
  for (int role = 0; role < GS_MAX_PARTS; role++)
    if (gs_array_names_match(&set->arrays[role].name, name)) return false;
  return gs_hdf5_exists(name);
}

bool gs_array_set_is_in_other_matrix(const gs_array_set *set, int values, int indices) {
  return gs_hdf5_is_in_other_matrix(&set->arrays[values].name, &set->arrays[indices].name);
}

void gs_array_set_will_read_twice(gs_array_set *set, int role, int64_t reserved_bytes) {
  /* The other arrays' temporary files are still empty, so the space that they will take is reserved
   * too. */
  for (int other = 0; other < GS_MAX_PARTS; other++)
    if (other != role) reserved_bytes += set->arrays[other].spilled_bytes;
  gs_array_will_read_twice(&set->arrays[role], reserved_bytes);
}

void gs_array_set_drop_caches(gs_array_set *set) {
  for (int role = 0; role < GS_MAX_PARTS; role++) gs_array_drop_cache(&set->arrays[role]);
}

gsyrk_status gs_array_set_end_read(gs_array_set *set, gsyrk_status status, gs_error *error) {
  GS_TRY(gs_file_set_check_recent(&set->files, error));
  if (status != GSYRK_INVALID || !set->files.touched) return status;
  return GS_FAIL(error, GSYRK_FAILED, "the input changed while the job ran: %s", error->text);
}

void gs_array_set_close(gs_array_set *set) {
  for (int role = 0; role < GS_MAX_PARTS; role++) gs_array_close(&set->arrays[role]);
  gs_file_set_free(&set->files);
}
