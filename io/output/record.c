/* Writes and reads the attributes of a job's record. */
#include "io/output/record.h"

#include <stdlib.h>

enum { MAX_ARGUMENTS = 1024 };

static char **string_of(const gs_record *record, const gs_record_field *field) {
  return (char **)((char *)record + field->offset);
}

gsyrk_status gs_record_write(hid_t file, const gs_record *record, gs_error *error) {
  hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
  H5Pset_obj_track_times(creation, false);
  hid_t group = H5Gcreate2(file, GS_JOB_GROUP, H5P_DEFAULT, creation, H5P_DEFAULT);
  gsyrk_status status = group < 0 ? gs_hdf5_failed(error) : GSYRK_OK;
  H5Gclose(group);
  H5Pclose(creation);
  GS_TRY(status);
  GS_TRY(gs_attribute_write(file, ".", "format_version", H5T_NATIVE_INT, 0,
                            &(int){GS_FORMAT_VERSION}, error));
  for (const gs_record_field *f = gs_record_fields; f < gs_record_fields + GS_RECORD_FIELDS; f++)
    GS_TRY(gs_strings_write(file, f->owner, f->name, 0, (const char *const *)string_of(record, f),
                            error));
  return gs_strings_write(file, GS_JOB_GROUP, "arguments", record->argument_count,
                          (const char *const *)record->arguments, error);
}

const char *gs_record_read(hid_t file, int format, gs_record *record) {
  for (const gs_record_field *f = gs_record_fields; f < gs_record_fields + GS_RECORD_FIELDS; f++)
    if (f->since <= format && !gs_strings_read(file, f->owner, f->name, 1, string_of(record, f)))
      return f->name;
  record->arguments = calloc(MAX_ARGUMENTS, sizeof *record->arguments);
  if (record->arguments)
    record->argument_count =
        gs_strings_read(file, GS_JOB_GROUP, "arguments", MAX_ARGUMENTS, record->arguments);
  return record->argument_count ? NULL : "arguments";
}

void gs_stored_record_free(gs_record *record) {
  for (int f = 0; f < GS_RECORD_FIELDS; f++) free(*string_of(record, &gs_record_fields[f]));
  for (int a = 0; a < record->argument_count; a++) free(record->arguments[a]);
  free(record->arguments);
}
