/* What a gsyrk_context keeps on the CPU. */
#pragma once

#include "cpu/common/threads.h"
#include "cpu/solve/base.h"

struct gs_engine {
  const gs_isa *isa;
  gs_threads threads;
  gs_base_cache base;
  /* Scratch memory for ALS that is not in use. It is kept, since fresh pages cost as much as a
     pass over them. */
  void *spare;
  gs_workspace workspaces[];
};
