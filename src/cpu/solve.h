/* gsyrk_solve on the CPU. */
#pragma once

#include "cpu/team.h"

gsyrk_status gs_cpu_solve(const gs_team *team, const gsyrk_problem *problem, void *solution,
                          int32_t *info, gs_error *error);
