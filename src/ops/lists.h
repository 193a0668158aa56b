/* What the operations on lists of vectors share, such as gram and solve: their options, their
 * inputs, and the gsyrk_problem that those give. */
#pragma once

#include "io/problem/gram/input.h"
#include "ops/options.h"

/* The shared options. Their values go into a gs_gram_input_options, as must those of any options
 * that an operation adds. */
extern const gs_option gs_list_options[];

/* What tells one such operation from another. */
typedef struct gs_list_variant {
  int64_t max_side;
  /* Adds the job's datasets, and sets its estimates of scratch memory and of work beyond G. It is
   * called again once the length of ragged lists is known. */
  void (*add_outputs)(gs_job *job, const gsyrk_problem *problem);
  gs_library_call *compute;
} gs_list_variant;

/* Opens the inputs as a job, whose parts and operands are numbered by gs_gram_role. Not
 * collective. */
gsyrk_status gs_lists_open(gs_settings *settings, const gs_list_variant *variant, gs_job **job,
                           gs_error *error);

/* The descriptor for one library call. */
gsyrk_problem gs_lists_problem(const gs_job *job, const gs_call *call);

/* Whether the job was given --rhs, and --base. */
bool gs_lists_have_rhs(const gs_job *job);
bool gs_lists_have_base(const gs_job *job);
