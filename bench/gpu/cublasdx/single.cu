#include "variants.cuh"

// Three TF32 products, and for small matrices also plain f32.
int launch_f32(Request request) {
  auto variants = tensor_core_variants<dx::tfloat32_t>(request);
  if (!request.inner && request.dim <= 16) variants.push_back(outer<float, 8, 32>(request.dim));
  return launch(variants, request);
}
