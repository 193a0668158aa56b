/* Walks the elements of a MAT-file. An element is a type, a size and data. A variable is a matrix
 * element, perhaps inside a compressed one, and its data is further elements: flags, dimensions, a
 * name, and then what its class needs. */
#include "io/raw/mat.h"

#include <string.h>

#include "io/array/message.h"
#include "kernels/problem.h"

enum { MI_INT32 = 5, MI_UINT32 = 6, MI_MATRIX = 14, MI_COMPRESSED = 15 };
enum { MX_CELL = 1, MX_STRUCT, MX_OBJECT, MX_CHAR, MX_SPARSE, MX_DOUBLE, MX_SINGLE, MX_INT8 };
enum { MX_UINT8 = 9, MX_UINT64 = 15, MX_OPAQUE = 17, LOGICAL_FLAG = 0x200, COMPLEX_FLAG = 0x800 };
enum { WORD = 4, ALIGNMENT = 8 };

/* An element, and how far its data has been read. */
typedef struct element {
  uint32_t type;
  gs_bytes data;
  int64_t at;
  bool big_endian;
} element;

typedef struct matrix {
  element contents; /* read up to the end of the name */
  uint32_t flags, class;
  int axes;
  long double extents[GS_MAX_AXES]; /* in MATLAB's order */
  gs_path name;
} matrix;

#define DAMAGED(error, what) GS_FAIL(error, GSYRK_INVALID, what)

static gsyrk_status take_word(element *from, uint32_t *word, gs_error *error) {
  GS_TRY(gs_bytes_read(&from->data, from->at, WORD, word, error));
  if (from->big_endian) *word = __builtin_bswap32(*word);
  from->at += WORD;
  return GSYRK_OK;
}

static gsyrk_status take_element(element *from, element *taken, gs_error *error) {
  uint32_t type = 0;
  GS_TRY(take_word(from, &type, error));
  uint32_t size = type >> 16; /* not 0 in the short form, for up to four bytes */
  bool is_short = size > 0;
  if (!is_short) GS_TRY(take_word(from, &size, error));
  if (size > from->data.size - from->at) return DAMAGED(error, "an element reaches past its end");
  *taken = (element){.type = type & 0xffff,
                     .data = gs_bytes_part(&from->data, from->at, size),
                     .big_endian = from->big_endian};
  from->at += is_short ? WORD : type == MI_COMPRESSED ? size : gs_round_up(size, ALIGNMENT);
  return GSYRK_OK;
}

static gsyrk_status read_name(const element *names, int64_t at, int64_t length, gs_path *name,
                              gs_error *error) {
  length = gs_min(length, sizeof name->text - 1);
  name->text[length] = '\0';
  return gs_bytes_read(&names->data, at, length, name->text, error);
}

static gsyrk_status read_matrix(element contents, matrix *m, gs_error *error) {
  *m = (matrix){.contents = contents, .class = MX_DOUBLE, .axes = 2};
  if (contents.type != MI_MATRIX) return DAMAGED(error, "a variable is no matrix");
  if (contents.data.size == 0) return GSYRK_OK; /* a field that is [] */
  element part;
  GS_TRY(take_element(&m->contents, &part, error));
  GS_TRY(take_word(&part, &m->flags, error));
  m->class = m->flags & 0xff;
  if (m->class != MX_OPAQUE) { /* an object such as a string or a table, which has no dimensions */
    GS_TRY(take_element(&m->contents, &part, error));
    m->axes = (int)(part.data.size / WORD);
    if (m->axes < 2) return DAMAGED(error, "a variable has fewer than two dimensions");
    for (int axis = 0; axis < gs_min(m->axes, GS_MAX_AXES); axis++) {
      uint32_t extent = 0;
      GS_TRY(take_word(&part, &extent, error));
      m->extents[axis] = (int32_t)extent;
    }
  }
  GS_TRY(take_element(&m->contents, &part, error));
  GS_TRY(read_name(&part, 0, part.data.size, &m->name, error));
  if (m->class != MX_UINT8 || !(m->flags & LOGICAL_FLAG)) return GSYRK_OK;
  /* Octave gives a sparse logical matrix the class of a dense one, which has no further element. */
  element rest = m->contents;
  GS_TRY(take_element(&rest, &part, error));
  if (rest.at < rest.data.size) m->class = MX_SPARSE;
  return GSYRK_OK;
}

