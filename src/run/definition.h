/* One batch's G and b, computed from their definition in extended precision and sharing no code
 * with the library. All local. */
#pragma once

#include "run/exact.h"
#include "run/job.h"

typedef struct gs_definition {
  gsyrk_problem p;
  gsyrk_type real;
  int64_t entries, count; /* `count` leaves padding out */
  int64_t terms;          /* in the sum of an element */
  gs_exact *x;            /* [entries, dim], centred; zero for padding */
  gs_exact *w;            /* [entries]; zero for padding */
  gs_exact *scales;       /* [side]: the diagonal with every term made positive */
  gs_exact ridge;
  bool ridge_in_doubt; /* it depends on the sign of a trace that is lost in rounding */
} gs_definition;

/* `job` is a gs_gram_job, and `block` holds one batch. Free it even after a failure. */
gsyrk_status gs_definition_load(gs_job *job, const gs_block *block, const void *inputs,
                                gs_definition *b, gs_error *error);
void gs_definition_free(gs_definition *b);

/* False for padding, and past the list's end. */
bool gs_is_present(const gs_definition *b, int64_t entry);

/* G[j, k]. */
gs_exact gs_gram_element(const gs_definition *b, int64_t j, int64_t k);

/* b[j], or with `absolute` the sum of its terms' sizes. */
gs_exact gs_rhs_element(const gs_definition *b, int64_t j, bool absolute);
