/* Opens an HDF5 dataset or group by its name, and explains why one is missing. */
#include "io/hdf5/object.h"

#include <string.h>

#include "io/array/message.h"
#include "io/hdf5/file.h"
#include "io/hdf5/suggest.h"

/* Finds where a soft or external link leads. Returns false for any other kind of link. */
static bool link_target(hid_t file, const char *link, gs_path *target) {
  H5L_info_t info;
  char value[2 * PATH_MAX] = "";
  if (H5Lget_info(file, link, &info, H5P_DEFAULT) < 0 || info.type == H5L_TYPE_HARD ||
      H5Lget_val(file, link, value, sizeof value - 1, H5P_DEFAULT) < 0)
    return false;
  const char *other_file = NULL, *path = value;
  if (info.type == H5L_TYPE_EXTERNAL)
    H5Lunpack_elink_val(value, sizeof value, NULL, &other_file, &path);
  target->text[0] = '\0';
  if (other_file) GS_APPEND(target->text, "%s:", other_file);
  GS_APPEND(target->text, "%s", path);
  return true;
}

static bool opens(hid_t file, const char *path) {
  return H5Oclose(H5Oopen(file, path, H5P_DEFAULT)) >= 0;
}

/* The path up to and including the first name that does not open. */
static gs_path first_failing(hid_t file, const gs_array_name *name) {
  const char *path = name->path.text;
  for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/'))
    if (!opens(file, gs_path_prefix(path, slash).text)) return gs_path_prefix(path, slash);
  return name->path;
}

static gsyrk_status explain_missing(hid_t file, const gs_array_name *name,
                                    const gs_array_purpose *purpose, gs_error *error) {
  gs_text cause = gs_h5_cause();
  gs_path link = first_failing(file, name), target;
  if (link_target(file, link.text, &target))
    return GS_REFUSE(error, name->label,
                     "the link to %s is broken; put that back, or name the data itself with --%s",
                     gs_shown(target.text).text, purpose->option);
  if (gs_hdf5_has_link(file, link.text))
    return gs_hdf5_refuse_unreadable(name->label, cause, error);
  gs_error_set(error, "%s: no such dataset; name one with --%s.", name->label, purpose->option);
  gs_hdf5_suggest(file, gs_array_name_last(name), purpose, error);
  return GSYRK_INVALID;
}

/* HDF5 calls this for each external link. A file that holds only a link is an input as well. */
static herr_t add_linking_file(const char *linking_file, const char *group, const char *file,
                               const char *object, unsigned *flags, hid_t access, void *files) {
  (void)group, (void)file, (void)object, (void)access;
  *flags = H5F_ACC_RDONLY;
  gs_error ignored;
  return gs_file_set_add(files, linking_file, &ignored) == GSYRK_OK ? 0 : -1;
}

static herr_t ignore_attribute(hid_t object, const char *name, const H5A_info_t *info,
                               void *state) {
  (void)object, (void)name, (void)info, (void)state;
  return 0;
}

/* One attribute that HDF5 cannot decode makes others look absent, which could change the values. */
static gsyrk_status check_attributes(hid_t object, const char *label, gs_error *error) {
  if (H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, ignore_attribute, NULL) >= 0)
    return GSYRK_OK;
  return gs_hdf5_refuse_unreadable(label, gs_h5_cause(), error);
}

gsyrk_status gs_hdf5_open_object(hid_t file, const gs_array_name *name,
                                 const gs_array_purpose *purpose, gs_file_set *files, hid_t *object,
                                 gs_error *error) {
  hid_t access = H5Pcreate(H5P_LINK_ACCESS);
  H5Pset_elink_cb(access, add_linking_file, files);
  *object = H5Oopen(file, name->path.text, access);
  gsyrk_status status = *object < 0 ? explain_missing(file, name, purpose, error)
                                    : gs_hdf5_add_file(files, gs_hdf5_file_of(*object).text, error);
  H5Pclose(access);
  return status == GSYRK_OK ? check_attributes(*object, name->label, error) : status;
}
