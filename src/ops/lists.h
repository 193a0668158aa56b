/* What the operations on lists of vectors share, such as gram and solve: their options, their
 * inputs, the gsyrk_problem that those give, and the results of --also mean,count. */
#pragma once

#include "io/problem/gram/input.h"
#include "ops/options.h"
#include "verify/checks.h"

/* The shared options, and a table that holds only --response. Where an option that an operation
 * adds names a field, it must be one of gs_gram_input_options, as with these. */
extern const gs_option gs_list_options[], gs_response_option[];

/* The row of --also, for an operation that offers the words in `more` too, and its bits. */
#define GS_ALSO_OPTION(more, more_help)                                                            \
  "also", GS_SETS_RESULT, GS_CHOICES, "mean,count" more,                                           \
      .help = "further datasets: each list's weighted mean, its count" more_help
enum { GS_ALSO_MEAN = 1, GS_ALSO_COUNT = 2, GS_ALSO_OWN = 4 };

typedef struct gs_list_job gs_list_job;

/* What tells one such operation from another. */
typedef struct gs_list_variant {
  int64_t max_side;
  size_t job_bytes; /* of its own struct, if it has one. That begins with a gs_list_job */
  /* Optional: reads its own options before the inputs are opened, and fills in their defaults. */
  gsyrk_status (*read_options)(gs_list_job *lists, gs_settings *settings, gs_error *error);
  /* Adds the job's datasets, and sets its estimates of scratch memory and of work beyond G. With
   * ragged lists it is first called when their length is known. */
  gsyrk_status (*add_outputs)(gs_list_job *lists, const gsyrk_problem *problem, gs_error *error);
  /* Makes its library call. */
  gsyrk_status (*compute)(const gs_list_job *lists, gsyrk_context *context,
                          const gsyrk_problem *problem, const gs_call *call);
  gs_list_check *check;
} gs_list_variant;

struct gs_list_job {
  gs_job job;
  gs_gram_input *input;
  const gs_list_variant *variant;
  bool has_rhs; /* from --rhs or --response */
  int64_t also;
};

/* Opens the inputs as a job, whose parts are numbered by gs_gram_role. Not collective. */
gsyrk_status gs_lists_open(gs_settings *settings, const gs_list_variant *variant, gs_job **job,
                           gs_error *error);

/* The gs_sample_check of every such operation. */
gsyrk_status gs_lists_check_sample(gs_sample *sample, gs_outcome *outcome, gs_error *error);

/* Adds a dataset with a row of G's side for each of the sets of GS_RESPONSE or GS_APPLY. */
void gs_lists_add_rows(gs_list_job *lists, const char *name, gs_gram_role role);

/* The bytes that a solve may take on a GPU beyond those of gram, with a few whole matrices. */
int64_t gs_lists_solve_scratch(const gs_list_job *lists, int matrices);
