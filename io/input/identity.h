/* Which array this is, for reports and for the output's record of its inputs. */
#pragma once

#include <stdint.h>

enum { GS_MAX_RANK = 3 };

/* The text is fit to show, and valid UTF-8. */
typedef struct gs_array_identity {
  const char *file, *dataset;
  char type[16]; /* as stored: "f32", "u8", "bf16" */
  int rank;
  int64_t shape[GS_MAX_RANK]; /* as h5py shows it */
} gs_array_identity;
