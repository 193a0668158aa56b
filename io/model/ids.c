/* Reads, matches and writes ids. */
#include "io/model/ids.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "io/array/message.h"
#include "io/hdf5/file.h"
#include "io/output/hdf5_io.h"
#include "kernels/problem.h"

enum { IDS_AT_ONCE = 1 << 14 };

const char *gs_ids_name(gs_als_side side) { return side == GS_USERS ? "user_ids" : "item_ids"; }

static const char *next_id(const char *id) { return id + strlen(id) + 1; }

/* The type in which stored ids are read: a string as it is, and a number as a long double, which
 * holds any integer. Invalid for anything else. The caller closes it. */
static hid_t memory_type(hid_t stored) {
  H5T_class_t class = H5Tget_class(stored);
  if (class == H5T_INTEGER || class == H5T_FLOAT) return H5Tcopy(H5T_NATIVE_LDOUBLE);
  if (class != H5T_STRING) return H5I_INVALID_HID;
  hid_t type = H5Tcopy(stored);
  if (H5Tis_variable_str(type) <= 0) H5Tset_strpad(type, H5T_STR_NULLPAD);
  return type;
}

/* Numbers that int64 cannot hold make all of the ids text. */
static void put_number(long double number, gs_ids *ids, FILE *text) {
  bool is_integer = number >= -0x1p63L && number < 0x1p63L && number == (int64_t)number;
  if (is_integer)
    fprintf(text, "%" PRId64, (int64_t)number);
  else
    fprintf(text, "%.21Lg", number);
  ids->integers = ids->integers && is_integer;
}

static void put_values(hid_t type, void *values, gs_ids *ids, FILE *text) {
  size_t size = H5Tget_size(type);
  bool numbers = H5Tget_class(type) == H5T_FLOAT, variable = H5Tis_variable_str(type) > 0;
  ids->integers = numbers;
  for (int64_t i = 0; i < ids->count; i++) {
    if (variable) {
      char *string = ((char **)values)[i];
      fputs(string ? string : "", text);
      H5free_memory(string);
    } else if (numbers) {
      put_number(((long double *)values)[i], ids, text);
    } else {
      const char *string = (char *)values + (size_t)i * size;
      fwrite(string, 1, strnlen(string, size), text);
    }
    fputc('\0', text);
  }
}

static gsyrk_status read_values(hid_t dataset, hid_t type, const char *label, gs_ids *ids,
                                gs_error *error) {
  size_t bytes = 0;
  FILE *text = open_memstream(&ids->text, &bytes);
  void *values = calloc((size_t)ids->count + 1, H5Tget_size(type));
  gsyrk_status status = text && values ? GSYRK_OK : GS_OUT_OF_MEMORY(error);
  if (status == GSYRK_OK && H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0)
    status =
        GS_REFUSE(error, label, "cannot be read (%s); copy or save it again", gs_h5_cause().text);
  if (status == GSYRK_OK) put_values(type, values, ids, text);
  free(values);
  bool complete = text && !ferror(text);
  if ((text && fclose(text) != 0) || !complete) status = GS_OUT_OF_MEMORY(error);
  ids->bytes = (int64_t)bytes;
  return status;
}

gsyrk_status gs_ids_read_dataset(int64_t dataset, const char *label, int64_t count, gs_ids *ids,
                                 gs_error *error) {
  hid_t stored = H5Dget_type(dataset), type = memory_type(stored), space = H5Dget_space(dataset);
  ids->count = H5Sget_simple_extent_npoints(space);
  gsyrk_status status = GSYRK_OK;
  if (type < 0 || ids->count < 0)
    status = GS_REFUSE(error, label, "%s",
                       "is not an array of strings or numbers; save it as one, or remove it");
  else if (count >= 0 && ids->count != count)
    status = GS_REFUSE(error, label,
                       "has %" PRId64 " ids where %" PRId64 " are needed; save it again, or remove "
                       "it",
                       ids->count, count);
  else
    status = read_values(dataset, type, label, ids, error);
  H5Sclose(space);
  H5Tclose(type);
  H5Tclose(stored);
  return status;
}