static gsyrk_status read_variable(gs_raw_file *file, element stored, matrix *m, gs_error *error) {
  if (stored.type != MI_COMPRESSED) return read_matrix(stored, m, error);
  gs_deflated stream = {stored.data.file, stored.data.start, stored.data.size, .is_zlib = true};
  element inflated = {.big_endian = stored.big_endian}, contents;
  GS_TRY(gs_raw_file_inflate(file, stream, INT64_MAX, &inflated.data, error));
  GS_TRY(take_element(&inflated, &contents, error));
  return read_matrix(contents, m, error);
}

/* Makes the member an array of a type, with the values of an element. */
static gsyrk_status set_values(const element *values, gs_stored type, gs_raw_member *member,
                               gs_error *error) {
  /* By the element's type. Each is 1 more than the stored type, and 0 is for no number. */
  static const int types[] = {0,          1 + GS_I8,  1 + GS_U8,  1 + GS_I16, 1 + GS_U16,
                              1 + GS_I32, 1 + GS_U32, 1 + GS_F32, 0,          1 + GS_F64,
                              0,          0,          1 + GS_I64, 1 + GS_U64};
  if (values->type >= sizeof types / sizeof *types || !types[values->type])
    return DAMAGED(error, "a variable's values are no numbers");
  member->kind = GS_RAW_ARRAY;
  member->type = type;
  member->type_in_file = (gs_stored)(types[values->type] - 1);
  member->big_endian = values->big_endian;
  member->bytes = values->data;
  return GSYRK_OK;
}

static gsyrk_status describe_dense(matrix *m, gs_raw_member *member, gs_error *error) {
  member->origin = GS_MATLAB;
  member->boolean = m->flags & LOGICAL_FLAG;
  member->axes = m->axes;
  for (int axis = 0; m->axes <= GS_MAX_AXES && axis < m->axes; axis++)
    member->extents[axis] = m->extents[m->axes - 1 - axis];
  element values = {.type = MI_INT32};
  if (m->contents.data.size > 0) GS_TRY(take_element(&m->contents, &values, error));
  gs_stored type = member->boolean         ? GS_U8
                   : m->class == MX_DOUBLE ? GS_F64
                   : m->class == MX_SINGLE ? GS_F32
                                           : (gs_stored)(GS_I8 + m->class - MX_INT8);
  GS_TRY(set_values(&values, type, member, error));
  long double bytes = gs_stored_size(member->type_in_file);
  for (int axis = 0; axis < gs_min(m->axes, GS_MAX_AXES); axis++) bytes *= m->extents[axis];
  if (m->axes > GS_MAX_AXES || bytes == values.data.size) return GSYRK_OK;
  return DAMAGED(error, "a variable's size does not match its values");
}

/* The indices and values may have room for more entries than the offsets count. */
static gsyrk_status describe_sparse_part(matrix *m, const char *path, gs_raw_member *member,
                                         gs_error *error) {
  element indices, offsets, values;
  GS_TRY(take_element(&m->contents, &indices, error));
  GS_TRY(take_element(&m->contents, &offsets, error));
  if ((offsets.type != MI_INT32 && offsets.type != MI_UINT32) || m->extents[1] < 0)
    return DAMAGED(error, "a sparse matrix has no offsets");
  uint32_t entries = 0;
  offsets.at = (int64_t)m->extents[1] * WORD;
  GS_TRY(take_word(&offsets, &entries, error));
  member->axes = 1;
  member->extents[0] = strcmp(path, "jc") == 0 ? m->extents[1] + 1 : entries;
  if (strcmp(path, "jc") == 0) return set_values(&offsets, GS_I32, member, error);
  if (strcmp(path, "ir") == 0) return set_values(&indices, GS_I32, member, error);
  if (strcmp(path, "data") != 0) return GSYRK_OK;
  GS_TRY(take_element(&m->contents, &values, error));
  member->boolean = m->flags & LOGICAL_FLAG;
  GS_TRY(set_values(&values, member->boolean ? GS_U8 : GS_F64, member, error));
  /* MATLAB writes a byte for each logical value, but says that they are doubles. */
  if (member->boolean &&
      (values.data.size == entries || values.data.size * WORD == indices.data.size))
    member->type_in_file = GS_U8;
  if (m->flags & COMPLEX_FLAG) GS_REFUSE_MEMBER(member, "holds complex numbers" GS_SAVE_AS_REAL);
  return GSYRK_OK;
}

static bool is_scalar_struct(const matrix *m) {
  return m->class == MX_STRUCT && m->axes == 2 && m->extents[0] == 1 && m->extents[1] == 1;
}

