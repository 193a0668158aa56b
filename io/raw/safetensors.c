/* Parses the header of a .safetensors file, which maps each tensor's name to an object such as
 * {"dtype": "F32", "shape": [6, 2], "data_offsets": [0, 48]} */
#include "io/raw/safetensors.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "io/array/message.h"

/* Enough for 40,000 tensors. Parsed JSON can take 80 times the size of its text. */
enum { MAX_HEADER_BYTES = 4 << 20 };

static gsyrk_status load_header(const gs_bytes *file, json_t **header, gs_bytes *data,
                                gs_error *error) {
  uint64_t length = 0;
  if (gs_bytes_read(file, 0, sizeof length, &length, error) != GSYRK_OK ||
      length > (uint64_t)file->size - sizeof length)
    return GS_FAIL(error, GSYRK_INVALID,
                   "is truncated: its safetensors header is longer than the file" GS_SAVE_AGAIN);
  if (length > MAX_HEADER_BYTES)
    return GS_FAIL(error, GSYRK_INVALID,
                   "has a header of %" PRIu64 " bytes, past the limit of 4 MiB; save fewer tensors",
                   length);
  *data = gs_bytes_part(file, (int64_t)(sizeof length + length), INT64_MAX);
  char *text = malloc(length + 1);
  if (!text) return GS_OUT_OF_MEMORY(error);
  json_error_t cause = {.text = "it is no JSON object"};
  if (gs_bytes_read(file, sizeof length, (int64_t)length, text, error) == GSYRK_OK)
    *header = json_loadb(text, length, JSON_REJECT_DUPLICATES, &cause);
  free(text);
  if (json_is_object(*header)) return GSYRK_OK;
  return GS_FAIL(error, GSYRK_INVALID, "has a damaged safetensors header (%s)" GS_SAVE_AGAIN,
                 *header ? "it is no JSON object" : gs_shown(cause.text).text);
}

static void describe_tensor(const char *type, const json_t *shape, gs_raw_member *member) {
  member->boolean = strcmp(type, "BOOL") == 0;
  while (member->type <= GS_F64 &&
         strcasecmp(member->boolean ? "u8" : type, gs_stored_name(member->type)) != 0)
    member->type++;
  if (member->type > GS_F64) {
    GS_REFUSE_MEMBER(member, "holds values of the type %s; save it as F16, BF16 or F32",
                     gs_shown(type).text);
    return;
  }
  member->kind = GS_RAW_ARRAY;
  member->type_in_file = member->type;
  member->axes = (int)json_array_size(shape);
  long double bytes = gs_stored_size(member->type);
  for (int axis = 0; axis < member->axes; axis++) {
    const json_t *stated = json_array_get(shape, (size_t)axis);
    long double extent = json_is_integer(stated) ? json_integer_value(stated) : -1;
    if (axis < GS_MAX_AXES) member->extents[axis] = extent;
    bytes *= extent;
  }
  if (bytes != member->bytes.size)
    GS_REFUSE_MEMBER(member, "has a shape that does not match its %" PRId64 " bytes" GS_SAVE_AGAIN,
                     member->bytes.size);
}

/* Every tensor is looked at, so that a truncated file is refused whichever is wanted. */
static gsyrk_status search(json_t *header, const gs_bytes *data, const gs_raw_query *query,
                           gs_raw_member *member, gs_error *error) {
  const char *name = NULL, *type = NULL;
  json_t *tensor = NULL, *shape = NULL;
  json_object_del(header, "__metadata__");
  if (!query->path[0]) member->kind = GS_RAW_GROUP;
  json_object_foreach(header, name, tensor) {
    json_int_t start = 0, end = 0;
    if (json_unpack(tensor, "{ss so s[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &start, &end) != 0 ||
        !json_is_array(shape) || start < 0 || end < start)
      return GS_FAIL(error, GSYRK_INVALID, "has a damaged entry for the tensor %s" GS_SAVE_AGAIN,
                     gs_shown(name).text);
    if (end > data->size)
      return GS_FAIL(error, GSYRK_INVALID,
                     "is truncated: the tensor %s ends %" PRId64
                     " bytes past its end" GS_SAVE_AGAIN,
                     gs_shown(name).text, (int64_t)end - data->size);
    if (!query->path[0]) {
      if (query->list) query->list(query->state, name);
    } else if (strcmp(name + strspn(name, "/"), query->path) == 0) {
      *member = (gs_raw_member){.bytes = gs_bytes_part(data, start, end - start)};
      describe_tensor(type, shape, member);
    }
  }
  return GSYRK_OK;
}

gsyrk_status gs_safetensors_find(gs_raw_file *file, const gs_raw_query *query,
                                 gs_raw_member *member, gs_error *error) {
  json_t *header = NULL;
  gs_bytes data;
  gsyrk_status status = load_header(&file->bytes, &header, &data, error);
  if (status == GSYRK_OK) status = search(header, &data, query, member, error);
  json_decref(header);
  return status;
}
