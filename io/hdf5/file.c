/* Opens HDF5 files. If one does not open, its first bytes show what kind of file it is instead. */
#include "io/hdf5/file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "io/array/message.h"

typedef struct file_start {
  char bytes[64];
  size_t length;
} file_start;

static file_start read_start(const char *path) {
  file_start start = {0};
  FILE *file = fopen(path, "rb");
  if (!file) return start;
  start.length = fread(start.bytes, 1, sizeof start.bytes, file);
  fclose(file);
  return start;
}

static bool starts_with(const file_start *start, const char *magic) {
  return strncmp(start->bytes, magic, strlen(magic)) == 0;
}

bool gs_hdf5_file_is_jld2(const char *path) {
  file_start start = read_start(path);
  return starts_with(&start, "HDF5-based Julia Data Format") ||
         starts_with(&start, "Julia data file (HDF5)");
}

#define CUT_SHORT "is truncated; copy or save it again"

/* A MATLAB v4 file has no signature, but begins with five 32-bit numbers in either byte order: a
 * type, rows, columns, whether it is complex, and the length of the name that follows. */
static bool is_matlab_4(const file_start *start) {
  enum { TYPE, COMPLEX = 3, NAME_LENGTH, FIELDS, LAST_TYPE = 4052, LONGEST_NAME = 64 };
  uint32_t header[FIELDS];
  memcpy(header, start->bytes, sizeof header);
  for (int at = 0; at < FIELDS; at++) /* NAME_LENGTH, which is tested, comes last */
    if (header[NAME_LENGTH] > LONGEST_NAME) header[at] = __builtin_bswap32(header[at]);
  return header[TYPE] <= LAST_TYPE && header[COMPLEX] <= 1 && header[NAME_LENGTH] > 1 &&
         header[NAME_LENGTH] <= LONGEST_NAME && isalpha((unsigned char)start->bytes[sizeof header]);
}

static const char *what_instead_of_hdf5(const char *path) {
  static const struct {
    const char *magic, *verdict;
  } formats[] = {
      {"MATLAB 7.3", CUT_SHORT},
      {"\x89HDF", CUT_SHORT},
      {"CDF", "is classic netCDF, not HDF5; convert it with nccopy -k nc4"},
      {"\x80", "is a pickle, which is never loaded; save the arrays with numpy.save"},
      {"# Created by Octave", "is in Octave's text format; save it again with save -v7"},
      {"\x1f\x8b", "is compressed with gzip; unpack it with gunzip"},
      {"\x0e\x03\x13\x01", "is HDF4, not HDF5; convert it with h4toh5"},
      {"version https://git-lfs", "is a Git LFS pointer; fetch it with git lfs pull"},
  };
  file_start start = read_start(path);
  if (start.length == 0) return "is empty; copy or save it again";
  for (size_t at = 0; at < sizeof formats / sizeof *formats; at++)
    if (starts_with(&start, formats[at].magic)) return formats[at].verdict;
  if (is_matlab_4(&start)) return "is a MATLAB v4 file; save it again without -v4";
  return "is not an HDF5 file, nor one of .npy, .npz, .safetensors, .mat, .fvecs, .fbin and their "
         "like; save the arrays with h5py, numpy.save or MATLAB's save";
}

gsyrk_status gs_hdf5_refuse_unreadable(const char *label, gs_text cause, gs_error *error) {
  if (strstr(cause.text, "version number"))
    return GS_REFUSE(
        error, label,
        "cannot be opened by HDF5 %d.%d (%s). Unless it is damaged, it needs %s, as do "
        "files that h5py 3.16 saves with libver=\"latest\"; save it without libver, or "
        "build gsyrk with that HDF5",
        H5_VERS_MAJOR, H5_VERS_MINOR, cause.text, H5_VERS_MAJOR < 2 ? "HDF5 2" : "a newer HDF5");
  return GS_REFUSE(error, label,
                   "cannot be opened (%s); if it is damaged or truncated, copy or save it again",
                   cause.text);
}

static gsyrk_status explain_failed_open(const char *path, gs_error *error) {
  gs_text cause = gs_h5_cause();
  gs_text name = gs_shown(path);
  if (strstr(cause.text, "signature not found"))
    return GS_REFUSE(error, name.text, "%s", what_instead_of_hdf5(path));
  if (strstr(cause.text, "truncated file"))
    return GS_REFUSE(error, name.text, CUT_SHORT " (%s)", cause.text);
  if (strstr(cause.text, strerror(EACCES)))
    return GS_REFUSE(error, name.text, "%s; make it readable", cause.text);
  return gs_hdf5_refuse_unreadable(name.text, cause, error);
}

gsyrk_status gs_hdf5_add_file(gs_file_set *set, const char *path, gs_error *error) {
  GS_TRY(gs_file_set_add(set, path, error));
  if (!gs_h5_locks_inputs() || gs_file_set_lock(set, path)) return GSYRK_OK;
  return GS_REFUSE(error, gs_shown(path).text, "%s",
                   "another program has it open for writing; close it there");
}

gsyrk_status gs_hdf5_open_file(gs_file_set *set, const char *path, hid_t *file, gs_error *error) {
  GS_TRY(gs_hdf5_add_file(set, path, error));
  *file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
  return *file < 0 ? explain_failed_open(path, error) : GSYRK_OK;
}

gs_path gs_hdf5_file_of(hid_t object) {
  gs_path path = {""};
  H5Fget_name(object, path.text, sizeof path.text);
  return path;
}
