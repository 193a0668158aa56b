/* Names from files and command lines, made fit to show. */
#pragma once

typedef struct gs_text {
  char text[512];
} gs_text;

/* Valid UTF-8 that cannot act on a terminal: control characters, direction overrides and stray
 * bytes become \xNN, and a long name loses its middle. Use it in place: printf("%s",
 * gs_shown(name).text).
 */
gs_text gs_shown(const char *name);

/* The same escapes for text of any length. The caller frees it; null if memory is short. */
char *gs_escaped(const char *text);
