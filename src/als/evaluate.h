/* The figures of a model on the held-out ratings. */
#pragma once

#include "als/state.h"

/* Collective. Judges t->work, and sets the report's figures. */
gsyrk_status gs_als_evaluate(gs_als_trainer *t, gs_als_report *report);
