/* The functions of gsyrk._native that train a model and use it. gsyrk/_native.pyi describes them.
 *
 * Arrays are host memory, given by their addresses, and Python has checked their sizes. Each
 * function runs without the GIL, and makes the GPU that it uses the thread's current one.
 */
#pragma once

#include <Python.h>

/* Each ends with an empty entry. */
extern PyMethodDef gs_trainer_functions[], gs_server_functions[], gs_ratings_functions[];
