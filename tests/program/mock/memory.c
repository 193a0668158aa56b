#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/program/mock/mock.h"

enum { MOST_ALLOCATIONS = 64 };

/* A device allocation has an address that faults on the host. Its contents are kept elsewhere. */
typedef struct allocation {
  gs_memory kind;
  char *address, *contents;
  int64_t bytes;
} allocation;

static allocation allocations[MOST_ALLOCATIONS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int64_t used, peak;

static allocation *holding(const char *memory) {
  for (allocation *a = allocations; a < allocations + MOST_ALLOCATIONS; a++)
    if (a->address && memory >= a->address && memory <= a->address + a->bytes) return a;
  return NULL;
}

static allocation find(const void *memory) {
  pthread_mutex_lock(&mutex);
  allocation *found = holding(memory);
  allocation copy = found ? *found : (allocation){0};
  pthread_mutex_unlock(&mutex);
  mock_require(found, "memory is on the device or pinned, and not yet released");
  return copy;
}

bool mock_is_on_device(const void *memory) { return find(memory).kind == GS_DEVICE_MEMORY; }

int64_t mock_size_of(const void *memory) { return find(memory).bytes; }

void *mock_resolve(gs_memory kind, const void *memory, int64_t bytes) {
  if (!memory) return NULL;
  allocation found = find(memory);
  int64_t offset = (const char *)memory - found.address;
  mock_require(found.kind == kind && offset + bytes <= found.bytes, "access stays in its memory");
  return found.contents + offset;
}

gsyrk_status mock_free_memory(int64_t *bytes, gs_error *error) {
  MOCK_STEP("free_memory");
  *bytes = mock_setting("MOCK_MEMORY", INT64_C(16) << 30) - used;
  return GSYRK_OK;
}

/* Null if it does not fit. */
static void *add(gs_memory kind, int64_t bytes) {
  allocation *vacant = allocations;
  while (vacant->address)
    mock_require(++vacant < allocations + MOST_ALLOCATIONS, "few allocations");
  int64_t after = used + (kind == GS_DEVICE_MEMORY ? bytes : 0);
  if (after > mock_setting("MOCK_MEMORY", INT64_MAX)) return NULL;
  char *contents = aligned_alloc(256, (size_t)gs_round_up(bytes + 1, 256));
  if (!contents) return NULL;
  memset(contents, 0xFF, (size_t)bytes); /* NaN in every float type */
  *vacant = (allocation){kind, contents, contents, bytes};
  if (kind == GS_DEVICE_MEMORY)
    vacant->address = mmap(NULL, (size_t)bytes + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  used = after;
  peak = gs_max(peak, used);
  return vacant->address;
}

gsyrk_status mock_allocate(gs_memory kind, int64_t bytes, void **memory, gs_error *error) {
  MOCK_STEP("allocate");
  pthread_mutex_lock(&mutex);
  *memory = add(kind, bytes);
  pthread_mutex_unlock(&mutex);
  return *memory ? GSYRK_OK : GS_FAIL(error, GSYRK_NO_MEMORY, "the mock GPU is out of memory");
}

void mock_release(gs_memory kind, void *memory) {
  pthread_mutex_lock(&mutex);
  allocation *found = holding(memory);
  mock_require(found && found->address == memory && found->kind == kind, "release what was got");
  if (kind == GS_DEVICE_MEMORY) {
    used -= found->bytes;
    munmap(found->address, (size_t)found->bytes + 1);
  }
  free(found->contents);
  *found = (allocation){0};
  pthread_mutex_unlock(&mutex);
}

__attribute__((destructor)) static void log_peak(void) {
  mock_require(used == 0, "all device memory is released");
  const char *path = getenv("MOCK_LOG");
  FILE *log = path ? fopen(path, "a") : NULL;
  if (!log) return;
  fprintf(log, "%" PRId64 "\n", peak);
  fclose(log);
}