gsyrk_status gs_ids_read(const gs_array_name *name, int64_t count, gs_ids *ids, gs_error *error) {
  *ids = (gs_ids){0};
  hid_t file = H5Fopen(name->file.text, H5F_ACC_RDONLY, H5P_DEFAULT);
  gsyrk_status status = GSYRK_OK;
  if (gs_hdf5_has_link(file, name->path.text)) {
    hid_t dataset = H5Dopen2(file, name->path.text, H5P_DEFAULT);
    status = gs_ids_read_dataset(dataset, name->label, count, ids, error);
    H5Dclose(dataset);
  }
  H5Fclose(file);
  return status;
}

void gs_ids_free(gs_ids *ids) {
  free(ids->text);
  *ids = (gs_ids){0};
}

gs_ids gs_ids_slice(const gs_ids *ids, int64_t first, int64_t end) {
  gs_ids slice = {.text = ids->text, .integers = ids->integers};
  for (int64_t i = 0; i < gs_min(first, ids->count); i++) slice.text += strlen(slice.text) + 1;
  for (; first + slice.count < gs_min(end, ids->count); slice.count++)
    slice.bytes += (int64_t)strlen(slice.text + slice.bytes) + 1;
  return slice;
}

uint64_t gs_ids_hash(const gs_ids *ids) { return XXH3_64bits(ids->text, (size_t)ids->bytes); }

typedef struct hash_slot {
  const char *id; /* null if the slot is empty */
  int64_t place;
} hash_slot;

static hash_slot *find_slot(hash_slot *table, uint64_t slots, const char *id) {
  uint64_t at = XXH3_64bits(id, strlen(id)) % slots;
  while (table[at].id && strcmp(table[at].id, id) != 0) at = (at + 1) % slots;
  return &table[at];
}

gsyrk_status gs_ids_match(const gs_ids *wanted, const gs_ids *known, int64_t *places,
                          gs_error *error) {
  uint64_t slots = 2 * (uint64_t)known->count + 1;
  hash_slot *table = calloc(slots, sizeof *table);
  if (!table) return GS_OUT_OF_MEMORY(error);
  const char *id = known->text;
  for (int64_t k = 0; k < known->count; k++, id = next_id(id)) {
    hash_slot *slot = find_slot(table, slots, id);
    if (!slot->id) *slot = (hash_slot){id, k};
  }
  id = wanted->text;
  for (int64_t w = 0; w < wanted->count; w++, id = next_id(id)) {
    const hash_slot *slot = find_slot(table, slots, id);
    places[w] = slot->id ? slot->place : -1;
  }
  free(table);
  return GSYRK_OK;
}

static gsyrk_status write_values(hid_t dataset, hid_t type, const gs_ids *ids, gs_error *error) {
  union {
    const char *strings[IDS_AT_ONCE];
    int64_t integers[IDS_AT_ONCE];
  } values;
  const char *id = ids->text;
  for (int64_t first = 0; first < ids->count; first += IDS_AT_ONCE) {
    int64_t count = gs_min(IDS_AT_ONCE, ids->count - first);
    for (int64_t i = 0; i < count; i++, id = next_id(id)) {
      if (ids->integers)
        values.integers[i] = strtoll(id, NULL, 10);
      else
        values.strings[i] = id;
    }
    GS_TRY(gs_rows_write(dataset, type, first, count, &values, error));
  }
  return GSYRK_OK;
}

gsyrk_status gs_ids_write(int64_t file, const char *name, const gs_ids *ids, gs_error *error) {
  hid_t type = H5Tcopy(ids->integers ? H5T_NATIVE_INT64 : H5T_C_S1);
  if (!ids->integers) {
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
  }
  hid_t dataset = H5I_INVALID_HID;
  gsyrk_status status = gs_dataset_create(file, name, type, 1, &ids->count, &dataset, error);
  if (status == GSYRK_OK) status = write_values(dataset, type, ids, error);
  status = gs_dataset_close(dataset, status, error);
  H5Tclose(type);
  GS_TRY(status);
  return gs_attribute_write(file, name, "checksum", H5T_NATIVE_UINT64, 0,
                            &(uint64_t){gs_ids_hash(ids)}, error);
}
