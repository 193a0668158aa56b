/* Reads the version of the conventions from an output, and words the messages about them. */
#include "run/resume/conventions.h"

#include <inttypes.h>
#include <jansson.h>

#include "io/output/names.h"
#include "io/output/reader.h"
#include "io/output/system.h"
#include "run/ranks/messages.h"
#include "run/ranks/world.h"

int64_t gs_recorded_conventions(const gs_record *record) {
  json_t *reading = json_loads(record->reading, 0, NULL);
  int64_t version = json_integer_value(json_object_get(reading, "conventions"));
  json_decref(reading);
  return gs_max(version, 1);
}

/* A file that does not open is left for the job to report. */
static int64_t conventions_of_file(const char *path) {
  gs_reader *reader = NULL;
  int64_t version = GS_LATEST_CONVENTIONS;
  if (gs_exists(path) && gs_reader_open(path, &reader, &(gs_error){0}) == GSYRK_OK)
    version = gs_min(version, gs_recorded_conventions(&gs_reader_contents(reader)->record));
  gs_reader_close(reader);
  return version;
}

int64_t gs_output_conventions(const char *output) {
  int64_t version = GS_LATEST_CONVENTIONS;
  gs_names names;
  if (gs_world.rank == 0 && gs_names_make(output, &names, &(gs_error){0}) == GSYRK_OK)
    version = gs_min(conventions_of_file(names.finished), conventions_of_file(names.partial));
  gs_broadcast(&version, sizeof version, MPI_COMM_WORLD);
  return version;
}

void gs_warn_of_skipped_conventions(const gs_job *job) {
  const gs_conventions *conventions = &job->inputs->files.conventions;
  if (conventions->skipped[0])
    gs_say(GS_WARNING,
           "this output keeps the reading of release 0.1 (--conventions %" PRId64
           "), which ignores %s. Its results may be wrong; for the corrected reading, compute a "
           "new output",
           conventions->version, conventions->skipped);
}

void gs_note_possible_na(const gs_job *job) {
  int64_t states[GS_MAX_PARTS];
  const gs_array *arrays = job->inputs->arrays;
  for (int role = 0; role < GS_MAX_PARTS; role++)
    states[role] = arrays[role].na_state ? *arrays[role].na_state : GS_NA_NOT_MET;
  gs_allreduce(states, GS_MAX_PARTS, MPI_INT64_T, MPI_MAX);
  for (int role = 0; role < GS_MAX_PARTS; role++) {
    if (states[role] == GS_NA_NOT_MET || states[role] == GS_NA_NOTED) continue;
    gs_say(GS_NOTE, "%s holds %d, which in R is NA. %s", arrays[role].name.label, INT32_MIN,
           states[role] == GS_NA_AS_PADDING
               ? "Nothing marks the file as R's, but it is no index, so it is read as padding"
               : "Nothing marks the file as R's, so it is read as a number; for NaN, save the "
                 "array as doubles");
    *arrays[role].na_state = GS_NA_NOTED;
  }
}
