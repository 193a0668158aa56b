/* The limits on the size of a job of gram, solve or eigh. */
#pragma once

#include "io/problem/gram/state.h"

/* Refuses sizes that the program or the node cannot take, before anything is allocated. */
gsyrk_status gs_gram_check_limits(const gs_gram_input *input, gs_error *error);