static gsyrk_status describe_matrix(matrix *m, gs_raw_member *member, gs_error *error) {
  if (m->class == MX_SPARSE) {
    *member = (gs_raw_member){GS_RAW_GROUP, .layout = GS_CSC, .origin = GS_MATLAB, .axes = m->axes,
                              .extents = {m->extents[0], m->extents[1]}};
    return GSYRK_OK;
  }
  const char *holds = m->class == MX_CELL                            ? "a MATLAB cell array"
                      : m->class == MX_CHAR                          ? "MATLAB strings"
                      : m->class < MX_DOUBLE || m->class > MX_UINT64 ? "a MATLAB struct or object"
                      : m->flags & COMPLEX_FLAG                      ? "complex numbers"
                                                                     : NULL;
  if (!holds) return describe_dense(m, member, error);
  GS_REFUSE_MEMBER(member, "holds %s" GS_SAVE_AS_REAL, holds);
  return GSYRK_OK;
}

/* Whether a variable or field is the next step of the path. At the path's end, it is listed. */
static bool is_on_path(const gs_raw_query *query, const char *path, const char *name) {
  if (!name[0]) return false; /* MATLAB's own data about objects */
  if (!path[0] && query->list) query->list(query->state, name);
  return strlen(name) == strcspn(path, "/") && strncmp(name, path, strlen(name)) == 0;
}

/* Replaces a struct by its field that is on the path, or sets its class to 0. */
static gsyrk_status enter_field(matrix *m, const gs_raw_query *query, const char *path,
                                gs_error *error) {
  element length, names, field;
  uint32_t name_bytes = 0;
  GS_TRY(take_element(&m->contents, &length, error));
  GS_TRY(take_word(&length, &name_bytes, error));
  GS_TRY(take_element(&m->contents, &names, error));
  m->class = 0;
  for (int64_t f = 0; name_bytes > 0 && f < names.data.size / name_bytes; f++) {
    GS_TRY(read_name(&names, f * name_bytes, name_bytes, &m->name, error));
    if (!is_on_path(query, path, m->name.text)) continue;
    for (int64_t taken = 0; taken <= f; taken++) GS_TRY(take_element(&m->contents, &field, error));
    return read_matrix(field, m, error);
  }
  return GSYRK_OK;
}

/* All variables are looked at, so that a truncated file is refused whichever is wanted. Of two with
 * the same name, the later one counts. The class is 0 if none is on the path. */
static gsyrk_status enter_variable(gs_raw_file *file, const gs_raw_query *query, matrix *m,
                                   gs_error *error) {
  char byte_order = 0;
  GS_TRY(gs_bytes_read(&file->bytes, GS_MAT_HEADER_BYTES - 1, 1, &byte_order, error));
  element all = {.data = file->bytes, .at = GS_MAT_HEADER_BYTES, .big_endian = byte_order == 'I'};
  element found = {0}, stored;
  while (all.at < all.data.size) {
    GS_TRY(take_element(&all, &stored, error));
    GS_TRY(read_variable(file, stored, m, error));
    if (is_on_path(query, query->path, m->name.text)) found = stored;
  }
  m->class = 0;
  return found.type ? read_variable(file, found, m, error) : GSYRK_OK;
}

static gsyrk_status follow_path(gs_raw_file *file, const gs_raw_query *query, gs_raw_member *member,
                                gs_error *error) {
  matrix m;
  GS_TRY(enter_variable(file, query, &m, error));
  for (const char *path = query->path; path[0];) {
    if (m.class == 0) return GSYRK_OK;
    path += strcspn(path, "/");
    path += strspn(path, "/");
    if (is_scalar_struct(&m))
      GS_TRY(enter_field(&m, query, path, error));
    else if (!path[0])
      return describe_matrix(&m, member, error);
    else
      return m.class == MX_SPARSE ? describe_sparse_part(&m, path, member, error) : GSYRK_OK;
  }
  member->kind = GS_RAW_GROUP;
  return GSYRK_OK;
}

bool gs_is_mat_5(const char start[GS_MAT_HEADER_BYTES]) {
  static const char text[] = "MATLAB 5.0 MAT-file";
  const char *version = start + GS_MAT_HEADER_BYTES - WORD;
  return memcmp(version, "\0\1IM", WORD) == 0 || memcmp(version, "\1\0MI", WORD) == 0 ||
         strncmp(start, text, strlen(text)) == 0;
}

gsyrk_status gs_mat_find(gs_raw_file *file, const gs_raw_query *query, gs_raw_member *member,
                         gs_error *error) {
  gsyrk_status status = follow_path(file, query, member, error);
  if (status != GSYRK_INVALID) return status;
  return GS_FAIL(error, status, "is a truncated or damaged MAT-file (%s)" GS_SAVE_AGAIN,
                 error->text);
}
