/* Lists the conventions that an earlier version skips, for the warning about them. */
#include "io/array/conventions.h"

#include <string.h>

#include "io/array/message.h"

bool gs_convention_applies(gs_conventions *conventions, int since, const char *name,
                           const char *label) {
  if (since > conventions->newest_used) conventions->newest_used = since;
  if (conventions->version == 0 || conventions->version >= since) return true;
  char item[sizeof conventions->skipped] = "";
  GS_APPEND(item, "%s in %s", name, label);
  if (!strstr(conventions->skipped, item))
    GS_APPEND(conventions->skipped, "%s%s", conventions->skipped[0] ? ", " : "", item);
  return false;
}
