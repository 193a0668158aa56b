/* Receives the kernels that nvcc's start-up code registers, and reads each one's limits from its
 * machine code (cubin), which is an ELF file. Of several cubins, the first is read. nvcc
 * compresses a very large one, and its kernels are then held to the card's limits alone. */
#include "kernels.h"

#include <cuda_runtime_api.h>
#include <elf.h>
#include <fatbinary_section.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

enum { MOST_KERNELS = 4096, MOST_THREADS = 1024, NO_REGISTER_CAP = 255, RESERVED_BYTES = 1024 };

static kernel kernels[MOST_KERNELS];
static int kernel_count;

kernel *find_kernel(const void *function) {
  for (int at = 0; at < kernel_count; at++)
    if (kernels[at].function == function) return &kernels[at];
  return NULL;
}

int stand_in_list_kernels(void) {
  int unused_files = 0;
  bool file_is_used = false;
  for (const kernel *k = kernels; k < kernels + kernel_count; k++) {
    printf("kernel: %s, %d threads, %d registers, %d static bytes, %s\n",
           k->used ? "used" : "unused", k->most_threads, k->registers, k->static_bytes, k->name);
    file_is_used |= k->used;
    if (k + 1 < kernels + kernel_count && k[1].file == k->file) continue;
    unused_files += !file_is_used;
    file_is_used = false;
  }
  return unused_files;
}

/* The section whose name is `prefix` and then `name`, or null. */
static const Elf64_Shdr *find_section(const char *cubin, const char *prefix, const char *name) {
  const Elf64_Ehdr *header = (const void *)cubin;
  const Elf64_Shdr *sections = (const void *)(cubin + header->e_shoff);
  for (int at = 0; at < header->e_shnum; at++) {
    const char *title = cubin + sections[header->e_shstrndx].sh_offset + sections[at].sh_name;
    if (strncmp(title, prefix, strlen(prefix)) == 0 && strcmp(title + strlen(prefix), name) == 0)
      return &sections[at];
  }
  return NULL;
}

/* It is in the first byte of the flags, or from version 8 of the format on in the second. */
static int capability_of(const char *cubin) {
  const Elf64_Ehdr *header = (const void *)cubin;
  return (uint8_t)(header->e_flags >> (header->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0));
}

/* A kernel's .nv.info section is a list of these. */
typedef struct attribute {
  uint8_t format, kind;
  uint16_t value; /* in the format WITH_DATA, the size of the data that follows */
  uint32_t data[];
} attribute;

enum { WITH_DATA = 4, EIATTR_MAX_THREADS = 0x05, EIATTR_MAXREG_COUNT = 0x1b };

static void read_limits(kernel *k, const char *cubin, const Elf64_Shdr *info) {
  for (size_t at = 0; at < info->sh_size;) {
    const attribute *a = (const void *)(cubin + info->sh_offset + at);
    if (a->kind == EIATTR_MAX_THREADS) k->most_threads = (int)a->data[0];
    if (a->kind == EIATTR_MAXREG_COUNT && a->value < NO_REGISTER_CAP) k->registers = a->value;
    at += sizeof *a + (a->format == WITH_DATA ? a->value : 0);
  }
  const Elf64_Shdr *shared = find_section(cubin, ".nv.shared.", k->name);
  if (shared) k->static_bytes = (int)shared->sh_size;
  /* From sm_90 on, the size includes what CUDA keeps for itself. */
  if (k->static_bytes && capability_of(cubin) >= 90) k->static_bytes -= RESERVED_BYTES;
}

/* nvcc's code calls these by name, and no public header declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN */
void *__cudaRegisterFatBinary(void *wrapper) { return wrapper; }

void __cudaRegisterFunction(const __fatBinC_Wrapper_t *file, const void *function,
                            char *device_function, const char *name) {
  /* The second word of a fat binary is the size of what follows its header. */
  const char *cubin = memmem(file->data + 2, file->data[1], ELFMAG, SELFMAG);
  const Elf64_Shdr *info = cubin ? find_section(cubin, ".nv.info.", name) : NULL;
  if (kernel_count == MOST_KERNELS) abort();
  kernel *k = &kernels[kernel_count++];
  *k = (kernel){function, name, file, .most_threads = MOST_THREADS};
  if (info) read_limits(k, cubin, info);
  k->most_dynamic_bytes = DEFAULT_SHARED_BYTES - k->static_bytes;
}

void __cudaRegisterVar(void) {}
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}

/* Only the <<< >>> syntax reaches these, and the host code is C. */
void __cudaPopCallConfiguration(void) { abort(); }
void __cudaGetKernel(void) { abort(); }
void __cudaLaunchKernel(void) { abort(); }
/* NOLINTEND */
