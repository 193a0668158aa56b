/* Tracks a job's input files by inode, and detects changes to them with stat and inotify. */
#include "io/array/file_set.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/array/message.h"
#include "io/text.h"
#include "kernels/problem.h"

typedef struct gs_input_file {
  char *path;
  int descriptor;          /* lets fstat find a renamed file; -1 if it is found by path */
  struct stat first, last; /* when it was added, and at the latest check */
  int watch;
  uint32_t events;   /* the union of the inotify events so far */
  gs_row_range rows; /* the rows of a virtual dataset that it supplies */
  bool needs_check;
  void *lock; /* a mapping of the file, which keeps its flock; or null */
} input_file;

static bool is_same_inode(const struct stat *one, const struct stat *other) {
  return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

static bool is_same_time(struct timespec one, struct timespec other) {
  return one.tv_sec == other.tv_sec && one.tv_nsec == other.tv_nsec;
}

gs_path gs_path_prefix(const char *text, const char *end) {
  gs_path prefix = {""};
  GS_APPEND(prefix.text, "%.*s", (int)(end - text), text);
  return prefix;
}

bool gs_file_exists(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

bool gs_is_same_file(const char *path, const char *other) {
  struct stat info, other_info;
  return stat(path, &info) == 0 && stat(other, &other_info) == 0 &&
         is_same_inode(&info, &other_info);
}

static input_file *find(const gs_file_set *set, const char *path) {
  struct stat info;
  if (stat(path, &info) != 0) return NULL;
  for (size_t at = 0; at < set->count; at++)
    if (is_same_inode(&set->files[at].first, &info)) return &set->files[at];
  return NULL;
}

/* The smallest range that contains both. An end of 0 means all rows. */
static gs_row_range covering(gs_row_range one, gs_row_range other) {
  if (!one.end || !other.end) return (gs_row_range){0};
  return (gs_row_range){gs_min(one.first, other.first), gs_max(one.end, other.end)};
}

gsyrk_status gs_file_set_add(gs_file_set *set, const char *path, gs_error *error) {
  struct stat info;
  if (stat(path, &info) != 0)
    return GS_REFUSE(error, gs_shown(path).text, "%s; check the path", strerror(errno));
  if (!S_ISREG(info.st_mode))
    return GS_REFUSE(error, gs_shown(path).text, "is %s; name a regular file",
                     S_ISDIR(info.st_mode) ? "a folder" : "a pipe or a device");
  input_file *known = find(set, path);
  if (known) {
    known->rows = covering(known->rows, set->rows_to_add);
    return GSYRK_OK;
  }
  if (set->count == set->capacity) {
    size_t capacity = 2 * set->capacity + 4;
    input_file *files = realloc(set->files, capacity * sizeof *files);
    if (!files) return GS_OUT_OF_MEMORY(error);
    set->files = files;
    set->capacity = capacity;
  }
  char *copy = strdup(path);
  if (!copy) return GS_OUT_OF_MEMORY(error);
  if (set->count == 0) set->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  set->files[set->count++] = (input_file){
      .path = copy,
      .descriptor = open(path, O_PATH | O_CLOEXEC),
      .first = info,
      .last = info,
      .rows = set->rows_to_add,
      .watch = inotify_add_watch(set->inotify, path, IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE)};
  return GSYRK_OK;
}

/* A flock lasts for as long as the file is open or mapped. A mapping is kept in place of a
 * descriptor, since there may be more input files than a process can have open. */
bool gs_file_set_lock(gs_file_set *set, const char *path) {
  input_file *file = find(set, path);
  int descriptor = file && !file->lock ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (descriptor < 0) return true;
  bool busy = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  void *mapping = busy ? MAP_FAILED : mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, descriptor, 0);
  if (mapping != MAP_FAILED) file->lock = mapping;
  close(descriptor);
  return !busy;
}

/* A virtual dataset may have thousands of sources, so no file descriptor is kept for these. */
void gs_file_set_require_name(gs_file_set *set, const char *path) {
  input_file *file = find(set, path);
  char *copy = file ? strdup(path) : NULL;
  if (!copy) return;
  free(file->path);
  file->path = copy;
  if (file->descriptor >= 0) close(file->descriptor);
  file->descriptor = -1;
}

void gs_file_set_note_read(gs_file_set *set, gs_row_range rows) {
  for (size_t at = 0; at < set->count; at++) {
    input_file *file = &set->files[at];
    file->needs_check |= file->rows.first < rows.end && rows.first < file->rows.end;
  }
}

/* Reads the pending inotify events. Those of a watched file carry no name, so have a fixed size. */
static void collect_events(gs_file_set *set) {
  struct inotify_event event;
  while (set->count > 0 && read(set->inotify, &event, sizeof event) == sizeof event) {
    for (input_file *file = set->files; file < set->files + set->count; file++) {
      if (file->watch != event.wd) continue;
      file->events |= event.mask;
      file->needs_check = true;
    }
  }
}

/* A write and a touch leave the same times, but inotify tells them apart if they come from this
 * machine. A write through mmap has no event of its own: it shows when the file is closed, as a
 * new modification time that no touch explains. */
static bool was_written(const input_file *file) {
  return (file->events & IN_MODIFY) ||
         (file->events == IN_CLOSE_WRITE && !is_same_time(file->last.st_mtim, file->first.st_mtim));
}

static gsyrk_status fail_changed(const input_file *file, const char *how, gs_error *error) {
  return GS_FAIL(error, GSYRK_FAILED, "the input changed while the job ran: %s %s",
                 gs_shown(file->path).text, how);
}

static gsyrk_status check_status(gs_file_set *set, input_file *file, gs_error *error) {
  struct stat now;
  bool found =
      (file->descriptor >= 0 ? fstat(file->descriptor, &now) : stat(file->path, &now)) == 0;
  if (!found || !is_same_inode(&now, &file->first))
    return set->values_are_hashed ? GSYRK_OK
                                  : fail_changed(file, "was moved or removed while in use", error);
  if (now.st_size < file->last.st_size) return fail_changed(file, "was cut short", error);
  /* Unlike the modification time, the change time cannot be set back. */
  set->touched |= !is_same_time(now.st_ctim, file->last.st_ctim) ||
                  !is_same_time(now.st_mtim, file->last.st_mtim) ||
                  now.st_size != file->last.st_size;
  file->last = now;
  return GSYRK_OK;
}

static gsyrk_status check_files(gs_file_set *set, bool all, gs_error *error) {
  if (all) set->last_full_check = time(NULL);
  collect_events(set);
  for (size_t at = 0; at < set->count; at++) {
    input_file *file = &set->files[at];
    if (all || file->needs_check || !file->rows.end) GS_TRY(check_status(set, file, error));
    if (was_written(file)) return fail_changed(file, "was written to", error);
    file->needs_check = false;
  }
  return GSYRK_OK;
}

gsyrk_status gs_file_set_check(gs_file_set *set, gs_error *error) {
  return check_files(set, true, error);
}

gsyrk_status gs_file_set_check_recent(gs_file_set *set, gs_error *error) {
  return check_files(set, time(NULL) != set->last_full_check, error);
}

gsyrk_status gs_file_set_check_output(const gs_file_set *set, const char *path, gs_error *error) {
  const input_file *file = find(set, path);
  if (!file) return GSYRK_OK;
  return GS_REFUSE(error, gs_shown(path).text,
                   "is the input file %s, and an input is never replaced; choose another output",
                   gs_shown(file->path).text);
}

void gs_file_set_free(gs_file_set *set) {
  if (set->count > 0 && set->inotify >= 0) close(set->inotify);
  for (size_t at = 0; at < set->count; at++) {
    if (set->files[at].descriptor >= 0) close(set->files[at].descriptor);
    if (set->files[at].lock) munmap(set->files[at].lock, 1);
    free(set->files[at].path);
  }
  free(set->files);
}
