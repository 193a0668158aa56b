/* Reading arrays out of DLPack capsules. A capsule is only looked into and never consumed, so its
   array lives for as long as it does. */
#pragma once

#include <Python.h>
#include <stdbool.h>

/* Finds the first value of a capsule's array. False, with an exception, for any other object. */
bool gs_dlpack_address(PyObject *capsule, void **address);

/* layout(capsule): the address of the first value, the address past the last, and the strides in
   values, or None for them where the array is row-major with no gaps. Just None for an array that
   is not aligned or that runs backwards. */
PyObject *gs_dlpack_layout(PyObject *module, PyObject *capsule);

enum { GS_SIGNATURE_WORDS = 40 };

/* Fills words that are equal for arrays which differ only in their aligned address, and returns how
   many. 0, perhaps with an exception, for anything but a capsule whose axes fit. */
int gs_dlpack_signature(PyObject *capsule, int64_t words[GS_SIGNATURE_WORDS]);
