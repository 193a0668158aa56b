/* Reads an array's address and strides from a DLPack capsule, without taking it over. */
#include "dlpack.h"

/* DLPack's DLTensor, with which a capsule named "dltensor" begins. */
typedef struct tensor {
  char *data;
  int32_t device_type, device;
  int32_t axes;
  uint8_t type_code, bits;
  uint16_t lanes;
  const int64_t *shape, *strides;
  uint64_t byte_offset;
} tensor;

static const tensor *tensor_in(PyObject *capsule) {
  return PyCapsule_GetPointer(capsule, "dltensor");
}

static char *first_value(const tensor *array) {
  return array->data ? array->data + array->byte_offset : NULL;
}

static int64_t value_bytes(const tensor *array) { return (array->bits + 7) / 8; }

static int64_t misalignment(const tensor *array) {
  return (intptr_t)first_value(array) % value_bytes(array);
}

bool gs_dlpack_address(PyObject *capsule, void **address) {
  const tensor *array = tensor_in(capsule);
  if (array) *address = first_value(array);
  return array;
}

static PyObject *strides_of(const tensor *array) {
  PyObject *strides = PyTuple_New(array->axes);
  for (int axis = 0; strides && axis < array->axes; axis++) {
    PyObject *stride = PyLong_FromLongLong(array->strides[axis]);
    if (!stride || PyTuple_SetItem(strides, axis, stride) < 0) Py_CLEAR(strides);
  }
  return strides;
}

PyObject *gs_dlpack_layout(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const tensor *array = tensor_in(capsule);
  if (!array) return NULL;
  int64_t values = 1, reach = 1;
  bool dense = true, forwards = true;
  for (int axis = array->axes - 1; axis >= 0; axis--) {
    int64_t extent = array->shape[axis], stride = array->strides ? array->strides[axis] : values;
    dense &= extent == 1 || stride == values;
    forwards &= extent == 1 || stride >= 0;
    reach += (extent - 1) * stride;
    values *= extent;
  }
  long long begin = (intptr_t)first_value(array);
  if ((values && !forwards) || misalignment(array)) Py_RETURN_NONE;
  long long end = values ? begin + reach * value_bytes(array) : begin;
  return Py_BuildValue("LLN", begin, end,
                       dense || !values ? Py_NewRef(Py_None) : strides_of(array));
}

int gs_dlpack_signature(PyObject *capsule, int64_t words[GS_SIGNATURE_WORDS]) {
  enum { HEAD = 6 };
  const tensor *array = tensor_in(capsule);
  if (!array || HEAD + 2 * array->axes > GS_SIGNATURE_WORDS) return 0;
  int64_t head[HEAD] = {array->device_type, array->device, array->type_code,
                        array->bits,        array->axes,   misalignment(array)};
  memcpy(words, head, sizeof head);
  for (int axis = 0; axis < array->axes; axis++) {
    words[HEAD + 2 * axis] = array->shape[axis];
    words[HEAD + 2 * axis + 1] = array->strides ? array->strides[axis] : INT64_MIN;
  }
  return HEAD + 2 * array->axes;
}
