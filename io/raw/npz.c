/* Finds the members of a .npz file with libzip. Their values are read without it, since it can
 * neither seek in a deflated member nor serve several threads. */
#include "io/raw/npz.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

#include "io/array/message.h"
#include "io/raw/npy.h"

#define SUFFIX ".npy"

typedef struct archive {
  gs_raw_file *file;
  FILE *stream; /* which libzip reads, and closes */
  zip_t *zip;
} archive;

static gsyrk_status open_archive(archive *a, gs_error *error) {
  int descriptor = dup(a->file->bytes.file);
  a->stream = fdopen(descriptor, "rb");
  zip_error_t cause;
  zip_error_init(&cause);
  zip_source_t *source = a->stream ? zip_source_filep_create(a->stream, 0, -1, &cause) : NULL;
  if (source) a->zip = zip_open_from_source(source, ZIP_RDONLY, &cause);
  if (!a->zip) {
    gs_error_set(error, "is a truncated or damaged zip archive (%s)" GS_SAVE_AGAIN,
                 zip_error_strerror(&cause));
    if (source)
      zip_source_free(source);
    else if (a->stream)
      fclose(a->stream);
    else
      close(descriptor);
  }
  zip_error_fini(&cause);
  return a->zip ? GSYRK_OK : GSYRK_INVALID;
}

/* Where a member's stored bytes begin, or -1. libzip has no function for this, so it is asked for
 * the first of them, and the stream then stands just after that. */
static int64_t start_of(const archive *a, zip_uint64_t index) {
  zip_file_t *member = zip_fopen_index(a->zip, index, ZIP_FL_COMPRESSED);
  if (!member) return -1;
  int64_t start = zip_fread(member, &(char){0}, 1) == 1 ? ftello(a->stream) - 1 : -1;
  zip_fclose(member);
  return start;
}

static gsyrk_status describe_member(const archive *a, const char *path, gs_raw_member *member,
                                    gs_error *error) {
  gs_path name = {""};
  GS_APPEND(name.text, "%s" SUFFIX, path);
  zip_stat_t entry;
  if (zip_stat(a->zip, name.text, 0, &entry) != 0) return GSYRK_OK;
  bool is_deflated = entry.comp_method == ZIP_CM_DEFLATE;
  if (entry.encryption_method != ZIP_EM_NONE ||
      (!is_deflated && entry.comp_method != ZIP_CM_STORE)) {
    GS_REFUSE_MEMBER(member, "is encrypted, or compressed by another method than deflate; save it "
                             "with numpy.savez or savez_compressed");
    return GSYRK_OK;
  }
  int64_t start = start_of(a, entry.index);
  if (start < 0 || entry.comp_size > INT64_MAX || entry.size > INT64_MAX) {
    GS_REFUSE_MEMBER(member, "is empty or damaged" GS_SAVE_AGAIN);
    return GSYRK_OK;
  }
  gs_bytes bytes = gs_bytes_part(&a->file->bytes, start, (int64_t)entry.comp_size);
  gs_deflated stream = {bytes.file, bytes.start, bytes.size, .crc = entry.crc};
  if (is_deflated) GS_TRY(gs_raw_file_inflate(a->file, stream, (int64_t)entry.size, &bytes, error));
  gs_npy_describe(&bytes, member);
  return GSYRK_OK;
}

/* SciPy's `format` is a string of three letters, in bytes or in UTF-32. */
static gs_sparse_layout layout_named(const gs_bytes *format) {
  char stored[12] = "";
  int64_t step = format->size / 3;
  if ((step != 1 && step != 4) ||
      gs_bytes_read(format, 0, 3 * step, stored, &(gs_error){0}) != GSYRK_OK)
    return GS_NOT_SPARSE;
  const char name[] = {stored[0], stored[step], stored[2 * step], '\0'};
  for (gs_sparse_layout layout = GS_CSR; layout <= GS_DIA; layout++)
    if (strcasecmp(name, gs_sparse_layout_name(layout)) == 0) return layout;
  return GS_NOT_SPARSE;
}

/* Leaves `axes` at 0 unless the shape is two integers. */
static void read_sparse_shape(const gs_raw_member *shape, gs_raw_member *matrix) {
  if (shape->kind != GS_RAW_ARRAY || shape->axes != 1 || shape->extents[0] != 2 ||
      gs_stored_is_float(shape->type) || shape->big_endian)
    return;
  int64_t size = gs_stored_size(shape->type);
  for (int axis = 0; axis < 2; axis++) {
    uint64_t extent = 0;
    if (gs_bytes_read(&shape->bytes, axis * size, size, &extent, &(gs_error){0}) != GSYRK_OK)
      return;
    matrix->extents[axis] = extent;
  }
  matrix->axes = 2;
}

static gsyrk_status describe_archive(const archive *a, const gs_raw_query *query,
                                     gs_raw_member *whole, gs_error *error) {
  if (zip_name_locate(a->zip, "data.pkl", ZIP_FL_NODIR) >= 0)
    return GS_FAIL(error, GSYRK_INVALID,
                   "is a PyTorch file, which is never unpickled; save its tensors with "
                   "safetensors.torch.save_file or numpy.save");
  whole->kind = GS_RAW_GROUP;
  for (zip_int64_t at = 0; query->list && at < zip_get_num_entries(a->zip, 0); at++) {
    const char *name = zip_get_name(a->zip, (zip_uint64_t)at, 0);
    const char *suffix = name ? strrchr(name, '.') : NULL;
    if (suffix && strcmp(suffix, SUFFIX) == 0)
      query->list(query->state, gs_path_prefix(name, suffix).text);
  }
  gs_raw_member format = {0}, shape = {0};
  GS_TRY(describe_member(a, "format", &format, error));
  if (format.kind == GS_RAW_REFUSED) whole->layout = layout_named(&format.bytes);
  if (whole->layout) GS_TRY(describe_member(a, "shape", &shape, error));
  read_sparse_shape(&shape, whole);
  return GSYRK_OK;
}

gsyrk_status gs_npz_find(gs_raw_file *file, const gs_raw_query *query, gs_raw_member *member,
                         gs_error *error) {
  archive a = {.file = file};
  GS_TRY(open_archive(&a, error));
  gsyrk_status status = query->path[0] ? describe_member(&a, query->path, member, error)
                                       : describe_archive(&a, query, member, error);
  zip_discard(a.zip);
  return status;
}
