/* What als and status both say about a model. */
#pragma once

#include "io/text.h"
#include "run/train/state.h"

/* Formats the figures after an epoch, from 1, as "loss 1.5e+06, recall@10 0.1900, NDCG@10 0.1200".
 */
gs_text gs_figures_text(const gs_model *model, int64_t epoch);

/* Formats the factors' datasets, as "/users [100, 8] f32 and /items [20, 8] f32". */
gs_text gs_factors_text(const int64_t rows[GS_SIDES], int64_t dim);

/* Adds a model's epochs and figures to the JSON report, and notes if several kinds of device have
 * trained it. */
void gs_report_model(const gs_model *model, const gs_training_state *state, bool finished);
