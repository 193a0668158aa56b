/* The tables of vectors that nearest-neighbour benchmarks use. They have no signature, and only a
 * file's extension tells the type of its values. */
#pragma once

#include "io/raw/file.h"

/* Whether a path ends in .fvecs, .ivecs, .bvecs, .fbin, .ibin, .u8bin or .i8bin. */
bool gs_has_vectors_extension(const char *path);

gs_raw_find gs_vectors_find;
