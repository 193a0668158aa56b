/* Finds a dataset's missing values: netCDF's as netCDF4-python masks them, and R's NA. */
#include "io/hdf5/missing.h"

#include <math.h>

#include "io/array/message.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/conventions.h"

typedef struct search {
  hid_t dataset;
  const char *label;
  gs_conventions *conventions;
  const gs_encoding *encoding;
  gs_missing *missing;
  gs_stored in_file; /* signed, where _Unsigned makes the encoding's type unsigned */
} search;

static int bits_of(gs_stored stored) { return 8 * (int)gs_stored_size(stored); }

static long double least_integer(gs_stored stored) {
  return gs_stored_is_unsigned(stored) ? 0 : -ldexpl(1, bits_of(stored) - 1);
}

/* Rounds a value to a stored float type. */
static long double round_to(gs_stored stored, long double value) {
  if (stored == GS_F64) return (double)value;
  if (stored == GS_F32) return (float)value;
  if (!gs_stored_is_float(stored) || !isnormal(value)) return value;
  int last_place = ilogbl(value) - (stored == GS_F16 ? 10 : 7);
  return ldexpl(rintl(ldexpl(value, -last_place)), last_place);
}

static bool holds(gs_stored stored, long double value) {
  if (gs_stored_is_float(stored)) return isnan(value) || round_to(stored, value) == value;
  long double least = least_integer(stored);
  return value == truncl(value) && value >= least && value < least + ldexpl(1, bits_of(stored));
}

/* An attribute's value as the stored values are read. */
static long double as_read(const search *s, long double value) {
  if (s->encoding->made_unsigned && value < 0) value += ldexpl(1, bits_of(s->in_file));
  return round_to(s->in_file, value);
}

static void add_value(const search *s, long double value) {
  if (!gs_is_missing(s->missing, as_read(s, value)))
    s->missing->values[s->missing->count++] = as_read(s, value);
}

/* Whether to apply a convention that the dataset uses. If so, the summary will name it. */
static bool applies(const search *s, int since, const char *name) {
  if (!gs_convention_applies(s->conventions, since, name, s->label)) return false;
  GS_APPEND(s->missing->applied, " %s", name);
  return true;
}

static bool is_netcdf_variable(hid_t dataset) {
  return gs_hdf5_has_attribute(dataset, "_Netcdf4Coordinates") ||
         H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0;
}

/* What netCDF leaves in the unwritten parts of a variable that has no _FillValue. It is also the
 * dataset's HDF5 fill value, unless filling was turned off. Bytes have no such missing value. */
static void find_default_fill(const search *s) {
  static const long double defaults[] = {
      [GS_I16] = -INT16_MAX, [GS_U16] = UINT16_MAX,    [GS_I32] = -INT32_MAX,
      [GS_U32] = UINT32_MAX, [GS_I64] = 1 - INT64_MAX, [GS_U64] = UINT64_MAX - 1,
      [GS_F32] = 0x1.ep122,  [GS_F64] = 0x1.ep122};
  long double fill = defaults[s->in_file], hdf5_fill = 0;
  if (fill == 0) return;
  hid_t creation = H5Dget_create_plist(s->dataset);
  H5Pget_fill_value(creation, H5T_NATIVE_LDOUBLE, &hdf5_fill);
  H5Pclose(creation);
  bool filled = hdf5_fill == fill;
  if ((filled || is_netcdf_variable(s->dataset)) &&
      applies(s, filled ? 1 : 2, "default _FillValue"))
    add_value(s, fill);
}

static gsyrk_status find_fill(const search *s, gs_error *error) {
  long double fill = 0;
  int count = gs_hdf5_attribute_numbers(s->dataset, "_FillValue", &fill, 1);
  if (count < 0)
    return GS_REFUSE(error, s->label, "%s",
                     "its attribute _FillValue is not one number; correct or remove it");
  if (count == 0) find_default_fill(s);
  if (count == 0 || !applies(s, 1, "_FillValue")) return GSYRK_OK;
  add_value(s, fill);
  s->missing->is_declared = true;
  return GSYRK_OK;
}

/* Reads from `least` to `most` numbers. Returns how many, or 0 if the attribute is absent or not
 * applied. As in netCDF4-python, one whose values the stored type cannot hold is not applied. */
static int read_attribute(const search *s, const char *name, long double *numbers, int least,
                          int most) {
  int count = gs_hdf5_attribute_numbers(s->dataset, name, numbers, most);
  if (count == 0) return 0;
  bool usable = count >= least;
  for (int at = 0; at < count; at++) usable = usable && holds(s->in_file, numbers[at]);
  if (!usable) GS_APPEND(s->missing->ignored, "%s%s", s->missing->ignored[0] ? ", " : "", name);
  if (!usable || !applies(s, 2, name)) return 0;
  s->missing->is_declared = true;
  return count;
}

static void find_missing_values(const search *s) {
  enum { MOST = GS_MAX_MISSING_VALUES - 2 }; /* a fill value and NA may come beside them */
  long double numbers[MOST];
  int count = read_attribute(s, "missing_value", numbers, 1, MOST);
  for (int at = 0; at < count; at++) add_value(s, numbers[at]);
}

static void find_valid_range(const search *s) {
  long double range[2];
  bool both = read_attribute(s, "valid_range", range, 2, 2);
  if (both || read_attribute(s, "valid_min", &range[0], 1, 1))
    s->missing->min = fmaxl(as_read(s, range[0]), -INFINITY);
  if (both || read_attribute(s, "valid_max", &range[1], 1, 1))
    s->missing->max = fminl(as_read(s, range[1]), INFINITY);
}

/* hdf5r names NA in the enumeration of a logical array. Otherwise it is the least integer. */
static void find_na(const search *s, bool is_from_r) {
  gs_stored stored = s->encoding->stored;
  long double na = least_integer(stored);
  bool marked = gs_hdf5_logical_na(s->dataset, &na);
  if (stored == GS_I8) marked = gs_hdf5_has_attribute(s->dataset, "storage.mode");
  if (stored == GS_I32 || stored == GS_I64) marked = is_from_r;
  if (marked && applies(s, 2, "R's NA")) add_value(s, na);
  s->missing->may_hold_na = stored == GS_I32 && !marked && !gs_is_missing(s->missing, na);
}

gsyrk_status gs_hdf5_read_missing(hid_t dataset, const char *label, bool is_from_r,
                                  gs_conventions *conventions, gs_encoding *encoding,
                                  gs_error *error) {
  hid_t type = H5Dget_type(dataset);
  bool reinterpreted = encoding->made_unsigned && H5Tget_sign(type) == H5T_SGN_2;
  H5Tclose(type);
  search s = {
      dataset, label, conventions, encoding, &encoding->missing, encoding->stored - reinterpreted};
  GS_TRY(find_fill(&s, error));
  find_missing_values(&s);
  find_valid_range(&s);
  find_na(&s, is_from_r);
  return GSYRK_OK;
}
