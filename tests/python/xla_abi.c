/* Compiles only if bindings/python/xla_abi.h agrees with jaxlib's header. That header is valid only
 * as C++, so this is compiled as such. */
#include "xla_abi.h"

#include <xla/ffi/api/c_api.h>

#define SAME_AS(ours, member, theirs, their_member)                                                \
  static_assert(offsetof(ours, member) == offsetof(theirs, their_member) &&                        \
                    sizeof(ours::member) == sizeof(theirs::their_member),                          \
                #theirs "." #their_member)
#define SAME(ours, theirs, member) SAME_AS(gs_xla_##ours, member, XLA_FFI_##theirs, member)
#define EQUAL(ours, theirs) static_assert((int)GS_XLA_##ours == (int)XLA_FFI_##theirs, #theirs)
/* XLA refuses a struct that is shorter than its own. */
#define WHOLE(ours, theirs)                                                                        \
  static_assert(sizeof(gs_xla_##ours) == sizeof(XLA_FFI_##theirs), #theirs)

EQUAL(MAJOR, API_MAJOR);
EQUAL(METADATA, Extension_Metadata);
EQUAL(ARRAY, AttrType_ARRAY);
EQUAL(SCALAR, AttrType_SCALAR);
EQUAL(STRING, AttrType_STRING);
EQUAL(S64, DataType_S64);
EQUAL(F64, DataType_F64);
EQUAL(INVALID_ARGUMENT, Error_Code_INVALID_ARGUMENT);
EQUAL(RESOURCE_EXHAUSTED, Error_Code_RESOURCE_EXHAUSTED);
EQUAL(OUT_OF_RANGE, Error_Code_OUT_OF_RANGE);
EQUAL(INTERNAL, Error_Code_INTERNAL);

WHOLE(version, Api_Version);
SAME(version, Api_Version, major_version);
SAME(version, Api_Version, minor_version);
SAME(metadata, Metadata, api_version);
SAME(metadata, Metadata, traits);
SAME(extension, Metadata_Extension, extension_base.type);
SAME(extension, Metadata_Extension, metadata);

SAME(buffer, Buffer, data);
SAME(string, ByteSpan, ptr);
SAME(string, ByteSpan, len);
SAME(scalar, Scalar, dtype);
SAME(scalar, Scalar, value);
SAME(array, Array, dtype);
SAME(array, Array, size);
SAME(array, Array, data);
SAME(buffers, Args, size);
SAME(buffers, Args, args);
SAME(buffers, Rets, size);
SAME_AS(gs_xla_buffers, args, XLA_FFI_Rets, rets);
SAME(attributes, Attrs, size);
SAME(attributes, Attrs, types);
SAME(attributes, Attrs, names);
SAME(attributes, Attrs, attrs);
static_assert(sizeof(XLA_FFI_AttrType) == sizeof(int), "XLA_FFI_AttrType");

WHOLE(error_request, Error_Create_Args);
SAME(error_request, Error_Create_Args, message);
SAME(error_request, Error_Create_Args, errc);
WHOLE(stream_request, Stream_Get_Args);
SAME(stream_request, Stream_Get_Args, ctx);
SAME(stream_request, Stream_Get_Args, stream);
WHOLE(device_request, DeviceOrdinal_Get_Args);
SAME(device_request, DeviceOrdinal_Get_Args, ctx);
SAME(device_request, DeviceOrdinal_Get_Args, device_ordinal);

SAME(api, Api, api_version);
SAME(api, Api, XLA_FFI_Error_Create);
SAME(api, Api, XLA_FFI_Stream_Get);
SAME(api, Api, XLA_FFI_DeviceOrdinal_Get);
SAME(frame, CallFrame, extension_start);
SAME(frame, CallFrame, api);
SAME(frame, CallFrame, ctx);
SAME(frame, CallFrame, args);
SAME(frame, CallFrame, rets);
SAME(frame, CallFrame, attrs);
