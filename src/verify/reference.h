/* One batch's G and b, computed from their definition in extended precision. It shares no code with
 * the library, and besides b takes less than 100 MB, however long the list or its vectors are.
 *
 * Each element of G is a sum along the depth: over the entries in the outer form, and over the
 * vectors' elements in the inner form. The vectors are gathered one range of the depth at a time,
 * into a panel, and G is computed a range of rows at a time.
 */
#pragma once

#include "verify/sample.h"

typedef struct gs_reference {
  gs_sample *sample;
  gsyrk_problem p;
  gsyrk_type real; /* the type of the job's arithmetic */
  int64_t side;
  int64_t entries, count;        /* `count` leaves padding out */
  int64_t terms;                 /* in the sum for one element of G */
  gs_exact *scales;              /* [side]: the diagonal of G with every term made positive */
  gs_exact *rhs;                 /* [responses, side]: b */
  gs_exact *rhs_scales;          /* [responses, side]: b with every term made positive */
  gs_exact weight, weight_scale; /* the sum of the weights, and of their magnitudes */
  gs_exact divisor;              /* if it is 0 or less, G is NaN and b is undefined */
  bool divisor_in_doubt;         /* it is a sum whose sign is lost in rounding */
  gs_exact ridge;
  bool ridge_in_doubt; /* it depends on the sign of a trace that is lost in rounding */

  /* The rest is private. */
  int64_t depth, max_width;
  int64_t panel_start, width; /* the range of the depth that the panel holds */
  gs_exact *panel;            /* [side, max_width]: centred values, and 0 for padding */
  gs_exact *weights;          /* [max_width] */
  gs_exact *means;            /* [mean_count, side], in the outer form */
  int mean_count;
  int64_t first_row, row_count, max_rows; /* the rows of G that `rows` holds */
  gs_exact *rows;                         /* [max_rows, side] */
} gs_reference;

/* Computes b, the ridge and the scales, but not yet G, for a problem that describes the sample's
 * one batch. Free the reference even after a failure. This and gs_reference_row are not collective,
 * and return GS_STOPPED on a signal. */
gsyrk_status gs_reference_load(gs_sample *sample, const gsyrk_problem *problem, gs_reference *batch,
                               gs_error *error);

/* Frees the reference's arrays. */
void gs_reference_free(gs_reference *batch);

/* Points `row` at G[j, 0] to G[j, j], until the next call. Ask for the rows in rising order. */
gsyrk_status gs_reference_row(gs_reference *batch, int64_t j, const gs_exact **row,
                              gs_error *error);

/* False for padding, and past the end of the list. */
bool gs_is_present(const gs_reference *batch, int64_t entry);

/* An entry's weight; 0 unless it is present. */
gs_exact gs_weight_at(const gs_reference *batch, int64_t entry);

/* Points `row` at what a present entry picks from GS_SOURCE or GS_RESPONSE, until the next call. */
gsyrk_status gs_reference_operand(const gs_reference *batch, int role, int64_t entry,
                                  const void **row, gs_error *error);

/* Whether the list has too few or too many entries for G to have full rank. */
bool gs_reference_is_singular_by_count(const gs_reference *batch);
