// The reads and writes of a gram call with 32 indices a batch, and no arithmetic to speak of: what
// the memory system allows when vectors are too short for the copy bandwidth to be in reach.

// A vector is Words words, and a thread block takes Batches batches.
template <class Word, int Words, int Batches>
__global__ void __launch_bounds__(256)
    traffic(const Word *source, const int *indices, uint4 *out, int out_bytes) {
  constexpr int LOADS = Batches * 32 * Words / 256;
  Word words[LOADS];
  const int *own = indices + blockIdx.x * (Batches * 32LL);
#pragma unroll
  for (int i = 0; i < LOADS; i++) {
    int at = i * 256 + threadIdx.x;
    words[i] = source[static_cast<long long>(own[at / Words]) * Words + at % Words];
  }
  unsigned digest = 0;
#pragma unroll
  for (Word word : words) {
    if constexpr (sizeof(Word) == 16)
      digest ^= word.x ^ word.y ^ word.z ^ word.w;
    else
      digest ^= word ^ (word >> 4 * sizeof word);
  }
  digest = __reduce_xor_sync(~0u, digest);
  int stores = Batches * out_bytes / 16, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  // Every warp must store something, or its loads would be dropped.
  int share = (stores + 7) / 8, end = min(stores, (warp + 1) * share);
  for (int at = warp * share + lane; at < end; at += 32)
    out[static_cast<long long>(blockIdx.x) * stores + at] = {digest, digest, digest, digest};
}
