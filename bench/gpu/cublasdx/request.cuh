// One call of the peer. Each precision is compiled apart: a kernel takes nvcc about 20 seconds.
#pragma once

#include <cstdint>

constexpr int LENGTH = 32; // indices in a batch: one for each lane of a warp

struct Output {
  void *values;
  int side;
  bool packed, half;
};

struct Request {
  int variant;
  bool inner;
  int dim;
  const void *source;
  const int32_t *indices;
  int64_t batches;
  Output out;
  void *stream;
};

int launch_f16(Request request);
int launch_bf16(Request request);
int launch_f32(Request request);
int launch_f64(Request request);
