/* What the MEX functions share. A failure raises a MATLAB error, which frees what was allocated. */
#pragma once

#include <stdbool.h>

#include <mex.h>

#include "gsyrk.h"

#define GS_MEX_REQUIRE(condition, ...)                                                             \
  ((condition) ? (void)0 : mexErrMsgIdAndTxt("gsyrk:invalid", __VA_ARGS__))

/* Sets values[i] to the value given for names[i], in any case of letters, or to null. */
void gs_mex_options(int count, const mxArray *arguments[], const char *const names[],
                    const mxArray *values[]);

/* Whether the value is a char array or a string. */
bool gs_mex_is_text(const mxArray *value);
/* A text's first 255 bytes, or "" for any other value. */
const char *gs_mex_text(const mxArray *value);
/* One text, or MATLAB's array of strings, as a cell array of texts. */
const mxArray *gs_mex_text_as_cells(const mxArray *value, const char *name);
/* The position of a text among the choices. This list and `names` above end with null. */
int gs_mex_choice(const mxArray *value, const char *name, const char *const choices[]);
/* An option's one number, or `otherwise` if the value is null. */
double gs_mex_number(const mxArray *value, const char *name, double otherwise);

/* As MATLAB shows it: "5x4x100". */
const char *gs_mex_size(const mxArray *array);

/* Refuses all but dense arrays of real numbers. Returns the float type that holds their class
 * exactly. */
gsyrk_type gs_mex_float_type(const mxArray *array, const char *name);
/* The type that the option OutputType names. */
gsyrk_type gs_mex_output_type(const mxArray *value, gsyrk_type otherwise);
/* The array's values as f32, f64, i32 or i64: its own, if they are of that type. */
const void *gs_mex_values(const mxArray *array, const char *name, gsyrk_type type);
/* A new array of zeros. */
mxArray *gs_mex_create(size_t rank, const mwSize *size, gsyrk_type type);

/* Copies indices, each of which must be from 1 to `most`, or the pad if there is one. */
void gs_mex_indices(const mxArray *array, const char *name, int64_t most, const double *pad,
                    int64_t *indices);

/* A context with as many threads as the option Threads says. */
gsyrk_context *gs_mex_context(const mxArray *threads);
/* Raises the error of a failed call, or else warns of overflows and undefined means. */
gsyrk_counts gs_mex_finish(gsyrk_status status);
