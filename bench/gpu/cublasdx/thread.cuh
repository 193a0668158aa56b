#pragma once

// threadIdx.x, read afresh at each call. Otherwise the compiler computes the addresses of every
// run-time branch ahead of the loop over batches, and holding them takes half the registers.
__device__ inline unsigned thread_index() {
  unsigned index;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  return index;
}
