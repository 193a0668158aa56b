/* Reads variable-length strings from an HDF5 file's global heap without HDF5, which can hang on a
 * damaged heap. */
#include "io/output/global_heap.h"

#include <stdlib.h>
#include <string.h>

#include "io/output/system.h"

enum {
  OBJECT_ALIGNMENT = 8,
  FREE_SPACE_INDEX = 0,
  MAX_COLLECTION_BYTES = 1 << 24 /* far more than the longest command line needs */
};

typedef struct collection_header {
  char signature[8]; /* with the version and three reserved bytes */
  uint64_t bytes;    /* including this header */
} collection_header;

typedef struct object_header {
  uint16_t index, references;
  uint32_t reserved;
  uint64_t bytes; /* without this header and the padding, except that free space counts both */
} object_header;

/* An HDF5 type conversion that leaves the stored bytes as they are. */
static herr_t keep_bytes(hid_t from, hid_t to, H5T_cdata_t *state, size_t count, size_t stride,
                         size_t background_stride, void *values, void *background, hid_t transfer) {
  (void)from, (void)to, (void)count, (void)stride, (void)background_stride;
  (void)values, (void)background, (void)transfer;
  state->need_bkg = H5T_BKG_NO;
  return 0;
}

hid_t gs_heap_id_type(void) {
  static hid_t id_type;
  if (id_type) return id_type;
  id_type = H5Tcreate(H5T_OPAQUE, sizeof(gs_heap_id));
  H5Tlock(id_type);
  hid_t string = H5Tcopy(H5T_C_S1);
  H5Tset_size(string, H5T_VARIABLE);
  H5Tregister(H5T_PERS_SOFT, "string to heap id", string, id_type, keep_bytes);
  H5Tclose(string);
  return id_type;
}

/* A part of the heap, in memory. */
typedef struct collection {
  char *objects;
  uint64_t bytes;
  uint32_t *places; /* for each index, where its characters begin in `objects`; 0 if it has none */
} collection;

/* False unless the objects fill the collection exactly, and each has an index of its own. All
 * objects are checked, because HDF5 parses them all when a user reads any one. Some may be the
 * user's own, added after the file was created. */
static bool find_objects(const collection *c) {
  object_header object;
  for (uint64_t at = 0; at + sizeof object <= c->bytes;) {
    memcpy(&object, c->objects + at, sizeof object);
    if (object.references || object.reserved) return false;
    if (object.index == FREE_SPACE_INDEX) return object.bytes == c->bytes - at;
    at += sizeof object;
    if (object.bytes > c->bytes - at || c->places[object.index]) return false;
    c->places[object.index] = (uint32_t)at;
    at += (object.bytes + OBJECT_ALIGNMENT - 1) / OBJECT_ALIGNMENT * OBJECT_ALIGNMENT;
  }
  return true;
}

/* Returns the string's characters, or null unless it is there with the id's length. */
static const char *find_string(const collection *c, gs_heap_id id) {
  if (id.index > UINT16_MAX || !c->places[id.index]) return NULL;
  const char *characters = c->objects + c->places[id.index];
  object_header object;
  memcpy(&object, characters - sizeof object, sizeof object);
  return object.bytes == id.length ? characters : NULL;
}

/* HDF5's addresses count from the end of the user block. */
static int64_t file_offset(hid_t file, uint64_t address) {
  hsize_t user_block = 0;
  hid_t creation = H5Fget_create_plist(file);
  H5Pget_userblock(creation, &user_block);
  H5Pclose(creation);
  return (int64_t)(user_block + address);
}

/* False if it is damaged. Free the collection either way. */
static bool load(hid_t file, uint64_t address, collection *c) {
  *c = (collection){0};
  void *handle = NULL;
  if (H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0) return false;
  int descriptor = *(int *)handle;
  int64_t offset = file_offset(file, address);
  collection_header header;
  if (!gs_read_at(descriptor, offset, sizeof header, &header) ||
      memcmp(header.signature, "GCOL\1\0\0\0", sizeof header.signature) != 0 ||
      header.bytes <= sizeof header || header.bytes > MAX_COLLECTION_BYTES ||
      header.bytes % OBJECT_ALIGNMENT != 0)
    return false;
  c->bytes = header.bytes - sizeof header;
  c->objects = malloc(c->bytes);
  c->places = calloc(UINT16_MAX + 1, sizeof *c->places);
  return c->objects && c->places &&
         gs_read_at(descriptor, offset + (int64_t)sizeof header, (int64_t)c->bytes, c->objects) &&
         find_objects(c);
}

static void unload(collection *c) {
  free(c->objects);
  free(c->places);
}

char *gs_heap_read_string(hid_t file, gs_heap_id id) {
  collection c;
  const char *found = load(file, id.collection, &c) ? find_string(&c, id) : NULL;
  char *string = found ? strndup(found, id.length) : NULL;
  unload(&c);
  return string;
}

static int compare_collections(const void *one, const void *other) {
  uint64_t a = ((const gs_heap_id *)one)->collection, b = ((const gs_heap_id *)other)->collection;
  return (a > b) - (a < b);
}

bool gs_heap_is_sound(hid_t file, hid_t dataset) {
  hid_t space = H5Dget_space(dataset);
  size_t count = (size_t)H5Sget_simple_extent_npoints(space);
  H5Sclose(space);
  gs_heap_id *ids = calloc(count + 1, sizeof *ids);
  bool sound = ids && count < SIZE_MAX &&
               H5Dread(dataset, gs_heap_id_type(), H5S_ALL, H5S_ALL, H5P_DEFAULT, ids) >= 0;
  if (sound) qsort(ids, count, sizeof *ids, compare_collections);
  for (size_t at = 0; sound && at < count;) {
    collection c;
    uint64_t address = ids[at].collection;
    sound = load(file, address, &c);
    for (; sound && at < count && ids[at].collection == address; at++)
      sound = find_string(&c, ids[at]) != NULL;
    unload(&c);
  }
  free(ids);
  return sound;
}
