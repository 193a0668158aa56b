/* Checks an HDF5 virtual dataset, whose values are mapped from other datasets, its sources.
 *
 * HDF5 reads a source that it cannot open as the fill value, and has no call that reports this. So
 * each source is looked for here, in the places where HDF5 will look. */
#include "io/hdf5/virtual.h"

#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "io/array/message.h"
#include "io/hdf5/chunk.h"
#include "io/hdf5/encoding.h"
#include "io/hdf5/file.h"
#include "io/hdf5/mapping.h"
#include "io/hdf5/missing.h"
#include "io/hdf5/object.h"
#include "io/hdf5/shape.h"
#include "io/hdf5/storage.h"
#include "kernels/problem.h"

enum {
  DEEPEST_NESTING = 8,
  SPARE_DESCRIPTORS = 128,
  LONGEST_GAP_IN_SERIES = 100,
  MAX_PROBED_BYTES = 64 << 20
};

/* The state of going through the mappings of one virtual dataset. */
typedef struct walk {
  hid_t dataset, creation;
  const char *label;
  int depth; /* the number of virtual datasets that lead to this one */
  gs_file_set *files;
  gs_storage *storage;
  gs_error *error;
  gs_hdf5_mapping mapping;
  gs_path file, name; /* of the mapping's source */
  bool series;        /* a numbered source for each repeat of the mapping */
} walk;

static gsyrk_status inspect(hid_t dataset, const char *label, int depth, gs_file_set *files,
                            gs_storage *storage, gs_error *error);

