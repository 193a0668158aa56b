/* Parses the header of a .npy file, which is a Python dictionary such as
 * {'descr': '<f4', 'fortran_order': False, 'shape': (6, 2), } */
#include "io/raw/npy.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/problem.h"

/* A header of a numeric array takes about 100 bytes before its padding, so no more than this is
 * read. NumPy refuses longer ones. */
enum { MAX_HEADER_BYTES = 10000 };

/* Skips spaces, and then the word if it comes next. */
static bool take(const char **text, const char *word) {
  while (isspace((unsigned char)**text)) ++*text;
  if (strncmp(*text, word, strlen(word)) != 0) return false;
  *text += strlen(word);
  return true;
}

static bool take_string(const char **text, gs_path *string) {
  if (!take(text, "'") && !take(text, "\"")) return false;
  const char *end = strchr(*text, (*text)[-1]);
  if (!end) return false;
  *string = gs_path_prefix(*text, end);
  *text = end + 1;
  return true;
}

static bool take_shape(const char **text, gs_raw_member *member) {
  if (!take(text, "(")) return false;
  for (member->axes = 0; !take(text, ")"); member->axes++) {
    if (!isdigit((unsigned char)**text)) return false;
    char *end = NULL;
    long double extent = strtoull(*text, &end, 10);
    if (member->axes < GS_MAX_AXES) member->extents[member->axes] = extent;
    *text = end;
    take(text, "L"); /* from Python 2 */
    if (!take(text, ",") && **text != ')') return false;
  }
  return true;
}

/* A type that is a list of fields ends the parsing, and gives the `descr` "[". */
static bool parse_header(const char *text, gs_raw_member *member, gs_path *descr) {
  bool has_descr = false, has_order = false, has_shape = false;
  if (!take(&text, "{")) return false;
  for (gs_path key; !take(&text, "}"); take(&text, ",")) {
    if (!take_string(&text, &key) || !take(&text, ":")) return false;
    bool parsed = false;
    if (strcmp(key.text, "descr") == 0) {
      *descr = (gs_path){"["};
      if (take(&text, "[")) return true;
      parsed = has_descr = take_string(&text, descr);
    } else if (strcmp(key.text, "fortran_order") == 0) {
      member->fortran_order = take(&text, "True");
      parsed = has_order = member->fortran_order || take(&text, "False");
    } else if (strcmp(key.text, "shape") == 0) {
      parsed = has_shape = take_shape(&text, member);
    }
    if (!parsed) return false;
  }
  return has_descr && has_order && has_shape;
}

static void describe_type(const char *descr, gs_raw_member *member) {
  static const char *const codes[] = {"i1", "u1", "i2", "u2", "i4", "u4",
                                      "i8", "u8", "f2", NULL, "f4", "f8"};
  const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
  member->big_endian = descr[0] == '>';
  member->boolean = strcmp(code, "b1") == 0;
  for (gs_stored type = GS_I8; type <= GS_F64; type++) {
    if (!codes[type] || strcmp(member->boolean ? "u1" : code, codes[type]) != 0) continue;
    member->kind = GS_RAW_ARRAY;
    member->type = member->type_in_file = type;
    return;
  }
  switch (code[0]) {
  case 'O':
    GS_REFUSE_MEMBER(member, "holds Python objects, which are never unpickled; save an array of "
                             "numbers, and lists of different lengths end to end for --offsets");
    break;
  case 'V':
    GS_REFUSE_MEMBER(member, "holds opaque bytes, as NumPy saves bfloat16; save it as float32, or "
                             "in a .safetensors file");
    break;
  case 'c': GS_REFUSE_MEMBER(member, "holds complex numbers" GS_SAVE_AS_REAL); break;
  case '[': GS_REFUSE_MEMBER(member, "holds records" GS_SAVE_AS_REAL); break;
  case 'S':
  case 'U': GS_REFUSE_MEMBER(member, "holds strings" GS_SAVE_AS_REAL); break;
  default:
    GS_REFUSE_MEMBER(member, "holds values of NumPy's type '%s'; save it as float64",
                     gs_shown(descr).text);
  }
}

static gsyrk_status read_header(const gs_bytes *bytes, char *header, gs_bytes *values,
                                gs_error *error) {
  enum { VERSION = 6, LENGTH = 8 };
  unsigned char start[LENGTH];
  GS_TRY(gs_bytes_read(bytes, 0, sizeof start, start, error));
  if (memcmp(start, GS_NPY_MAGIC, VERSION) != 0 || start[VERSION] < 1 || start[VERSION] > 3)
    return GS_FAIL(error, GSYRK_INVALID, "it is not that of version 1, 2 or 3");
  uint32_t length = 0;
  int64_t first = LENGTH + (start[VERSION] == 1 ? 2 : 4);
  GS_TRY(gs_bytes_read(bytes, LENGTH, first - LENGTH, &length, error));
  if (length > bytes->size - first) return GS_FAIL(error, GSYRK_INVALID, "it ends too early");
  *values = gs_bytes_part(bytes, first + length, INT64_MAX);
  return gs_bytes_read(bytes, first, gs_min(length, MAX_HEADER_BYTES), header, error);
}

void gs_npy_describe(const gs_bytes *bytes, gs_raw_member *member) {
  char header[MAX_HEADER_BYTES + 1] = "";
  gs_error cause = {"it is no dictionary of a type, an order and a shape"};
  gs_path descr;
  if (read_header(bytes, header, &member->bytes, &cause) == GSYRK_OK &&
      parse_header(header, member, &descr))
    describe_type(descr.text, member);
  else
    GS_REFUSE_MEMBER(member, "has a truncated or damaged .npy header (%s)" GS_SAVE_AGAIN,
                     cause.text);
}

gsyrk_status gs_npy_find(gs_raw_file *file, const gs_raw_query *query, gs_raw_member *member,
                         gs_error *error) {
  (void)error;
  if (!query->path[0]) gs_npy_describe(&file->bytes, member);
  return GSYRK_OK;
}
