/* Converts MATLAB's arrays and name-value pairs for the MEX functions, and checks them. */
#include "arguments.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

enum { TEXT_BYTES = 256 };

static const struct {
  mxClassID id;
  const char *name;
} classes[] = {[GSYRK_F32] = {mxSINGLE_CLASS, "single"},
               [GSYRK_F64] = {mxDOUBLE_CLASS, "double"},
               [GSYRK_I32] = {mxINT32_CLASS, "int32"},
               [GSYRK_I64] = {mxINT64_CLASS, "int64"}};

static const mxArray *evaluate(const char *function, const mxArray *argument) {
  mxArray *result;
  mexCallMATLAB(1, &result, 1, (mxArray **)&argument, function);
  return result;
}

bool gs_mex_is_text(const mxArray *value) { return mxIsChar(value) || mxIsClass(value, "string"); }

const char *gs_mex_text(const mxArray *value) {
  char *text = mxCalloc(TEXT_BYTES, 1);
  if (gs_mex_is_text(value)) mxGetString(evaluate("char", value), text, TEXT_BYTES);
  return text;
}

const mxArray *gs_mex_text_as_cells(const mxArray *value, const char *name) {
  GS_MEX_REQUIRE(gs_mex_is_text(value), "%s must be a name or a cell array of names, not a %s %s",
                 name, gs_mex_size(value), mxGetClassName(value));
  return evaluate("cellstr", value);
}

int gs_mex_choice(const mxArray *value, const char *name, const char *const choices[]) {
  const char *given = gs_mex_text(value);
  char listed[TEXT_BYTES] = "";
  for (int at = 0, used = 0; choices[at]; at++) {
    if (strcasecmp(given, choices[at]) == 0) return at;
    used += snprintf(listed + used, sizeof listed - used, "%s'%s'", at ? ", " : "", choices[at]);
  }
  GS_MEX_REQUIRE(gs_mex_is_text(value), "%s must be one of %s, not a %s %s", name, listed,
                 gs_mex_size(value), mxGetClassName(value));
  GS_MEX_REQUIRE(false, "%s must be one of %s, not '%s'", name, listed, given);
  return 0;
}

void gs_mex_options(int count, const mxArray *arguments[], const char *const names[],
                    const mxArray *values[]) {
  for (int at = 0; names[at]; at++) values[at] = NULL;
  for (int at = 0; at < count; at += 2) {
    int option = gs_mex_choice(arguments[at], "an option's name", names);
    GS_MEX_REQUIRE(at + 1 < count, "%s has no value", names[option]);
    values[option] = arguments[at + 1];
  }
}

const char *gs_mex_size(const mxArray *array) {
  enum { DIGITS = 21 };
  size_t rank = mxGetNumberOfDimensions(array), used = 0;
  char *text = mxMalloc(rank * DIGITS);
  for (size_t at = 0; at < rank; at++)
    used +=
        snprintf(text + used, DIGITS, "%s%zu", at ? "x" : "", (size_t)mxGetDimensions(array)[at]);
  return text;
}

gsyrk_type gs_mex_float_type(const mxArray *array, const char *name) {
  GS_MEX_REQUIRE(mxIsNumeric(array) || mxIsLogical(array), "%s must hold numbers, but is a %s",
                 name, mxGetClassName(array));
  GS_MEX_REQUIRE(!mxIsComplex(array), "%s must be real, but is complex", name);
  GS_MEX_REQUIRE(!mxIsSparse(array), "%s must be full, but is sparse", name);
  return mxIsSingle(array) || mxGetElementSize(array) <= 2 ? GSYRK_F32 : GSYRK_F64;
}

gsyrk_type gs_mex_output_type(const mxArray *value, gsyrk_type otherwise) {
  if (!value) return otherwise;
  int chosen = gs_mex_choice(value, "OutputType", (const char *[]){"single", "double", NULL});
  return chosen ? GSYRK_F64 : GSYRK_F32;
}

const void *gs_mex_values(const mxArray *array, const char *name, gsyrk_type type) {
  gs_mex_float_type(array, name);
  if (mxGetClassID(array) != classes[type].id) array = evaluate(classes[type].name, array);
  return mxGetData(array);
}

double gs_mex_number(const mxArray *value, const char *name, double otherwise) {
  if (!value) return otherwise;
  const double *numbers = gs_mex_values(value, name, GSYRK_F64);
  GS_MEX_REQUIRE(mxGetNumberOfElements(value) == 1, "%s must be one number, but is %s", name,
                 gs_mex_size(value));
  return *numbers;
}

mxArray *gs_mex_create(size_t rank, const mwSize *size, gsyrk_type type) {
  return mxCreateNumericArray(rank, size, classes[type].id, mxREAL);
}

void gs_mex_indices(const mxArray *array, const char *name, int64_t most, const double *pad,
                    int64_t *indices) {
  GS_MEX_REQUIRE(!mxIsLogical(array), "%s must be numbers, not a logical mask; use find", name);
  const double *given = gs_mex_values(array, name, GSYRK_F64);
  for (size_t at = 0, count = mxGetNumberOfElements(array); at < count; at++) {
    double index = given[at];
    bool padding = pad && (index == *pad || (isnan(index) && isnan(*pad)));
    GS_MEX_REQUIRE(padding || (index >= 1 && index <= (double)most && index == trunc(index)),
                   "%s(%zu) is %.16g, but must be a whole number from 1 to %lld", name, at + 1,
                   index, (long long)most);
    indices[at] = padding ? -1 : (int64_t)index;
  }
}

/* Kept from call to call, with its scratch memory. */
static gsyrk_context *context;
static int32_t context_threads;

static void close_context(void) {
  gsyrk_destroy(context);
  context = NULL;
}

static void check(gsyrk_status status) {
  if (status != GSYRK_OK)
    mexErrMsgIdAndTxt(status == GSYRK_INVALID ? "gsyrk:invalid" : "gsyrk:failed", "%s",
                      gsyrk_last_error());
}

gsyrk_context *gs_mex_context(const mxArray *threads) {
  double wanted = gs_mex_number(threads, "Threads", 0);
  GS_MEX_REQUIRE(wanted >= 0 && wanted <= INT32_MAX && wanted == trunc(wanted),
                 "Threads is %g, but must be a whole number, 0 or more", wanted);
  if (context && wanted == context_threads) return context;
  close_context();
  /* OpenMP's threads outlive a call, so `clear` must not unload their code. */
  if (!mexIsLocked()) mexLock();
  mexAtExit(close_context);
  context_threads = (int32_t)wanted;
  check(gsyrk_create(&(gsyrk_config){sizeof(gsyrk_config), .threads = context_threads}, &context));
  return context;
}

gsyrk_counts gs_mex_finish(gsyrk_status status) {
  gsyrk_counts counts = {.size = sizeof counts};
  check(status);
  check(gsyrk_synchronize(context, &counts));
  if (counts.overflows)
    mexWarnMsgIdAndTxt("gsyrk:overflow", "%lld values are too large for single, and became Inf",
                       (long long)counts.overflows);
  if (counts.undefined_means)
    mexWarnMsgIdAndTxt(
        "gsyrk:undefinedMean",
        "%lld pages are NaN, since their weights sum to 0, or to too little for Divide",
        (long long)counts.undefined_means);
  return counts;
}
