#include <stdlib.h>

#include "glue.h"

double bytes_of(NDArrayHandle array) {
  static const int widths[] = {4, 8, 2, 1, 4, 1, 8, 1, 2, 2, 4, 8, 2}; /* By MX_DTYPE_. */
  int rank, dtype;
  const int64_t* sizes;
  if (array == NULL || MXNDArrayGetShapeEx64(array, &rank, &sizes) != 0 ||
      MXNDArrayGetDType(array, &dtype) != 0 || dtype < 0 || dtype > MX_DTYPE_BFLOAT16) {
    return 0;
  }
  double bytes = widths[dtype];
  for (int axis = 0; axis < rank; ++axis) bytes *= (double)sizes[axis];
  return bytes;
}

SEXP adopt_arrays(uint32_t count, NDArrayHandle* arrays, bool views) {
  SEXP list = PROTECT(Rf_allocVector(VECSXP, count));
  for (uint32_t i = 0; i < count; ++i) {
    if (arrays[i] != NULL)
      SET_VECTOR_ELT(list, i, adopt(arrays[i], ARRAY, views ? 0 : bytes_of(arrays[i])));
  }
  UNPROTECT(1);
  return list;
}

/* An array of float64 if `is_double`, and otherwise of float32. */
SEXP array_from_r(SEXP values, SEXP dims, SEXP device, SEXP is_double) {
  collect_if_due();
  const Shapes shape = shapes_of(dims);
  const int dtype = Rf_asLogical(is_double) ? MX_DTYPE_FLOAT64 : MX_DTYPE_FLOAT32;
  NDArrayHandle array;
  check(MXNDArrayCreateEx(shape.sizes, shape.starts[1], INTEGER(device)[0], INTEGER(device)[1], 0,
                          dtype, &array));
  SEXP result = PROTECT(adopt(array, ARRAY, bytes_of(array)));
  float* floats = dtype == MX_DTYPE_FLOAT32 ? floats_of(values, "the array") : NULL;
  const void* source = floats != NULL ? (const void*)floats : REAL_RO(values);
  const int status = MXNDArraySyncCopyFromCPU(array, source, XLENGTH(values));
  free(floats);
  check(status);
  UNPROTECT(1);
  return result;
}

SEXP array_dims(SEXP object) {
  uint32_t rank;
  const uint32_t* sizes;
  check(MXNDArrayGetShape(handle_of(object, ARRAY), &rank, &sizes));
  return as_dims(rank, sizes);
}

/* The numbers of its type, its storage, its kind of device and its device. */
SEXP array_info(SEXP object) {
  NDArrayHandle array = handle_of(object, ARRAY);
  SEXP info = PROTECT(Rf_allocVector(INTSXP, 4));
  check(MXNDArrayGetDType(array, INTEGER(info)));
  check(MXNDArrayGetStorageType(array, INTEGER(info) + 1));
  check(MXNDArrayGetContext(array, INTEGER(info) + 2, INTEGER(info) + 3));
  UNPROTECT(1);
  return info;
}

/* The values of a dense array of float32 or float64, with its dims. */
SEXP array_to_r(SEXP object) {
  NDArrayHandle array = handle_of(object, ARRAY);
  uint32_t rank;
  const uint32_t* sizes;
  int dtype;
  check(MXNDArrayGetDType(array, &dtype));
  check(MXNDArrayGetShape(array, &rank, &sizes));
  SEXP dims = PROTECT(rank == 0 ? Rf_ScalarInteger(1) : as_dims(rank, sizes));
  SEXP values = PROTECT(Rf_allocVector(REALSXP, (R_xlen_t)count_of(rank, sizes)));
  check(MXNDArraySyncCopyToCPU(array, REAL(values), XLENGTH(values)));
  if (dtype == MX_DTYPE_FLOAT32) widen(values);
  Rf_setAttrib(values, R_DimSymbol, dims);
  UNPROTECT(2);
  return values;
}

SEXP array_save(SEXP arrays, SEXP names, SEXP path) {
  check(
      MXNDArraySave(path_of(path), Rf_length(arrays), handles_of(arrays, ARRAY), texts_of(names)));
  return R_NilValue;
}

SEXP array_load(SEXP path) {
  collect_if_due();
  uint32_t count, num_names;
  NDArrayHandle* arrays;
  const char** names;
  check(MXNDArrayLoad(path_of(path), &count, &arrays, &num_names, &names));
  SEXP list = PROTECT(adopt_arrays(count, arrays, false));
  if (num_names > 0) Rf_namesgets(list, as_texts(num_names, names));
  UNPROTECT(1);
  return list;
}

/* Returns the mode before. */
SEXP array_set_numpy_shapes(SEXP mode) {
  int previous;
  check(MXSetIsNumpyShape(Rf_asInteger(mode), &previous));
  return Rf_ScalarInteger(previous);
}

SEXP array_wait_all(void) {
  check(MXNDArrayWaitAll());
  return R_NilValue;
}
