/* gsyrk_gram on the CPU. */
#pragma once

#include "cpu/team.h"

gsyrk_status gs_cpu_gram(const gs_team *team, const gsyrk_problem *problem, void *gram, void *rhs,
                         gs_error *error);
