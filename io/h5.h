/* What reading and writing HDF5 have in common. */
#pragma once

#include <hdf5.h>

#include "gsyrk.h"
#include "io/text.h"

/* Call before anything else of HDF5's: it silences the error stack and skips the exit handler,
 * which crashes after a failed close. */
void gs_h5_start(void);

/* The type in this machine's byte order. It is shared: do not close it. */
hid_t gs_h5_type(gsyrk_type type);

/* Why the latest HDF5 call failed, in a few words fit to show. Any other HDF5 call forgets it. */
gs_text gs_h5_cause(void);
