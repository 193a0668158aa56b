/* Reads small attributes, by which other tools say what an array means. */
#pragma once

#include <stdbool.h>

#include "io/h5.h"

/* Whether a dataset or group has the attribute. */
bool gs_hdf5_has_attribute(hid_t object, const char *name);

/* The attribute's single string, escaped for display; empty if there is none. */
gs_text gs_hdf5_attribute_text(hid_t object, const char *name);

/* The same for a small dataset. */
gs_text gs_hdf5_dataset_text(hid_t group, const char *path);

/* Reads up to `capacity` numbers, exactly. Returns how many: 0 if the attribute is absent, -1 if it
 * holds something else or more. */
int gs_hdf5_attribute_numbers(hid_t object, const char *name, long double *numbers, int capacity);

/* The same for a small dataset. */
int gs_hdf5_dataset_numbers(hid_t dataset, long double *numbers, int capacity);

/* The bytes of each stored value; 0 if the attribute is absent. */
size_t gs_hdf5_attribute_width(hid_t object, const char *name);
