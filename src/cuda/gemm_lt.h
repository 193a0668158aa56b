/* cuBLASLt, loaded on first use. Unlike plain cuBLAS, it can be held to one algorithm. */
#pragma once

#include "cuda/runtime.h"
#include "kernels/product.h"

void gs_lt_close(gs_engine *engine);

/* Whether gs_lt_multiply can take the arrays as they lie: they are aligned at least as well as
   arrays without gaps would be. */
bool gs_lt_takes_layout(const gsyrk_product *product, const void *out);

/* For a normalised product without indices, whose out and c are of one type that cuBLAS can write.
   The algorithm depends on m, n, k, the type and the transpositions alone. */
gsyrk_status gs_lt_multiply(const gs_queue *queue, const gsyrk_product *product, void *out);
