/* The CPU's functions for ALS and top lists. */
#pragma once

#include "core/backend.h"

extern const gs_als_ops gs_cpu_als;
