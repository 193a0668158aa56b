/* Host memory for large arrays that are read at random. */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>

#include "kernels/problem.h"

/* Aligned to 64 bytes or more, and freed with `free`. A large array asks for huge pages, without
   which each gathered row would miss the TLB. Null if there is no memory. */
static inline void *gs_allocate_pages(int64_t bytes) {
  const int64_t huge_page = 2 << 20, alignment = bytes >= 2 * huge_page ? huge_page : 64;
  bytes = gs_round_up(bytes, alignment);
  void *memory = aligned_alloc(alignment, bytes);
  if (memory && alignment == huge_page) (void)madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}
