/* Checks that HDF5 can decode a dataset's filters, and provides the decoders for lzf and zstd. */
#include "io/hdf5/filters.h"

#include <lzf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "io/array/file_set.h"
#include "io/array/message.h"

enum {
  LZF_FILTER = 32000,
  ZSTD_FILTER = 32015,
  LZF_CHUNK_BYTES_SETTING = 2,
  LZF_SLACK_BYTES = 64 /* for a header that an earlier filter put before the values */
};

/* lzf has no checksum, so a stream is rejected unless it decodes to exactly one chunk. That test is
 * given up once some dataset has a filter before lzf that changes the size. */
static bool lzf_size_is_unknown;

static size_t decode_lzf(unsigned flags, size_t setting_count, const unsigned settings[],
                         size_t bytes, size_t *capacity, void **buffer) {
  if (!(flags & H5Z_FLAG_REVERSE) || setting_count <= LZF_CHUNK_BYTES_SETTING || bytes == 0)
    return 0;
  unsigned chunk_bytes = settings[LZF_CHUNK_BYTES_SETTING],
           out_capacity = chunk_bytes + LZF_SLACK_BYTES;
  void *out = H5allocate_memory(out_capacity, true);
  size_t written = out ? lzf_decompress(*buffer, (unsigned)bytes, out, out_capacity) : 0;
  if (written != chunk_bytes && !lzf_size_is_unknown) written = 0;
  H5free_memory(written ? *buffer : out);
  if (written) {
    *buffer = out;
    *capacity = out_capacity;
  }
  return written;
}

static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                 .id = LZF_FILTER,
                                 .decoder_present = 1,
                                 .name = "lzf",
                                 .filter = decode_lzf};

/* A chunk is one frame, which states its decoded size. HDF5 limits a chunk to 4 GiB. */
static size_t decode_zstd(unsigned flags, size_t setting_count, const unsigned settings[],
                          size_t bytes, size_t *capacity, void **buffer) {
  (void)setting_count, (void)settings;
  unsigned long long size = ZSTD_getFrameContentSize(*buffer, bytes);
  if (!(flags & H5Z_FLAG_REVERSE) || size == 0 || size > UINT32_MAX) return 0;
  void *out = H5allocate_memory(size, false);
  bool decoded = out && ZSTD_decompress(out, size, *buffer, bytes) == size;
  H5free_memory(decoded ? *buffer : out);
  if (!decoded) return 0;
  *buffer = out;
  *capacity = size;
  return size;
}

static const H5Z_class2_t zstd = {.version = H5Z_CLASS_T_VERS,
                                  .id = ZSTD_FILTER,
                                  .decoder_present = 1,
                                  .name = "zstd",
                                  .filter = decode_zstd};

/* Debian installs most plug-ins only for its serial HDF5, in a folder beside that of the parallel
 * one. They work with either. HDF5 1.10 ends its search at a folder that does not exist, so the
 * serial folder goes first if the parallel one is missing. */
static void add_serial_plugins(void) {
  static bool added;
  const char *own = H5_DEFAULT_PLUGINDIR, *flavour = strstr(own, "/hdf5/");
  if (added || !flavour || getenv("HDF5_PLUGIN_PATH")) return;
  added = true;
  gs_path folder = gs_path_prefix(own, flavour);
  GS_APPEND(folder.text, "/hdf5/serial/plugins");
  if (access(folder.text, R_OK) == 0)
    (access(own, R_OK) == 0 ? H5PLappend : H5PLprepend)(folder.text);
}

static gsyrk_status refuse_filter(H5Z_filter_t id, const char *stored_name, const char *label,
                                  gs_error *error) {
  static const struct {
    H5Z_filter_t id;
    const char *name, *debian_package;
  } known[] = {
      {307, "bzip2", "hdf5-filter-plugin"},
      {32001, "blosc", "hdf5-filter-plugin-blosc-serial"},
      {32004, "lz4", "hdf5-filter-plugin"},
      {32008, "bitshuffle", "bitshuffle"},
      {32013, "zfp", "hdf5-filter-plugin-zfp-serial"},
      {32026, "blosc2", NULL},
  };
  const char *name = stored_name[0] ? stored_name : "unnamed", *package = NULL;
  for (size_t at = 0; at < sizeof known / sizeof *known; at++) {
    if (known[at].id != id) continue;
    name = known[at].name;
    package = known[at].debian_package;
  }
  const char *folders = getenv("HDF5_PLUGIN_PATH");
  gs_error_set(error,
               "%s: needs the HDF5 filter %s (%d), which is not installed or does not load; save "
               "it with gzip, or ",
               label, gs_shown(name).text, id);
  if (id == H5Z_FILTER_SZIP)
    return GS_FAIL(error, GSYRK_INVALID, "%suse an HDF5 built with libaec", error->text);
  if (package)
    GS_APPEND(error->text,
              folders ? "unset HDF5_PLUGIN_PATH to use Debian's %s, or "
                      : "install Debian's %s, or ",
              package);
  GS_APPEND(error->text, "point HDF5_PLUGIN_PATH at the folder of its plug-in. Most are in "
                         "hdf5plugin, from PyPI or conda-forge");
  if (folders) GS_APPEND(error->text, ". Only %s was searched", gs_shown(folders).text);
  return GSYRK_INVALID;
}

gsyrk_status gs_hdf5_check_filters(hid_t creation, const char *label, gs_error *error) {
  add_serial_plugins();
  bool resized = false; /* by the filters so far */
  for (int at = 0; at < H5Pget_nfilters(creation); at++) {
    char name[64] = "";
    H5Z_filter_t id =
        H5Pget_filter2(creation, (unsigned)at, NULL, NULL, NULL, sizeof name, name, NULL);
    if (id == LZF_FILTER) {
      lzf_size_is_unknown |= resized;
      H5Zregister(&lzf);
    }
    if (id == ZSTD_FILTER) H5Zregister(&zstd);
    resized |= id != H5Z_FILTER_SHUFFLE;
    if (H5Zfilter_avail(id) <= 0) return refuse_filter(id, name, label, error);
  }
  return GSYRK_OK;
}
