/* The sources of a virtual dataset. HDF5 reads any that it cannot open as the fill value, and has
 * no call that says so; here each is looked for where HDF5 will look. */
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "io/input/element.h"
#include "io/input/place.h"
#include "io/input/refuse.h"
#include "io/input/storage.h"
#include "kernels/problem.h"

enum { DEEPEST_NESTING = 8, SPARE_DESCRIPTORS = 128 };

typedef struct walk {
  hid_t dataset, creation;
  const char *label;
  int depth;
  gs_file_set *files;
  gs_storage *storage;
  gs_error *error;
  size_t mapping;
} walk;

/* In a stored name, %b stands for a block's number and %% for a per cent sign. */
static gs_path expand(const char *pattern, int block) {
  gs_path name = {""};
  for (const char *at = pattern; *at; at++) {
    if (at[0] == '%' && at[1] && *++at == 'b')
      GS_APPEND(name.text, "%d", block);
    else
      GS_APPEND(name.text, "%c", *at);
  }
  return name;
}

static bool found_in(const char *folder, const char *name, gs_path *path) {
  path->text[0] = '\0';
  GS_APPEND(path->text, "%s%s%s", folder, folder[0] ? "/" : "", name);
  return gs_file_exists(path->text);
}

static bool found_by_prefix(hid_t dataset, const char *name, gs_path *path) {
  gs_path folders = {""};
  const char *listed = getenv("HDF5_VDS_PREFIX");
  GS_APPEND(folders.text, "%s", listed ? listed : "");
  for (char *rest = folders.text; rest;) {
    const char *folder = strsep(&rest, ":");
    if (folder[0] && found_in(folder, name, path)) return true;
  }
  hid_t access = H5Dget_access_plist(dataset); /* has ${ORIGIN} filled in */
  bool set = H5Pget_virtual_prefix(access, folders.text, sizeof folders.text) > 0;
  H5Pclose(access);
  return set && found_in(folders.text, name, path);
}

static bool find_file(hid_t dataset, const char *name, gs_path *path) {
  gs_path own = gs_file_of(dataset), resolved;
  if (strcmp(name, ".") == 0) return found_in("", own.text, path);
  if (name[0] == '/') {
    if (found_in("", name, path)) return true;
    name = strrchr(name, '/') + 1;
  }
  if (!realpath(own.text, resolved.text)) resolved = own;
  return found_by_prefix(dataset, name, path) || found_in(dirname(own.text), name, path) ||
         found_in("", name, path) || found_in(dirname(resolved.text), name, path);
}

/* HDF5 would round or clamp on the way, before any check of ours. */
static bool changes_integers(hid_t source, hid_t target) {
  gs_stored from, to;
  if (gs_stored_of(source, &from)) return true;
  if (gs_stored_of(target, &to) || gs_stored_is_float(to)) return false;
  if (gs_stored_is_float(from) || (gs_stored_is_unsigned(to) && !gs_stored_is_unsigned(from)))
    return true;
  return from > to;
}

/* The count of values that a mapping gives, or -1 if it grows with its source. */
static hssize_t mapped_values(const walk *w) {
  hid_t space = H5Pget_virtual_vspace(w->creation, w->mapping);
  hssize_t values = H5Sget_select_npoints(space);
  H5Sclose(space);
  return values;
}

static bool holds_its_part(const walk *w, hid_t source) {
  hssize_t values = mapped_values(w);
  if (values <= 0) return true;
  hid_t part = H5Pget_virtual_srcspace(w->creation, w->mapping), space = H5Dget_space(source);
  bool holds = H5Sget_simple_extent_npoints(space) == values;
  if (H5Sget_select_type(part) != H5S_SEL_ALL)
    holds = H5Sget_simple_extent_ndims(part) == H5Sget_simple_extent_ndims(space) &&
            H5Sextent_copy(part, space) >= 0 && H5Sselect_valid(part) > 0;
  H5Sclose(part);
  H5Sclose(space);
  return holds;
}

