/* The backward pass of gram, for the bindings. It is not part of the public interface. */
#pragma once

#include "kernels/backward.h"

/* Adds the gradients of a problem's inputs to pass->wanted. It checks, waits and reports errors as
   the functions of gsyrk.h do. */
gsyrk_status gs_gram_backward(gsyrk_context *context, const gsyrk_problem *problem,
                              const gs_backward *pass);
