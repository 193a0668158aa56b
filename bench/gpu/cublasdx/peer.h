/* A fused gather and Gram kernel written with NVIDIA's cuBLASDx, as a peer for the benchmark. */
#pragma once

#include "gsyrk.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Enqueues one Gram matrix for each list of 32 indices into source, [K, dim]. The types are
 * gsyrk_types; the output is f16, or the arithmetic's own type. Variants count from 0, and differ
 * in speed alone. Returns 0, or -1 if there is no such variant or shape, or else the CUDA error.
 */
GSYRK_API int peer_cublasdx(int variant, int inner, int source_type, int out_type, int packed,
                            int dim, const void *source, const int32_t *indices, int64_t batches,
                            void *out, void *stream);

#ifdef __cplusplus
}
#endif
