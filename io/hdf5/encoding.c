/* Finds the stored type of an HDF5 dataset, and the netCDF attributes that change its values. */
#include "io/hdf5/encoding.h"

#include <string.h>
#include <strings.h>

#include "io/array/message.h"
#include "io/hdf5/attribute.h"
#include "io/hdf5/octave.h"

static hid_t native_type(gs_stored stored) {
  if (gs_stored_is_float(stored)) return gs_h5_type(gs_encoding_of(stored).float_type);
  hid_t integers[] = {H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                      H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64};
  return integers[stored];
}

static gs_stored classify_integer(hid_t type) {
  size_t bits = H5Tget_precision(type);
  int doublings = (bits > 8) + (bits > 16) + (bits > 32);
  return (gs_stored)(2 * doublings + (H5Tget_sign(type) == H5T_SGN_NONE));
}

/* HDF5 widens an unusual float, such as one of 24 bits, and rounds a long double. */
static gs_stored classify_float(hid_t type) {
  size_t position = 0, exponent = 0, mantissa = 0;
  H5Tget_fields(type, &position, &position, &exponent, &position, &mantissa);
  size_t bias = H5Tget_ebias(type);
  if (exponent == 5 && mantissa == 10 && bias == 15) return GS_F16;
  if (exponent == 8 && mantissa == 7 && bias == 127) return GS_BF16;
  bool fits = exponent == 8 ? bias == 127 : exponent < 8 && bias < 64;
  return fits && mantissa <= 23 ? GS_F32 : GS_F64;
}

static bool has_member(hid_t type, const char *name) {
  return H5Tget_member_index(type, name) >= 0;
}

/* h5py stores booleans as an enumeration, and Julia as a bit field. */
static bool is_boolean(hid_t type) {
  H5T_class_t class = H5Tget_class(type);
  return H5Tget_size(type) == 1 &&
         (class == H5T_BITFIELD || (class == H5T_ENUM && has_member(type, "TRUE")));
}

/* Finds the stored type and returns null, or else returns what the type holds, for a message. */
static const char *classify(hid_t type, gs_stored *stored) {
  *stored = GS_U8;
  if (is_boolean(type)) return NULL;
  switch (H5Tget_class(type)) {
  case H5T_INTEGER:
    *stored = classify_integer(type);
    return H5Tget_precision(type) > 64 ? "integers of more than 64 bits" : NULL;
  case H5T_FLOAT: *stored = classify_float(type); return NULL;
  case H5T_STRING: return "strings";
  case H5T_COMPOUND:
    return has_member(type, "i") || has_member(type, "imag") || has_member(type, "im")
               ? "complex numbers"
               : "compound records";
  case H5T_VLEN: return "variable-length lists, which go into a 1-D array with --offsets";
  case H5T_REFERENCE: return "references, as a MATLAB cell array or a Julia vector of vectors does";
  case H5T_ENUM: return "an enumeration";
  case H5T_ARRAY: return "an array in each element";
  default: return "opaque data";
  }
}

static herr_t find_bf16(hid_t dataset, const char *name, const H5A_info_t *info, void *unused) {
  (void)info, (void)unused;
  gs_text text = gs_hdf5_attribute_text(dataset, name);
  const char *dot = strrchr(text.text, '.'), *type = dot ? dot + 1 : text.text;
  return strcasestr(name, "type") && (!strcasecmp(type, "bfloat16") || !strcasecmp(type, "bf16"));
}

/* Whether an attribute such as Keras's `dtype` says "bfloat16", "bf16" or "torch.bfloat16". */
static bool names_bf16(hid_t dataset) {
  return H5Aiterate2(dataset, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, find_bf16, NULL) > 0;
}

/* MATLAB and Octave store text as integers, and MATLAB its objects too. */
static const char *classify_matlab(hid_t dataset) {
  if (strstr(gs_octave_type(dataset).text, "string")) return "Octave strings";
  gs_text class = gs_hdf5_attribute_text(dataset, "MATLAB_class");
  if (!strcmp(class.text, "char") || !strcmp(class.text, "string")) return "MATLAB strings";
  if (!strcmp(class.text, "cell")) return "a MATLAB cell array";
  bool object =
      !strcmp(class.text, "struct") || gs_hdf5_has_attribute(dataset, "MATLAB_object_decode");
  return object ? "a MATLAB struct or object" : NULL;
}

