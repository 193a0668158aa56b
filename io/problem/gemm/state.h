/* The state of a gs_gemm_input, which the files of this folder share. */
#pragma once

#include <math.h>

#include "io/array/indices.h"
#include "io/problem/gemm/input.h"

struct gs_gemm_input {
  gs_gemm_input_options options;
  gsyrk_product product;
  gs_array_set set;
  gs_stack stacks[GS_GEMM_ROLES];
  gs_gemm_role batches_role; /* the array whose length is the number of batches */
};

/* Whether the job has an array for this role. */
static inline bool gs_gemm_input_has(const gs_gemm_input *input, gs_gemm_role role) {
  return gs_array_is_open(&input->set.arrays[role]);
}

/* What the stored indices of a role mean. */
static inline gs_index_rule gs_gemm_index_rule(const gs_gemm_input *input, gs_gemm_role role) {
  return (gs_index_rule){.count = input->stacks[gs_picked_by(role)].pages,
                         .index_base = input->stacks[role].index_base,
                         .pad = NAN, /* equal to no index, since every batch needs a page */
                         .type = input->product.index_type};
}
