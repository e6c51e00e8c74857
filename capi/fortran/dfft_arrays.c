/* What Fortran cannot ask of an array of any type: its type, whether it has gaps, and its values.
 */
#include <ISO_Fortran_binding.h>
#include <dfft/dfft.h>
#include <stddef.h>

enum { kMostAxes = 15 };

typedef struct {
  void* address;
  int64_t count;
  int32_t dtype; /* 0 for a type that dfft does not have */
  int32_t contiguous;
  int32_t ndim;
  int64_t extent[kMostAxes];
} dfft_fortran_array;

static dfft_dtype dtype_of(CFI_type_t type) {
  if (type == CFI_type_float) return DFFT_FLOAT32;
  if (type == CFI_type_double) return DFFT_FLOAT64;
  if (type == CFI_type_float_Complex) return DFFT_COMPLEX64;
  if (type == CFI_type_double_Complex) return DFFT_COMPLEX128;
  if (type == CFI_type_int8_t) return DFFT_INT8;
  if (type == CFI_type_int32_t) return DFFT_INT32;
  if (type == CFI_type_int64_t) return DFFT_INT64;
  return 0;
}

/* An absent array has no elements. */
dfft_fortran_array dfft_fortran_inspect(const CFI_cdesc_t* array) {
  dfft_fortran_array found = {.contiguous = 1};
  if (array == NULL) return found;
  found.address = array->base_addr;
  found.count = 1;
  found.dtype = dtype_of(array->type);
  for (; found.ndim < array->rank && found.ndim < kMostAxes; ++found.ndim) {
    const CFI_dim_t* dim = &array->dim[found.ndim];
    if (dim->extent > 1 && dim->sm != found.count * (int64_t)array->elem_len) found.contiguous = 0;
    found.extent[found.ndim] = dim->extent;
    found.count = dim->extent < 0 ? -1 : found.count * dim->extent; /* an assumed size */
  }
  if (found.count == 0) found.contiguous = 1;
  return found;
}

/* Of an array of one axis. Other types than integers give a value that the library refuses. */
int64_t dfft_fortran_integer_at(const CFI_cdesc_t* list, int32_t index) {
  const char* element = (const char*)list->base_addr + index * list->dim[0].sm;
  if (list->type == CFI_type_int64_t) return *(const int64_t*)element;
  return list->type == CFI_type_int32_t ? *(const int32_t*)element : -INT64_MAX;
}

/* Of a logical of any kind: 0 or 1. */
int32_t dfft_fortran_truth(const CFI_cdesc_t* logical) {
  const char* bytes = logical->base_addr;
  for (size_t i = 0; i < logical->elem_len; ++i) {
    if (bytes[i] != 0) return 1;
  }
  return 0;
}
