/* The type of an array's stored values, and how they map to the numbers that they stand for. */
#pragma once

#include <stdbool.h>

#include "gsyrk.h"
#include "io/text.h"

/* A type in a file. Code relies on this order: signed and unsigned alternate, in rising width. */
typedef enum gs_stored {
  GS_I8,
  GS_U8,
  GS_I16,
  GS_U16,
  GS_I32,
  GS_U32,
  GS_I64,
  GS_U64,
  GS_F16,
  GS_BF16,
  GS_F32,
  GS_F64
} gs_stored;

enum { GS_MAX_MISSING_VALUES = 16 };

/* The stored values that mean "missing": NaN among values, and padding among indices. */
typedef struct gs_missing {
  int count;
  long double values[GS_MAX_MISSING_VALUES];
  long double min, max; /* values outside these are missing too */
  bool is_declared;     /* by the array's own attributes, and not only by its tool's defaults */
  bool may_hold_na;     /* it is i32, whose least value would be NA if the file were R's */
  /* The conventions that were applied, each after a space, and the attributes that could not be. */
  char applied[96], ignored[64];
} gs_missing;

typedef struct gs_encoding {
  gs_stored stored;
  bool boolean;
  gsyrk_type float_type; /* the smallest float type that holds the values */

  /* netCDF's packing: a value that is not missing stands for stored * scale + offset. */
  bool scaled;
  bool made_unsigned; /* an attribute says that signed integers are unsigned */
  double scale, offset;
  gs_missing missing;
} gs_encoding;

/* The encoding of plain values of this type, with no missing values, scale or offset. */
gs_encoding gs_encoding_of(gs_stored stored);

/* Whether any stored value is missing. */
bool gs_has_missing(const gs_missing *missing);

/* Whether this stored value is missing. */
bool gs_is_missing(const gs_missing *missing, long double value);

/* Whether a value is the NaN that stands for NA among R's doubles. */
bool gs_is_real_na(long double value);

static inline bool gs_stored_is_float(gs_stored stored) { return stored >= GS_F16; }
static inline bool gs_stored_is_unsigned(gs_stored stored) { return stored < GS_F16 && stored % 2; }

/* The bytes of one value. */
int64_t gs_stored_size(gs_stored stored);

/* "u8", "bf16" and so on. */
const char *gs_stored_name(gs_stored stored);

/* Formats a value with the fewest digits that identify it in the stored type. */
gs_text gs_number_text(long double value, gs_stored stored);
