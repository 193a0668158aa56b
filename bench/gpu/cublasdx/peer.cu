#include "peer.h"

#include "request.cuh"

int peer_cublasdx(int variant, int inner, int source_type, int out_type, int packed, int dim,
                  const void *source, const int32_t *indices, int64_t batches, void *out,
                  void *stream) {
  int real_type = source_type == GSYRK_F64 ? GSYRK_F64 : GSYRK_F32;
  if (out_type != real_type && out_type != GSYRK_F16) return -1;
  if (dim < 1 || (inner ? dim % 128 != 0 : dim > 256)) return -1;

  Output output{out, inner ? LENGTH : dim, packed != 0, out_type == GSYRK_F16};
  Request request{variant, inner != 0, dim, source, indices, batches, output, stream};
  switch (source_type) {
  case GSYRK_F16: return launch_f16(request);
  case GSYRK_BF16: return launch_bf16(request);
  case GSYRK_F32: return launch_f32(request);
  case GSYRK_F64: return launch_f64(request);
  default: return -1;
  }
}