static gsyrk_status check_source(const walk *w, hid_t source, const char *label) {
  if (H5Iget_type(source) != H5I_DATASET || !holds_its_part(w, source))
    return GS_REFUSE(w->error, label, "%s",
                     "no longer has the shape that was mapped; build the virtual dataset again");
  if (changes_integers(source, w->dataset))
    return GS_REFUSE(w->error, label, "%s",
                     "has a type that the virtual dataset's cannot hold; give both the same type");
  gs_storage part;
  GS_TRY(gs_storage_inspect(source, label, w->depth + 1, w->files, &part, w->error));
  if (!part.written) return GS_REFUSE(w->error, label, "%s", "was never written; write its values");
  w->storage->sources += gs_max(part.sources, 1);
  w->storage->has_gaps |= part.has_gaps;
  w->storage->gap_values += part.gap_values;
  w->storage->compressed |= part.compressed;
  for (int axis = 0; axis < GS_MAX_RANK; axis++)
    w->storage->chunk[axis] = gs_max(w->storage->chunk[axis], part.chunk[axis]);
  return GSYRK_OK;
}

/* With `optional`, a source that is absent ends the series of blocks and is no error. */
static gsyrk_status visit_source(const walk *w, const char *file, const char *name, bool optional,
                                 bool *found) {
  gs_path path;
  *found = find_file(w->dataset, file, &path);
  if (!*found)
    return optional ? GSYRK_OK
                    : GS_REFUSE(w->error, gs_shown(file).text, "%s",
                                "is missing; put it back, or set HDF5_VDS_PREFIX to its folder");
  gs_place place;
  hid_t source = H5I_INVALID_HID;
  gsyrk_status status = gs_place_open(w->files, path.text, name, &place, w->error);
  *found = status == GSYRK_OK && gs_place_exists(&place);
  if (*found)
    status = gs_place_object(&place, w->files, &(gs_wanted){.option = "source"}, &source, w->error);
  if (status == GSYRK_OK && *found) status = check_source(w, source, place.label);
  if (status == GSYRK_OK && !*found && !optional)
    status = GS_REFUSE(w->error, place.label, "%s", "is missing; put it back");
  H5Oclose(source);
  gs_place_close(&place);
  return status;
}

static gsyrk_status visit_mapping(const walk *w) {
  gs_path file = {""}, name = {""};
  H5Pget_virtual_filename(w->creation, w->mapping, file.text, sizeof file.text - 1);
  H5Pget_virtual_dsetname(w->creation, w->mapping, name.text, sizeof name.text - 1);
  bool series = strcmp(expand(file.text, 0).text, expand(file.text, 1).text) != 0 ||
                strcmp(expand(name.text, 0).text, expand(name.text, 1).text) != 0;
  bool found = true;
  for (int block = 0; found && (block == 0 || series); block++)
    GS_TRY(visit_source(w, expand(file.text, block).text, expand(name.text, block).text, block > 0,
                        &found));
  return GSYRK_OK;
}

/* HDF5 keeps every source open, and takes one that it has no descriptor for as missing. */
static gsyrk_status reserve_descriptors(const walk *w) {
  struct rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (w->files->count + SPARE_DESCRIPTORS <= limit.rlim_max &&
      setrlimit(RLIMIT_NOFILE, &limit) == 0)
    return GSYRK_OK;
  return GS_REFUSE(w->error, w->label,
                   "is virtual and needs %zu files open at once; raise ulimit -n to %zu",
                   w->files->count, w->files->count + SPARE_DESCRIPTORS);
}

gsyrk_status gs_virtual_inspect(hid_t dataset, hid_t creation, const char *label, int depth,
                                gs_file_set *files, gs_storage *storage, gs_error *error) {
  if (depth == DEEPEST_NESTING)
    return GS_REFUSE(error, label,
                     "is virtual more than %d levels deep, or its own source; copy its values",
                     depth);
  walk w = {dataset, creation, label, depth, files, storage, error, 0};
  hid_t space = H5Dget_space(dataset);
  hssize_t unmapped = H5Sget_simple_extent_npoints(space);
  H5Sclose(space);
  size_t mappings = 0;
  H5Pget_virtual_count(creation, &mappings);
  storage->written = mappings > 0 || unmapped == 0;
  for (; w.mapping < mappings; w.mapping++) {
    gsyrk_status status = visit_mapping(&w);
    if (status != GSYRK_OK && depth == 0)
      gs_error_set(error, "%s: is virtual, and its source %s", label, error->text);
    GS_TRY(status);
    hssize_t values = mapped_values(&w);
    unmapped = values < 0 ? 0 : gs_max(unmapped - values, 0);
  }
  storage->has_gaps |= unmapped > 0;
  storage->gap_values += (double)unmapped;
  return reserve_descriptors(&w);
}
