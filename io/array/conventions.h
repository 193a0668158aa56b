/* Which of other tools' conventions a job applies to its inputs. An output records the version, and
 * is continued and verified by it, so that all of its blocks come from one reading.
 *
 * Version 1 is that of release 0.1. A change that would read other values from a file that was
 * accepted before needs a new version, and must ask gs_convention_applies. */
#pragma once

#include <stdbool.h>

#include "gsyrk.h"

enum { GS_LATEST_CONVENTIONS = 2 };

typedef struct gs_conventions {
  int64_t version;     /* 0 stands for the latest */
  int64_t newest_used; /* the latest version that brought a convention which the inputs use */
  char skipped[1024];  /* those of later versions that the inputs use; escaped for display */
} gs_conventions;

/* Whether to apply a convention that came with version `since`, to the array of this label. If not,
 * it is listed as skipped. Ask only about one that the array uses. */
bool gs_convention_applies(gs_conventions *conventions, int since, const char *name,
                           const char *label);
