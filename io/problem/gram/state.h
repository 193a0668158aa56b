/* The state of a gs_gram_input, which the files of this folder share. */
#pragma once

#include "io/array/message.h"
#include "io/problem/gram/input.h"
#include "io/problem/sparse_lists.h"

struct gs_gram_input {
  gs_gram_input_options options;
  gsyrk_problem problem;
  gs_array_set set;
  gs_index_rule rule;
  gs_sparse_lists sparse; /* its layout is GS_NOT_SPARSE unless the lists are a sparse matrix */
  int64_t last_offset;
  bool is_number[GS_GRAM_ROLES];        /* the role has a number in place of an array */
  bool has_numeric_name[GS_GRAM_ROLES]; /* it has an array whose name looks like a number */
};

/* Whether the job has an array for this role. */
static inline bool gs_gram_input_has(const gs_gram_input *input, gs_gram_role role) {
  return gs_array_is_open(&input->set.arrays[role]);
}

static inline bool gs_gram_input_is_sparse(const gs_gram_input *input) {
  return input->sparse.matrix.layout != GS_NOT_SPARSE;
}

/* What a role's array is for. */
static inline const gs_array_purpose *gs_gram_purpose(gs_gram_role role) {
  static const gs_array_purpose purposes[GS_GRAM_ROLES] = {
      [GS_SOURCE] = {"source", 2, false},     [GS_BASE] = {"base", 2, false},
      [GS_OFFSETS] = {"offsets", 1, true},    [GS_INDICES] = {"indices", 2, true},
      [GS_WEIGHTS] = {"weights", 2, false},   [GS_RHS] = {"rhs", 2, false},
      [GS_CENTERS] = {"center", 2, false},    [GS_RIDGES] = {"ridge", 1, false},
      [GS_RESPONSE] = {"response", 2, false}, [GS_APPLY] = {"apply", 3, false},
  };
  return &purposes[role];
}

/* Advice for an array that would fit with its last two axes swapped. */
static inline const char *gs_transposition_advice(const gs_array *array) {
  return array->name.transposed ? "leave out the .T"
                                : "to transpose it, put .T at the end of its name";
}

/* Advice for the end of a message whose subject is the source. */
static inline gs_text gs_transposed_source_advice(const gs_gram_input *input) {
  gs_text advice = {"looks transposed: "};
  const char *argument = input->options.arrays[GS_SOURCE];
  if (input->set.arrays[GS_SOURCE].name.transposed)
    GS_APPEND(advice.text, "leave out the .T of --source");
  else
    GS_APPEND(advice.text, "pass --source %s.T", gs_shown(argument).text);
  return advice;
}