/* In a stored name, %b stands for the number in a series and %% for a per cent sign. */
static gs_path expand(const char *pattern, int repeat) {
  gs_path name = {""};
  for (const char *at = pattern; *at; at++) {
    if (at[0] == '%' && at[1] && *++at == 'b')
      GS_APPEND(name.text, "%d", repeat);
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
  gs_path own = gs_hdf5_file_of(dataset), resolved;
  if (strcmp(name, ".") == 0) return found_in("", own.text, path);
  if (name[0] == '/') {
    if (found_in("", name, path)) return true;
    name = strrchr(name, '/') + 1;
  }
  if (!realpath(own.text, resolved.text)) resolved = own;
  return found_by_prefix(dataset, name, path) || found_in(dirname(own.text), name, path) ||
         found_in("", name, path) || found_in(dirname(resolved.text), name, path);
}

/* Whether HDF5 would round or clamp the source's values when it converts them to the target's type.
 */
static bool changes_values(hid_t source, hid_t target) {
  gs_stored from, to;
  if (gs_hdf5_stored_type(source, &from) || gs_hdf5_stored_type(target, &to)) return true;
  if (from == to || to == GS_F64) return false;
  if (gs_stored_is_float(to)) return gs_stored_size(from) >= gs_stored_size(to);
  return from > to || (gs_stored_is_unsigned(to) && !gs_stored_is_unsigned(from));
}

/* Whether all values that one dataset marks as missing are NaN when read through another. */
static bool covers(const gs_missing *outer, const gs_missing *inner) {
  for (int at = 0; at < inner->count; at++)
    if (!isnan(inner->values[at]) && !gs_is_missing(outer, inner->values[at])) return false;
  return outer->min >= inner->min && outer->max <= inner->max;
}

/* Names an attribute of the source that would be lost, or returns null. HDF5 passes the stored
 * numbers on, and only the virtual dataset's own attributes are applied to them. */
static const char *lost_attribute(const gs_encoding *from, const gs_encoding *to) {
  if (from->scaled && from->scale != to->scale) return "scale_factor";
  if (from->scaled && from->offset != to->offset) return "add_offset";
  if (from->made_unsigned && !(to->made_unsigned && from->stored == to->stored)) return "_Unsigned";
  return covers(&to->missing, &from->missing) ? NULL : "_FillValue";
}

static gsyrk_status read_encoding(hid_t dataset, const char *label, int64_t version,
                                  gs_encoding *encoding, gs_error *error) {
  gs_conventions conventions = {.version = version};
  GS_TRY(gs_hdf5_read_encoding(dataset, label, &conventions, encoding, error));
  return gs_hdf5_read_missing(dataset, label, false, &conventions, encoding, error);
}

/* Release 0.1 accepted a source whose later conventions are lost, so those only get a note. */
static gsyrk_status check_attributes(const walk *w, hid_t source, const char *label) {
  gs_encoding from, to;
  GS_TRY(read_encoding(source, label, GS_LATEST_CONVENTIONS, &from, w->error));
  GS_TRY(read_encoding(w->dataset, w->label, GS_LATEST_CONVENTIONS, &to, w->error));
  if (!lost_attribute(&from, &to)) return GSYRK_OK;
  w->storage->loses_missing_values = true;
  GS_TRY(read_encoding(source, label, 1, &from, w->error));
  GS_TRY(read_encoding(w->dataset, w->label, 1, &to, w->error));
  const char *lost = lost_attribute(&from, &to);
  if (!lost) return GSYRK_OK;
  return GS_REFUSE(w->error, label,
                   "differs from the virtual dataset in %s, which would be lost; give both the "
                   "same type and attributes, or copy the unpacked values",
                   lost);
}

/* HDF5 decodes the sources' chunks itself, without checking their size. A faulty writer gets the
 * size wrong for all chunks or for those at the edge, so checking the last chunk finds both faults.
 */
static gsyrk_status check_last_chunk(const walk *w, hid_t source, const gs_storage *inner,
                                     const char *label) {
  if (!inner->compressed || inner->virtual_sources ||
      inner->chunk_bytes > MAX_PROBED_BYTES / (w->storage->virtual_sources + 1))
    return GSYRK_OK;
  gs_shape shape;
  GS_TRY(gs_hdf5_read_shape(source, label, &shape, w->error));
  gs_box corner = {.count = {1, 1, 1}};
  for (int axis = 0; axis < shape.axes; axis++)
    corner.start[axis] = gs_round_up(shape.extent[axis], inner->chunk[axis]) - inner->chunk[axis];
  gs_hdf5_decoder decoder = gs_hdf5_decoder_of(source, H5T_NATIVE_DOUBLE);
  gsyrk_status status = gs_hdf5_decode(&decoder, &corner, &(double){0}, w->error);
  gs_hdf5_decoder_free(&decoder);
  if (status == GSYRK_OK) return GSYRK_OK;
  return GS_REFUSE(w->error, label, "is damaged (%s); save it again", w->error->text);
}

/* NOLINTBEGIN(misc-no-recursion): a source may be virtual too, up to DEEPEST_NESTING. */
static gsyrk_status check_source(const walk *w, hid_t source, const char *label) {
  if (H5Iget_type(source) != H5I_DATASET || !gs_hdf5_mapping_fits(&w->mapping, source, w->series))
    return GS_REFUSE(w->error, label, "%s",
                     "does not have the shape that is mapped; complete it, or build the virtual "
                     "dataset again");
  if (changes_values(source, w->dataset))
    return GS_REFUSE(w->error, label, "%s",
                     "has a type that the virtual dataset's cannot hold; give both the same type");
  GS_TRY(check_attributes(w, source, label));
  gs_storage inner;
  GS_TRY(inspect(source, label, w->depth + 1, w->files, &inner, w->error));
  if (!inner.written)
    return GS_REFUSE(w->error, label, "%s", "was never written; write its values");
  GS_TRY(check_last_chunk(w, source, &inner, label));
  w->storage->virtual_sources += gs_max(inner.virtual_sources, 1);
  w->storage->has_gaps |= inner.has_gaps;
  w->storage->gap_values += inner.gap_values;
  w->storage->allocated_early |= inner.allocated_early;
  w->storage->compressed |= inner.compressed;
  for (int axis = 0; axis < GS_MAX_AXES; axis++)
    w->storage->chunk[axis] = gs_max(w->storage->chunk[axis], inner.chunk[axis]);
  return GSYRK_OK;
}

static gsyrk_status visit_source(const walk *w, int repeat) {
  gs_path file = expand(w->file.text, repeat), path;
  if (!find_file(w->dataset, file.text, &path))
    return GS_REFUSE(w->error, gs_shown(file.text).text, "%s",
                     "is missing; put it back, or set HDF5_VDS_PREFIX to its folder");
  gs_array_name name = gs_array_name_of(path.text, expand(w->name.text, repeat).text);
  hid_t opened = H5I_INVALID_HID, source = H5I_INVALID_HID;
  GS_TRY(gs_hdf5_open_file(w->files, path.text, &opened, w->error));
  gsyrk_status status =
      gs_hdf5_has_link(opened, name.path.text)
          ? gs_hdf5_open_object(opened, &name, &(gs_array_purpose){.option = "source"}, w->files,
                                &source, w->error)
          : GS_REFUSE(w->error, name.label, "%s", "is missing; put it back");
  if (status == GSYRK_OK) {
    /* HDF5 opens a source's file only when it first needs it, unless it is the dataset's own. */
    gs_path linked = gs_hdf5_file_of(source);
    if (strcmp(file.text, ".") != 0) gs_file_set_require_name(w->files, path.text);
    if (!gs_is_same_file(path.text, linked.text)) gs_file_set_require_name(w->files, linked.text);
    status = check_source(w, source, name.label);
  }
  H5Oclose(source);
  H5Fclose(opened);
  return status;
}

/* HDF5 ends a series at the first source that is missing, and so drops any that follow. */
static gsyrk_status check_past_end(const walk *w, int end, int repeat) {
  gs_path path;
  if (!find_file(w->dataset, expand(w->file.text, repeat).text, &path)) return GSYRK_OK;
  gs_array_name name = gs_array_name_of(path.text, expand(w->name.text, repeat).text);
  hid_t file = H5I_INVALID_HID;
  GS_TRY(gs_hdf5_open_file(w->files, path.text, &file, w->error));
  bool exists = gs_hdf5_has_link(file, name.path.text);
  H5Fclose(file);
  if (!exists) return GSYRK_OK;
  return GS_REFUSE(w->error, name.label,
                   "would be left out, as number %d of its series is missing; put that back, "
                   "or remove those after it",
                   end);
}

static bool is_numbered(const gs_path *pattern) {
  return strcmp(expand(pattern->text, 0).text, expand(pattern->text, 1).text) != 0;
}

static gsyrk_status visit_mapping(walk *w, size_t number) {
  H5Pget_virtual_filename(w->creation, number, w->file.text, sizeof w->file.text - 1);
  H5Pget_virtual_dsetname(w->creation, number, w->name.text, sizeof w->name.text - 1);
  w->series = w->mapping.repeats >= 0 && (is_numbered(&w->file) || is_numbered(&w->name));
  if (!w->series) return visit_source(w, 0);
  int end = (int)gs_max(w->mapping.repeats, 1);
  for (int repeat = 0; repeat < end; repeat++) GS_TRY(visit_source(w, repeat));
  for (int repeat = end; repeat <= end + LONGEST_GAP_IN_SERIES; repeat++)
    GS_TRY(check_past_end(w, end, repeat));
  return GSYRK_OK;
}

/* Checks every mapping, and whether they leave gaps. `covered` is the virtual dataset's dataspace,
 * and ends up selecting all that is mapped. */
static gsyrk_status visit_mappings(walk *w, hid_t *covered) {
  hssize_t values = H5Sget_simple_extent_npoints(*covered);
  double mapped = 0;
  size_t mappings = 0;
  H5Pget_virtual_count(w->creation, &mappings);
  w->storage->written = mappings > 0 || values == 0;
  H5Sselect_none(*covered);
  for (size_t number = 0; number < mappings; number++) {
    w->mapping = gs_hdf5_mapping_open(w->dataset, w->creation, number);
    if (w->depth == 0) w->files->rows_to_add = gs_hdf5_mapping_rows(&w->mapping);
    gsyrk_status status = visit_mapping(w, number);
    if (w->depth == 0) w->files->rows_to_add = (gs_row_range){0};
    if (status != GSYRK_OK && w->depth == 0)
      gs_error_set(w->error, "%s: is virtual, and its source %s", w->label, w->error->text);
    if (status == GSYRK_OK && !gs_hdf5_mapping_cover(&w->mapping, covered))
      status = GS_REFUSE(w->error, w->label, "is damaged (%s); save it again", gs_h5_cause().text);
    mapped += (double)w->mapping.values;
    gs_hdf5_mapping_close(&w->mapping);
    GS_TRY(status);
  }
  hssize_t filled = H5Sget_select_npoints(*covered);
  if (filled >= values) return GSYRK_OK;
  /* HDF5 counts an overlap twice, and may then leave the gap without even the fill value. */
  if (mapped > (double)filled)
    return GS_REFUSE(w->error, w->label, "%s",
                     "is virtual, and its mappings overlap yet leave a gap; map each part once");
  w->storage->has_gaps = true;
  w->storage->gap_values += (double)(values - filled);
  return GSYRK_OK;
}

/* Raises the limit on open files. HDF5 keeps every source open, and treats one as missing if it
 * runs out of file descriptors. */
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

static gsyrk_status inspect_virtual(hid_t dataset, hid_t creation, const char *label, int depth,
                                    gs_file_set *files, gs_storage *storage, gs_error *error) {
  if (depth == DEEPEST_NESTING)
    return GS_REFUSE(error, label,
                     "is virtual more than %d levels deep, or its own source; copy its values",
                     depth);
  walk w = {.dataset = dataset,
            .creation = creation,
            .label = label,
            .depth = depth,
            .files = files,
            .storage = storage,
            .error = error};
  hid_t covered = H5Dget_space(dataset);
  gsyrk_status status = visit_mappings(&w, &covered);
  H5Sclose(covered);
  storage->chunk_bytes = gs_hdf5_chunk_bytes(dataset, storage->chunk);
  return status == GSYRK_OK ? reserve_descriptors(&w) : status;
}

static gsyrk_status inspect(hid_t dataset, const char *label, int depth, gs_file_set *files,
                            gs_storage *storage, gs_error *error) {
  gs_shape shape;
  GS_TRY(gs_hdf5_read_shape(dataset, label, &shape, error));
  hid_t creation = H5Dget_create_plist(dataset);
  if (creation < 0)
    return GS_REFUSE(error, label, "is damaged (%s); save it again", gs_h5_cause().text);
  H5D_alloc_time_t allocation = H5D_ALLOC_TIME_LATE;
  H5Pget_alloc_time(creation, &allocation);
  *storage = (gs_storage){.written = true, .allocated_early = allocation == H5D_ALLOC_TIME_EARLY};
  gsyrk_status status =
      H5Pget_layout(creation) == H5D_VIRTUAL
          ? inspect_virtual(dataset, creation, label, depth, files, storage, error)
          : gs_hdf5_inspect_storage(dataset, creation, label, &shape, files, storage, error);
  H5Pclose(creation);
  return status;
}
/* NOLINTEND(misc-no-recursion) */

gsyrk_status gs_hdf5_inspect_dataset(hid_t dataset, const char *label, gs_file_set *files,
                                     gs_storage *storage, gs_error *error) {
  return inspect(dataset, label, 0, files, storage, error);
}
