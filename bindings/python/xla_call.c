#include "xla_call.h"

/* clang-format off */
#define OWN(name, kind) {#name, offsetof(gs_xla_call, name), kind}
static const gs_field own_fields[] = {
    OWN(threads, GS_INT32), OWN(kernel, GS_INT32), OWN(check, GS_INT32), OWN(base_type, GS_INT32),
    OWN(report, GS_ARRAY), {0}};
/* clang-format on */

static bool is_named(const gs_xla_string *name, const char *text) {
  return name->len == strlen(text) && memcmp(name->ptr, text, name->len) == 0;
}

/* Null unless there is such an attribute, of this type. */
static const void *attribute(const gs_xla_attributes *all, const char *name, int type) {
  for (int64_t at = 0; at < all->size; at++)
    if (all->types[at] == type && is_named(all->names[at], name)) return all->attrs[at];
  return NULL;
}

static bool store(const gs_xla_frame *frame, const gs_xla_scalar *scalar, gs_field_kind kind,
                  void *slot) {
  if (scalar->dtype != (kind == GS_NUMBER ? GS_XLA_F64 : GS_XLA_S64)) return false;
  int64_t value = 0, operands = frame->args.size;
  memcpy(&value, scalar->value, sizeof value);
  switch (kind) {
  case GS_INT32: *(int32_t *)slot = (int32_t)value; break;
  case GS_INT64:
  case GS_NUMBER: memcpy(slot, &value, sizeof value); break;
  case GS_ARRAY:
    if (value < 0 || value >= operands + frame->rets.size) return false;
    *(void **)slot =
        (value < operands ? frame->args.args[value] : frame->rets.args[value - operands])->data;
  }
  return true;
}

static bool read_scalar(const gs_xla_frame *frame, int64_t at, gs_xla_call *call) {
  const gs_xla_string *name = frame->attrs.names[at];
  const gs_field *own = gs_field_named(own_fields, name->ptr, name->len);
  const gs_field *field = own ? own : gs_field_named(call->function->fields, name->ptr, name->len);
  char *owner = own ? (char *)call : (char *)&call->arguments;
  return field && store(frame, frame->attrs.attrs[at], field->kind, owner + field->offset);
}

gsyrk_status gs_xla_read_call(const gs_xla_frame *frame, gs_xla_call *call, gs_error *error) {
  const gs_xla_attributes *all = &frame->attrs;
  const gs_xla_string *name = attribute(all, "function", GS_XLA_STRING);
  const gs_xla_string *advice = attribute(all, "advice", GS_XLA_STRING);
  const gs_xla_array *leading = attribute(all, "leading", GS_XLA_ARRAY);
  const gs_function *function = NULL;
  for (int at = 0; name && at < GS_FUNCTIONS; at++)
    if (is_named(name, gs_functions[at].name)) function = &gs_functions[at];
  if (!function || !advice || !leading || leading->dtype != GS_XLA_S64)
    return GS_FAIL(error, GSYRK_FAILED, "the custom call is not from this release of gsyrk.jax");

  *call = (gs_xla_call){function, gs_no_arguments(), .leading = *leading, .advice = *advice};
  for (int64_t at = 0; at < all->size; at++)
    if (all->types[at] == GS_XLA_SCALAR && !read_scalar(frame, at, call))
      return GS_FAIL(error, GSYRK_FAILED, "the custom call has a wrong attribute, %.*s",
                     (int)all->names[at]->len, all->names[at]->ptr);
  return GSYRK_OK;
}
