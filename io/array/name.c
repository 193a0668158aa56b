/* Builds and parses the names of arrays, which have the form FILE:PATH. */
#include "io/array/name.h"

#include <string.h>

#include "io/array/message.h"

gs_array_name gs_array_name_of(const char *file, const char *path) {
  gs_array_name name = {.shown_file = gs_shown(file)};
  GS_APPEND(name.file.text, "%s", file);
  GS_APPEND(name.path.text, "/%s", path + strspn(path, "/"));
  size_t length = strlen(name.path.text);
  while (length > 1 && name.path.text[length - 1] == '/') name.path.text[--length] = '\0';
  name.shown_path = gs_shown(name.path.text);
  GS_APPEND(name.label, "%s", name.shown_file.text);
  if (!gs_array_name_is_root(&name)) GS_APPEND(name.label, ":%s", name.shown_path.text);
  return name;
}

gs_array_name gs_array_name_transposed(const gs_array_name *name) {
  gs_array_name transposed = *name;
  transposed.transposed = true;
  GS_APPEND(transposed.shown_path.text, ".T");
  GS_APPEND(transposed.label, ".T");
  return transposed;
}

bool gs_array_names_match(const gs_array_name *one, const gs_array_name *other) {
  return strcmp(one->file.text, other->file.text) == 0 &&
         strcmp(one->path.text, other->path.text) == 0;
}

const char *gs_array_name_last(const gs_array_name *name) {
  return strrchr(name->path.text, '/') + 1;
}

gs_array_name gs_array_name_parent(const gs_array_name *name) {
  return gs_array_name_of(name->file.text,
                          gs_path_prefix(name->path.text, gs_array_name_last(name)).text);
}

gs_array_name gs_array_name_member(const gs_array_name *group, const char *member) {
  gs_path path = group->path;
  GS_APPEND(path.text, "/%s", member);
  return gs_array_name_of(group->file.text, path.text);
}

/* Names of files and of arrays may both hold colons, so the first colon that follows the name of an
 * existing file is taken. Failing that, the argument is split at ":/", so that the message can name
 * the missing file. */
void gs_array_name_parse(const char *argument, gs_array_name *name) {
  const char *colon = strchr(argument, ':');
  while (colon && !gs_file_exists(gs_path_prefix(argument, colon).text))
    colon = strchr(colon + 1, ':');
  if (!colon) colon = strstr(argument, ":/");
  if (colon) *name = gs_array_name_of(gs_path_prefix(argument, colon).text, colon + 1);
}
