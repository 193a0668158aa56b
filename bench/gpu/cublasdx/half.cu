#include "variants.cuh"

int launch_f16(Request request) { return launch(tensor_core_variants<__half>(request), request); }

int launch_bf16(Request request) {
  return launch(tensor_core_variants<__nv_bfloat16>(request), request);
}
