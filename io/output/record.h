/* The attributes in which an output or a model records its job. */
#pragma once

#include "io/output/hdf5_io.h"

/* Creates the group /gsyrk, and writes the format's version and the record. */
gsyrk_status gs_record_write(hid_t file, const gs_record *record, gs_error *error);

/* Reads the record of a file of this format. Returns null, or the name of an attribute that is
 * missing or damaged. Free the record either way. */
const char *gs_record_read(hid_t file, int format, gs_record *record);

/* Frees what gs_record_read allocated. */
void gs_stored_record_free(gs_record *record);
