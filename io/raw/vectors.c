/* In a .fvecs file and its like, each vector follows its own length. A .fbin file and its like
 * begin with the number of vectors and their length. All of those numbers have 32 bits. */
#include "io/raw/vectors.h"

#include <inttypes.h>
#include <string.h>

typedef struct vectors_format {
  const char *extension;
  gs_stored type;
  bool rows_have_length;
} vectors_format;

static const vectors_format *format_of(const char *path) {
  static const vectors_format formats[] = {{".fvecs", GS_F32, true}, {".ivecs", GS_I32, true},
                                           {".bvecs", GS_U8, true},  {".fbin", GS_F32, false},
                                           {".ibin", GS_I32, false}, {".u8bin", GS_U8, false},
                                           {".i8bin", GS_I8, false}};
  const char *extension = strrchr(path, '.');
  for (size_t at = 0; extension && at < sizeof formats / sizeof *formats; at++)
    if (strcasecmp(extension, formats[at].extension) == 0) return &formats[at];
  return NULL;
}

bool gs_has_vectors_extension(const char *path) { return format_of(path); }

static void describe_vecs(const gs_bytes *file, int64_t length, gs_raw_member *member) {
  int64_t row_bytes = (int64_t)sizeof(uint32_t) + length * gs_stored_size(member->type);
  int64_t rows = file->size / row_bytes;
  member->extents[0] = rows;
  member->extents[1] = length;
  member->bytes = *file;
  if (length == 0 || file->size % row_bytes)
    GS_REFUSE_MEMBER(member,
                     "is truncated, or its vectors differ in length: the first has %" PRId64
                     " values, and %" PRId64 " bytes hold no whole number of such" GS_SAVE_AGAIN,
                     length, file->size);
}

/* More bytes than the header claims suggest another type than the extension's. But a benchmark's
 * true neighbours are followed by as many distances. */
static void describe_bin(const gs_bytes *file, const uint32_t *shape, gs_raw_member *member) {
  member->extents[0] = shape[0];
  member->extents[1] = shape[1];
  member->bytes = gs_bytes_part(file, 2 * sizeof *shape, INT64_MAX);
  long double claimed = member->extents[0] * member->extents[1] * gs_stored_size(member->type);
  bool has_distances = member->type == GS_I32 && member->bytes.size == 2 * claimed;
  if (member->bytes.size > claimed && !has_distances)
    GS_REFUSE_MEMBER(member,
                     "has %" PRId64 " bytes of values, but its header claims only %" PRIu32
                     " vectors of %" PRIu32 " %s; correct the header or the extension",
                     member->bytes.size, shape[0], shape[1], gs_stored_name(member->type));
}

gsyrk_status gs_vectors_find(gs_raw_file *file, const gs_raw_query *query, gs_raw_member *member,
                             gs_error *error) {
  if (query->path[0]) return GSYRK_OK;
  const vectors_format *format = format_of(file->path.text);
  uint32_t header[2] = {0};
  int64_t header_bytes = format->rows_have_length ? sizeof *header : sizeof header;
  if (gs_bytes_read(&file->bytes, 0, header_bytes, header, error) != GSYRK_OK)
    return GS_FAIL(error, GSYRK_INVALID, "is empty or truncated (%s)" GS_SAVE_AGAIN, error->text);
  *member = (gs_raw_member){.kind = GS_RAW_ARRAY,
                            .axes = 2,
                            .type = format->type,
                            .type_in_file = format->type,
                            .rows_have_length = format->rows_have_length};
  if (format->rows_have_length)
    describe_vecs(&file->bytes, header[0], member);
  else
    describe_bin(&file->bytes, header, member);
  return GSYRK_OK;
}
