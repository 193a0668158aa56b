/* The shapes of the arrays that hold q sets of values: the response, and the rows of --apply. */
#pragma once

#include "io/problem/gram/state.h"

/* Views the response as [K, q], and sets the problem's `responses`. */
gsyrk_status gs_gram_view_response(gs_gram_input *input, gs_error *error);

/* Views the rows of --apply as [L, q, s]. */
gsyrk_status gs_gram_view_apply(gs_gram_input *input, gs_error *error);

/* Checks that s is the side of G. With ragged lists in the inner form, gs_gram_view_apply leaves
 * that until the longest is known. */
gsyrk_status gs_gram_check_apply(const gs_gram_input *input, gs_error *error);