const char *gs_hdf5_stored_type(hid_t dataset, gs_stored *stored) {
  hid_t type = H5Dget_type(dataset);
  const char *instead = classify(type, stored);
  if (H5Tget_class(type) == H5T_OPAQUE && H5Tget_size(type) == 2) {
    *stored = GS_BF16;
    instead = names_bf16(dataset) ? NULL
                                  : "opaque data of 2 bytes (if that is bf16, give it the "
                                    "attribute dtype = \"bfloat16\")";
  }
  H5Tclose(type);
  return instead ? instead : classify_matlab(dataset);
}

static gs_stored class_named(const char *class) {
  static const char *const classes[] = {"int8",  "uint8",  "int16", "uint16", "int32", "uint32",
                                        "int64", "uint64", "half",  "",       "single"};
  for (gs_stored stored = GS_I8; stored < GS_F64; stored++)
    if (class[0] && !strcmp(class, classes[stored])) return stored;
  return GS_F64;
}

/* MATLAB and Octave store an empty array as its dimensions, so only its class tells its type. */
static gs_stored matlab_class(hid_t dataset) {
  return class_named(gs_hdf5_attribute_text(dataset, "MATLAB_class").text);
}

static gs_stored octave_class(hid_t dataset) {
  gs_text type = gs_octave_type(dataset);
  *strchrnul(type.text, ' ') = '\0';
  return strcmp(type.text, "float") == 0 ? GS_F32 : class_named(type.text);
}

static gsyrk_status read_number(hid_t dataset, const char *label, const char *name,
                                long double *number, bool *found, gs_error *error) {
  int count = gs_hdf5_attribute_numbers(dataset, name, number, 1);
  if (count < 0)
    return GS_REFUSE(error, label, "its attribute %s is not one number; correct or remove it",
                     name);
  *found |= count == 1;
  return GSYRK_OK;
}

static gsyrk_status read_scaling(hid_t dataset, const char *label, gs_encoding *encoding,
                                 gs_error *error) {
  long double scale = 1, offset = 0;
  GS_TRY(read_number(dataset, label, "scale_factor", &scale, &encoding->scaled, error));
  GS_TRY(read_number(dataset, label, "add_offset", &offset, &encoding->scaled, error));
  encoding->scale = (double)scale;
  encoding->offset = (double)offset;
  if (!encoding->scaled || encoding->float_type == GSYRK_F64) return GSYRK_OK;
  /* Unpacked values have the type of these attributes. */
  bool wide = gs_hdf5_attribute_width(dataset, "scale_factor") > 4 ||
              gs_hdf5_attribute_width(dataset, "add_offset") > 4;
  encoding->float_type = wide ? GSYRK_F64 : GSYRK_F32;
  return GSYRK_OK;
}

gsyrk_status gs_hdf5_read_encoding(hid_t dataset, const char *label, gs_conventions *conventions,
                                   gs_encoding *encoding, gs_error *error) {
  gs_stored stored = GS_F64;
  const char *instead = gs_hdf5_stored_type(dataset, &stored);
  if (instead)
    return GS_REFUSE(error, label, "holds %s; save it as an array of real floats or integers",
                     instead);
  if (gs_hdf5_has_attribute(dataset, "MATLAB_empty")) stored = matlab_class(dataset);
  if (gs_octave_is_empty(dataset)) stored = octave_class(dataset);
  if (gs_stored_size(stored) == 2 && !gs_stored_is_float(stored) && names_bf16(dataset) &&
      gs_convention_applies(conventions, 2, "the attribute that names bfloat16", label))
    stored = GS_BF16;
  bool says_unsigned = !gs_stored_is_float(stored) &&
                       !strcasecmp(gs_hdf5_attribute_text(dataset, "_Unsigned").text, "true");
  bool reinterpreted = says_unsigned && !gs_stored_is_unsigned(stored);
  *encoding = gs_encoding_of(stored + reinterpreted);
  encoding->made_unsigned = says_unsigned;

  hid_t type = H5Dget_type(dataset);
  encoding->boolean = is_boolean(type);
  H5Tclose(type);
  return read_scaling(dataset, label, encoding, error);
}

/* Integers that stand for unsigned ones or for bf16 are read as they are, or HDF5 would convert
 * them. */
hid_t gs_hdf5_memory_type(hid_t dataset, const gs_encoding *encoding) {
  hid_t type = H5Dget_type(dataset);
  H5T_class_t class = H5Tget_class(type);
  gs_stored stored = class == H5T_INTEGER ? classify_integer(type) : encoding->stored;
  hid_t memory_type =
      H5Tcopy(encoding->boolean || class == H5T_OPAQUE ? type : native_type(stored));
  H5Tclose(type);
  return memory_type;
}
