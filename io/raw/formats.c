/* Tells the formats apart, and puts queries to a file's format. */
#include "io/raw/formats.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/array/message.h"
#include "io/raw/mat.h"
#include "io/raw/npy.h"
#include "io/raw/npz.h"
#include "io/raw/safetensors.h"
#include "io/raw/vectors.h"

enum { MAX_SHOWN = 10, MAX_MESSAGE_BYTES = 1200 };

static bool has_extension(const char *path, const char *extension) {
  const char *last = strrchr(path, '.');
  return last && strcasecmp(last, extension) == 0;
}

bool gs_raw_has_extension(const char *path) {
  return gs_has_vectors_extension(path) || has_extension(path, ".npy") ||
         has_extension(path, ".npz") || has_extension(path, ".safetensors") ||
         has_extension(path, ".mat");
}

static bool starts_with(const char *start, const char *magic) {
  return strncmp(start, magic, strlen(magic)) == 0;
}

/* A safetensors file has no signature, but its JSON follows a length far below 2^32. */
static gs_raw_find *format_of(const char *path, const char start[GS_MAT_HEADER_BYTES]) {
  if (starts_with(start, "version https://git-lfs")) return NULL; /* whatever its extension */
  if (starts_with(start, GS_NPY_MAGIC)) return gs_npy_find;
  if (gs_has_vectors_extension(path)) return gs_vectors_find;
  if (memcmp(start + 4, "\0\0\0\0{", 5) == 0) return gs_safetensors_find;
  if (starts_with(start, "PK\3\4") || starts_with(start, "PK\5\6")) return gs_npz_find;
  if (gs_is_mat_5(start)) return gs_mat_find;
  return has_extension(path, ".safetensors") ? gs_safetensors_find : NULL;
}

gs_raw_file *gs_raw_open(const char *path) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return NULL;
  char start[GS_MAT_HEADER_BYTES] = "";
  gs_raw_find *find = read(descriptor, start, sizeof start) > 0 ? format_of(path, start) : NULL;
  gs_raw_file *file = find ? calloc(1, sizeof *file) : NULL;
  if (!file) {
    close(descriptor);
    return NULL;
  }
  GS_APPEND(file->path.text, "%s", path);
  file->bytes = (gs_bytes){.file = descriptor, .size = lseek(descriptor, 0, SEEK_END)};
  file->find = find;
  return file;
}

static gsyrk_status ask(gs_raw_file *file, const gs_raw_query *query, gs_raw_member *member,
                        gs_error *error) {
  *member = (gs_raw_member){0};
  gsyrk_status status = file->find(file, query, member, error);
  if (status == GSYRK_OK) return GSYRK_OK;
  *member = (gs_raw_member){0};
  return GS_FAIL(error, status, "%s: %s", gs_shown(file->path.text).text, error->text);
}

gsyrk_status gs_raw_find_member(gs_raw_file *file, const gs_array_name *name, gs_raw_member *member,
                                gs_error *error) {
  return ask(file, &(gs_raw_query){.path = name->path.text + 1}, member, error);
}

typedef struct listing {
  int64_t count;
  gs_path names[MAX_SHOWN];
} listing;

static void add_name(void *state, const char *name) {
  listing *members = state;
  if (members->count < MAX_SHOWN) GS_APPEND(members->names[members->count].text, "%s", name);
  members->count++;
}

bool gs_raw_find_single(gs_raw_file *file, gs_array_name *name) {
  listing members = {0};
  gs_raw_member whole;
  if (ask(file, &(gs_raw_query){"", add_name, &members}, &whole, &(gs_error){0}) != GSYRK_OK)
    return false;
  if (whole.kind != GS_RAW_GROUP || whole.layout) return true;
  if (members.count == 1) *name = gs_array_name_member(name, members.names[0].text);
  return members.count == 1;
}

void gs_raw_find_sparse(gs_raw_file *file, const gs_array_name *name, gs_sparse_matrix *matrix) {
  gs_raw_member found;
  gs_raw_find_member(file, name, &found, &(gs_error){0});
  bool is_matlab = found.origin == GS_MATLAB, is_coo = found.layout == GS_COO;
  *matrix = (gs_sparse_matrix){.layout = found.layout,
                               .origin = found.layout ? found.origin : GS_PLAIN,
                               .name = *name,
                               .offsets = gs_array_name_member(name, is_matlab ? "jc"
                                                                     : is_coo  ? "row"
                                                                               : "indptr"),
                               .indices = gs_array_name_member(name, is_matlab ? "ir"
                                                                     : is_coo  ? "col"
                                                                               : "indices"),
                               .values = gs_array_name_member(name, "data"),
                               .shape = {found.extents[0], found.extents[1]},
                               .shape_is_damaged = found.layout && found.axes != 2};
}

static void append_member(gs_raw_file *file, const gs_array_name *name, gs_error *error) {
  gs_raw_member member;
  gs_shape shape;
  gs_error ignored;
  gs_raw_find_member(file, name, &member, &ignored);
  GS_APPEND(error->text, "%s", name->shown_path.text + 1);
  if (member.kind == GS_RAW_ARRAY &&
      gs_shape_make(member.axes, member.extents, "", &shape, &ignored) == GSYRK_OK)
    GS_APPEND(error->text, " %s %s", gs_shape_text(&shape).text, gs_stored_name(member.type));
  else if (member.kind == GS_RAW_GROUP)
    GS_APPEND(error->text, member.layout ? " (sparse matrix)" : " (struct)");
  else
    GS_APPEND(error->text, " (not readable)");
}

void gs_raw_suggest(gs_raw_file *file, const gs_array_name *group, gs_error *error) {
  listing members = {0};
  gs_raw_member found;
  ask(file, &(gs_raw_query){group->path.text + 1, add_name, &members}, &found, &(gs_error){0});
  if (found.kind != GS_RAW_GROUP)
    GS_APPEND(error->text, " The file holds one array, which has no name");
  else if (members.count > 0 || !found.layout)
    GS_APPEND(error->text, members.count ? " It holds " : " It holds no arrays");
  int shown = 0;
  for (; shown < members.count && shown < MAX_SHOWN && strlen(error->text) < MAX_MESSAGE_BYTES;
       shown++) {
    gs_array_name name = gs_array_name_member(group, members.names[shown].text);
    GS_APPEND(error->text, "%s", shown ? ", " : "");
    append_member(file, &name, error);
  }
  if (shown < members.count) GS_APPEND(error->text, " and more");
}
