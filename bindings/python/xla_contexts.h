/* The contexts of XLA's calls. This is the pool of gsyrk/_contexts.py again, for threads that must
 * not take the GIL, and it too keeps checked calls apart from the others. */
#pragma once

#include <stdbool.h>

#include "core/error.h"

typedef struct gs_pooled_context {
  gsyrk_context *context;
  gsyrk_config config;
  bool check;
  struct gs_pooled_context *next;
} gs_pooled_context;

/* Finds an idle context with these settings, or else creates one. None is ever destroyed. */
gsyrk_status gs_context_borrow(const gsyrk_config *config, bool check, gs_pooled_context **found,
                               gs_error *error);
void gs_context_give_back(gs_pooled_context *borrowed);
