// The best items that a warp has been offered. Those that beat the last of the best so far are
// kept. When they fill their array it is sorted, which raises that threshold.
#pragma once

#include "rows.cuh"

namespace gs {

// A score and its item, which compare as the top list orders them. 0 is none.
using Key = uint64_t;

DEVICE uint32_t flipped(uint32_t bits, bool is_negative) {
  return is_negative ? ~bits : bits ^ 1u << 31;
}
DEVICE Key key_of(float score, uint32_t item) {
  return Key{flipped(__float_as_uint(score), score < 0)} << 32 | ~item;
}
DEVICE float score_of(Key key) {
  return key ? __uint_as_float(flipped(key >> 32, !(key >> 63))) : -INFINITY;
}
DEVICE int64_t item_of(Key key) { return key ? int64_t{~static_cast<uint32_t>(key)} : -1; }

struct Candidates {
  Key *keys;
  int capacity, top, count;
  Key threshold = 0;

  // Each lane offers a key.
  DEVICE void offer(Key key) {
    uint32_t better = lanes_where(key > threshold);
    if (key > threshold) keys[count + __popc(better & ((1u << lane()) - 1))] = key;
    count += __popc(better);
    if (count > capacity - GS_WARP) keep_best();
  }

  // A bitonic sort, into falling order.
  DEVICE void keep_best() {
    int size = 2 * GS_WARP;
    while (size < count) size *= 2;
    for (int at = count + lane(); at < size; at += GS_WARP) keys[at] = 0;
    for (int run = 2; run <= size; run *= 2)
      for (int apart = run / 2; apart > 0; apart /= 2) {
        __syncwarp();
#pragma unroll 1
        for (int pair = lane(); pair < size / 2; pair += GS_WARP) {
          int low = 2 * pair - (pair & (apart - 1));
          Key a = keys[low], b = keys[low + apart];
          if ((a < b) == !(low & run)) keys[low] = b, keys[low + apart] = a;
        }
      }
    __syncwarp();
    count = top;
    threshold = keys[top - 1];
    __syncwarp();
  }
};

} // namespace gs
