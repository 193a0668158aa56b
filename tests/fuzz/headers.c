/* Damages a small file of each format in io/raw, and opens and reads an array of it. The bytes
 * choose the file and the array, and then the changes. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "io/array/message.h"
#include "io/array/read.h"
#include "io/raw/reader.h"
#include "kernels/problem.h"
#include "tests/fuzz/fuzz.h"

enum { MAX_FILE_BYTES = 4096, VALUES_READ = 64 };

/* Every one of these is an array of 6 values in the undamaged file. */
static const struct {
  const char *file, *array;
} samples[] = {{"x.npy", ""},
               {"x.fvecs", ""},
               {"x.i8bin", ""},
               {"x.safetensors", "x"},
               {"stored.npz", "pages"},
               {"stored.npz", "data"},
               {"deflated.npz", "pages"},
               {"deflated.npz", "data"},
               {"v6.mat", "x"},
               {"v6.mat", "s/inner/y"},
               {"v6.mat", "S/data"},
               {"v6.mat", "S/ir"},
               {"v7.mat", "x"},
               {"v7.mat", "s/inner/y"},
               {"v7.mat", "S/data"}};

static char folder[PATH_MAX];

static void remove_folder(void) { rmdir(folder); }

static size_t load(const char *name, uint8_t *contents) {
  gs_path path = {GS_SAMPLES "/"};
  GS_APPEND(path.text, "%s", name);
  int file = open(path.text, O_RDONLY);
  ssize_t size = read(file, contents, MAX_FILE_BYTES);
  ENSURE(size > 0 && size < MAX_FILE_BYTES && close(file) == 0);
  return (size_t)size;
}

/* Returns the new size. */
static size_t damage(choices *from, uint8_t *contents, size_t size) {
  size_t at = (choose(from, 256) << 8 | choose(from, 256)) % size, kind = choose(from, 16);
  if (kind == 0) return at + 1;
  if (kind < 8) {
    static const char text[] = "0123456789 ,'\"-()[]{}:<>|fiu";
    contents[at] = kind < 4 ? (uint8_t)text[choose(from, sizeof text)] : (uint8_t)choose(from, 256);
  } else {
    int64_t number = choose_integer(from);
    at &= ~(size_t)(kind % 4);
    memcpy(contents + at, &number, (size_t)gs_min(2 << choose(from, 3), (int64_t)(size - at)));
  }
  return size;
}

/* Reads the last rows, which lie nearest to the end of the file. */
static gsyrk_status read_values(gs_array *array, gs_error *error) {
  double values[VALUES_READ];
  int64_t rows = gs_min(VALUES_READ / gs_max(array->columns, 1), array->rows);
  return gs_array_read_floats(array, gs_whole_rows(array, array->rows - rows, rows), GSYRK_F64,
                              values, error);
}

static gsyrk_status open_and_read(gs_raw_file *file, gs_array *array, gs_error *error) {
  gs_array_name group = gs_array_name_parent(&array->name);
  gs_raw_find_sparse(file, &group, &(gs_sparse_matrix){0});
  gs_raw_suggest(file, &group, error);
  gs_inflater *inflater = NULL;
  GS_TRY(gs_raw_open_array(file, array, &(gs_array_purpose){.option = "a"}, &inflater, error));
  int64_t extent[GS_MAX_AXES] = {1, 1, 1};
  memcpy(extent, array->shape.extent, (size_t)array->shape.axes * sizeof *extent);
  ENSURE(gs_array_view_pages(array, extent[0], extent[1], extent[2]));
  GS_TRY(gs_array_prepare(array, NULL, error));
  GS_TRY(read_values(array, error));
  if (!inflater || gs_inflater_check(inflater, error) == GSYRK_OK) return GSYRK_OK;
  return GS_REFUSE(error, array->name.label, "%s", error->text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!folder[0]) {
    GS_APPEND(folder, "%s/gsyrk-fuzz.XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    ENSURE(mkdtemp(folder) && atexit(remove_folder) == 0);
  }
  choices from = {data, data + size};
  size_t sample = choose(&from, COUNT(samples)), changes = choose(&from, 6);
  uint8_t contents[MAX_FILE_BYTES];
  size_t bytes = load(samples[sample].file, contents);
  for (size_t c = 0; c < changes; c++) bytes = damage(&from, contents, bytes);

  gs_path path = {""};
  GS_APPEND(path.text, "%s/%s", folder, samples[sample].file);
  int file = open(path.text, O_WRONLY | O_CREAT | O_EXCL, 0600);
  ENSURE(write(file, contents, bytes) == (ssize_t)bytes && close(file) == 0);
  gs_array array = {.name = gs_array_name_of(path.text, samples[sample].array)};
  array.name.transposed = choose(&from, 2);
  gs_raw_file *raw = gs_raw_open(path.text);
  gs_error error = {""};
  bool was_read = raw && passed(open_and_read(raw, &array, &error), &error);
  ENSURE(changes > 0 || (was_read && array.shape.values == 6));
  ENSURE(was_read || !raw || strstr(error.text, samples[sample].file));
  gs_array_close(&array);
  gs_raw_file_close(raw);
  unlink(path.text);
  return 0;
}
