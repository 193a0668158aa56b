/* The parts of XLA's foreign function interface (FFI) that the handler uses. They are declared
 * here so that the package builds without JAX. Each comment gives the name in jaxlib's
 * xla/ffi/api/c_api.h, and tests/python/xla_abi.c compares the two. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The newest version that these declarations were compared with. They use nothing that is new since
   0.1. */
enum { GS_XLA_MAJOR = 0, GS_XLA_MINOR = 4 };

enum { GS_XLA_METADATA = 1 };                                    /* a type of extension */
enum { GS_XLA_ARRAY = 1, GS_XLA_SCALAR = 3, GS_XLA_STRING = 4 }; /* XLA_FFI_AttrType */
enum { GS_XLA_S64 = 5, GS_XLA_F64 = 12 };                        /* XLA_FFI_DataType */
enum {                                                           /* XLA_FFI_Error_Code */
       GS_XLA_INVALID_ARGUMENT = 3,
       GS_XLA_RESOURCE_EXHAUSTED = 8,
       GS_XLA_OUT_OF_RANGE = 11,
       GS_XLA_INTERNAL = 13
};

typedef struct gs_xla_error gs_xla_error; /* XLA_FFI_Error; null means success */

typedef struct gs_xla_version { /* XLA_FFI_Api_Version */
  size_t struct_size;
  void *extension_start;
  int major_version, minor_version;
} gs_xla_version;

typedef struct gs_xla_metadata { /* XLA_FFI_Metadata */
  size_t struct_size;
  gs_xla_version api_version;
  uint32_t traits;
} gs_xla_metadata;

typedef struct gs_xla_extension { /* XLA_FFI_Metadata_Extension, if that is its type */
  struct {
    size_t struct_size;
    int type;
    void *next;
  } extension_base;
  gs_xla_metadata *metadata;
} gs_xla_extension;

typedef struct gs_xla_buffer { /* XLA_FFI_Buffer */
  size_t struct_size;
  void *extension_start;
  int dtype;
  void *data;
} gs_xla_buffer;

typedef struct gs_xla_string { /* XLA_FFI_ByteSpan, which has no null at its end */
  const char *ptr;
  size_t len;
} gs_xla_string;

typedef struct gs_xla_scalar { /* XLA_FFI_Scalar */
  int dtype;
  const void *value;
} gs_xla_scalar;

typedef struct gs_xla_array { /* XLA_FFI_Array */
  int dtype;
  size_t size;
  const void *data;
} gs_xla_array;

typedef struct gs_xla_buffers { /* XLA_FFI_Args, and XLA_FFI_Rets */
  size_t struct_size;
  void *extension_start;
  int64_t size;
  const int *types;
  const gs_xla_buffer **args;
} gs_xla_buffers;

typedef struct gs_xla_attributes { /* XLA_FFI_Attrs */
  size_t struct_size;
  void *extension_start;
  int64_t size;
  const int *types;
  const gs_xla_string **names;
  const void **attrs;
} gs_xla_attributes;

typedef struct gs_xla_error_request { /* XLA_FFI_Error_Create_Args */
  size_t struct_size;
  void *extension_start;
  const char *message;
  int errc;
} gs_xla_error_request;

typedef struct gs_xla_stream_request { /* XLA_FFI_Stream_Get_Args */
  size_t struct_size;
  void *extension_start, *ctx, *stream;
} gs_xla_stream_request;

typedef struct gs_xla_device_request { /* XLA_FFI_DeviceOrdinal_Get_Args */
  size_t struct_size;
  void *extension_start, *ctx;
  int32_t device_ordinal;
} gs_xla_device_request;

typedef struct gs_xla_api { /* XLA_FFI_Api */
  size_t struct_size;
  void *extension_start;
  gs_xla_version api_version;
  const void *internal_api;
  gs_xla_error *(*XLA_FFI_Error_Create)(gs_xla_error_request *);
  void (*unused[3])(void);
  gs_xla_error *(*XLA_FFI_Stream_Get)(gs_xla_stream_request *);
  void (*also_unused[12])(void);
  gs_xla_error *(*XLA_FFI_DeviceOrdinal_Get)(gs_xla_device_request *);
} gs_xla_api;

typedef struct gs_xla_frame { /* XLA_FFI_CallFrame */
  size_t struct_size;
  gs_xla_extension *extension_start;
  const gs_xla_api *api;
  void *ctx;
  int stage;
  gs_xla_buffers args, rets;
  gs_xla_attributes attrs;
} gs_xla_frame;
