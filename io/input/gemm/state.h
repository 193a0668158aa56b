/* What the files behind pages.h share. */
#pragma once

#include "io/input/gemm/pages.h"
#include "io/input/indices.h"

struct gs_pages {
  gs_pages_options options;
  gsyrk_product product;
  gs_array arrays[GS_TERMS];
  gs_stack stacks[GS_TERMS];
  gs_file_set files;
  gs_term counter; /* whose length is the count of batches */
};

static inline bool gs_pages_have(const gs_pages *pages, gs_term term) {
  return gs_array_is_open(&pages->arrays[term]);
}

/* Finds the order, m, n, k and the count of batches from the open arrays, or refuses them. */
gsyrk_status gs_pages_fit(gs_pages *pages, gs_error *error);
