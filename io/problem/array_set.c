/* Opens, prepares and closes a job's input arrays, and passes each to the reader of its format. */
#include "io/problem/array_set.h"

#include <string.h>

#include "io/array/message.h"
#include "io/array/transpose.h"
#include "io/hdf5/reader.h"
#include "io/hdf5/single.h"
#include "io/hdf5/sparse.h"
#include "io/raw/reader.h"

/* Null for an HDF5 file, and for one that is not in the set. */
static gs_raw_file *raw_file(const gs_array_set *set, const char *path) {
  gs_raw_file *file = set->raw_files;
  while (file && strcmp(file->path.text, path) != 0) file = file->next;
  return file;
}

bool gs_is_array_file_name(const char *path) { return gs_raw_has_extension(path); }

/* An HDF5 file is read as one whatever its name is, and whatever its user block holds. */
static gsyrk_status find_format(gs_array_set *set, const char *path, gs_raw_file **raw,
                                gs_error *error) {
  *raw = raw_file(set, path);
  if (*raw) return GSYRK_OK;
  GS_TRY(gs_file_set_add(&set->files, path, error));
  *raw = gs_hdf5_has_signature(path) ? NULL : gs_raw_open(path);
  if (!*raw) return GSYRK_OK;
  (*raw)->next = set->raw_files;
  set->raw_files = *raw;
  return GSYRK_OK;
}

gsyrk_status gs_array_set_add_file(gs_array_set *set, const char *path, gs_error *error) {
  gs_raw_file *raw = NULL;
  GS_TRY(find_format(set, path, &raw, error));
  if (!raw) return gs_hdf5_check_file(&set->files, path, error);
  gs_array_name whole = gs_array_name_of(path, "");
  return gs_raw_find_member(raw, &whole, &(gs_raw_member){0}, error);
}

bool gs_array_set_find_single(const gs_array_set *set, gs_array_name *name) {
  gs_raw_file *raw = raw_file(set, name->file.text);
  return raw ? gs_raw_find_single(raw, name) : gs_hdf5_find_single(name);
}

/* If another option names the only array of the input file, the user has left out the first. */
static gsyrk_status check_not_implied(const gs_array_set *set, const gs_array_name *name,
                                      const gs_array_purpose *purpose, gs_error *error) {
  if (!set->implied_option || gs_array_name_is_root(name) ||
      !gs_array_names_match(name, &set->arrays[0].name))
    return GSYRK_OK;
  return GS_REFUSE(error, gs_array_name_of(set->input, set->implied_option).label,
                   "no such array; name one with --%s. The file holds only %s, which is for --%s",
                   set->implied_option, name->shown_path.text + 1, purpose->option);
}

gsyrk_status gs_array_set_open_name(gs_array_set *set, int role, const gs_array_name *name,
                                    const gs_array_purpose *purpose, gs_error *error) {
  gs_array *array = &set->arrays[role];
  gs_raw_file *raw = NULL;
  if (role > 0) GS_TRY(check_not_implied(set, name, purpose, error));
  GS_TRY(find_format(set, name->file.text, &raw, error));
  array->name = *name;
  if (raw) return gs_raw_open_array(raw, array, purpose, &set->inflaters[role], error);
  GS_TRY(gs_hdf5_open_array(array, purpose, &set->files, error));
  return name->transposed ? gs_array_transpose(array, error) : GSYRK_OK;
}

void gs_array_set_find_sparse(gs_array_set *set, const gs_array_name *name,
                              gs_sparse_matrix *matrix) {
  gs_raw_file *raw = NULL;
  find_format(set, name->file.text, &raw, &(gs_error){0});
  if (raw)
    gs_raw_find_sparse(raw, name, matrix);
  else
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
  gs_raw_file *raw = raw_file(set, name->file.text);
  if (!raw) return gs_hdf5_exists(name);
  gs_raw_member member;
  return gs_raw_find_member(raw, name, &member, &(gs_error){0}) == GSYRK_OK && member.kind;
}

bool gs_array_set_has_unused(const gs_array_set *set, const gs_array_name *name) {
  for (int role = 0; role < GS_MAX_PARTS; role++)
    if (gs_array_names_match(&set->arrays[role].name, name)) return false;
  return gs_array_set_has(set, name);
}

bool gs_array_set_is_in_other_matrix(const gs_array_set *set, int values, int indices) {
  const gs_array_name *name = &set->arrays[values].name, *other = &set->arrays[indices].name;
  gs_raw_file *raw = raw_file(set, name->file.text);
  if (!raw) return gs_hdf5_is_in_other_matrix(name, other);
  gs_array_name group = gs_array_name_parent(name);
  gs_sparse_matrix matrix;
  gs_raw_find_sparse(raw, &group, &matrix);
  return matrix.layout && (!gs_is_same_file(name->file.text, other->file.text) ||
                           strcmp(group.path.text, gs_array_name_parent(other).path.text) != 0);
}

gsyrk_status gs_array_set_check_whole(gs_array_set *set, const gs_array_info *info,
                                      gs_error *error) {
  for (int role = 0; role < GS_MAX_PARTS; role++) {
    if (info != &set->arrays[role].info || !set->inflaters[role] ||
        gs_inflater_check(set->inflaters[role], error) == GSYRK_OK)
      continue;
    gsyrk_status status = GS_REFUSE(error, set->arrays[role].name.label,
                                    "cannot be read (%s); copy or save it again", error->text);
    return gs_array_set_end_read(set, status, error);
  }
  return GSYRK_OK;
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
  gs_raw_file_close(set->raw_files);
  gs_file_set_free(&set->files);
}
