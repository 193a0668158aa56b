/* Carrying the caller's interrupt into a parallel region:
 *
 *     gs_region region;
 *     gs_region_open(&region);
 *     #pragma omp parallel
 *     {
 *       gs_region_enter(&region);
 *       ... work that asks gs_interrupted, with no barrier at its end ...
 *       gs_region_leave(&region);
 *     }
 */
#pragma once

#include <semaphore.h>

#include "core/interrupt.h"

typedef struct gs_region {
  gs_interrupt *interrupt; /* or null, and then these functions do nothing */
  sem_t left;              /* counts the other threads that have left */
} gs_region;

void gs_region_open(gs_region *region);
void gs_region_enter(const gs_region *region);

/* The calling thread waits here for the others, since in OpenMP's barrier it could not go on asking
   whether to stop. */
void gs_region_leave(gs_region *region);
