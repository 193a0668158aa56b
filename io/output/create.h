/* A new output file. All of its metadata is written here, once, so no later kill can tear it. */
#pragma once

#include "io/output/format.h"
#include "io/output/names.h"

/* On the output's disk. */
int64_t gs_free_bytes(const gs_names *names);

/* Whether the disk can take `bytes`, once the files that the output replaces are gone. */
gsyrk_status gs_output_check_space(const gs_names *names, int64_t bytes, gs_error *error);

/* Whether this process may write a file of that size. */
gsyrk_status gs_output_check_size_limit(const char *path, int64_t bytes, gs_error *error);

/* For one rank. Reserves the whole file, then puts it in place of OUTPUT.partial and OUTPUT. Those
 * outlive a failure, unless their room was needed. */
gsyrk_status gs_output_create(const gs_names *names, const gs_contents *contents, gs_error *error);
