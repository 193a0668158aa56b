#include "xla_contexts.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gs_pooled_context *idle;

static bool serves(const gs_pooled_context *pooled, const gsyrk_config *config, bool check) {
  const gsyrk_config *own = &pooled->config;
  return own->device == config->device && own->ordinal == config->ordinal &&
         own->threads == config->threads && own->kernel == config->kernel && pooled->check == check;
}

gsyrk_status gs_context_borrow(const gsyrk_config *config, bool check, gs_pooled_context **found,
                               gs_error *error) {
  pthread_mutex_lock(&lock);
  gs_pooled_context **link = &idle;
  while (*link && !serves(*link, config, check)) link = &(*link)->next;
  *found = *link;
  if (*found) *link = (*found)->next;
  pthread_mutex_unlock(&lock);
  if (*found) return GSYRK_OK;

  gs_pooled_context made = {.config = *config, .check = check};
  gsyrk_status status = gsyrk_create(config, &made.context);
  if (status != GSYRK_OK) return GS_FAIL(error, status, "%s", gsyrk_last_error());
  *found = malloc(sizeof made);
  if (!*found) {
    gsyrk_destroy(made.context);
    return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for a context");
  }
  **found = made;
  return GSYRK_OK;
}

void gs_context_give_back(gs_pooled_context *borrowed) {
  pthread_mutex_lock(&lock);
  borrowed->next = idle;
  idle = borrowed;
  pthread_mutex_unlock(&lock);
}
