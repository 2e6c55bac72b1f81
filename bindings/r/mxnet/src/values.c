/* R's texts, dims and numbers, to and from those of the C API. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "glue.h"

static SEXP sole_string(SEXP text, const char* what) {
  if (!Rf_isString(text) || XLENGTH(text) != 1 || STRING_ELT(text, 0) == NA_STRING)
    fail("%s must be one string", what);
  return STRING_ELT(text, 0);
}

const char* text_of(SEXP text, const char* what) {
  return Rf_translateCharUTF8(sole_string(text, what));
}

const char** texts_of(SEXP texts) {
  const char** result = NEW(const char*, Rf_length(texts));
  for (int i = 0; i < Rf_length(texts); ++i) result[i] = Rf_translateCharUTF8(STRING_ELT(texts, i));
  return result;
}

const char* path_of(SEXP path) {
  return R_ExpandFileName(Rf_translateChar(sole_string(path, "a file name")));
}

SEXP as_text(const char* text) { return as_texts(1, &text); }

SEXP as_texts(uint32_t count, const char** texts) {
  SEXP result = PROTECT(Rf_allocVector(STRSXP, count));
  for (uint32_t i = 0; i < count; ++i) SET_STRING_ELT(result, i, Rf_mkCharCE(texts[i], CE_UTF8));
  UNPROTECT(1);
  return result;
}

Shapes shapes_of(SEXP dims) {
  const uint32_t count = Rf_length(dims);
  size_t total = 0;
  for (uint32_t i = 0; i < count; ++i) total += Rf_length(VECTOR_ELT(dims, i));
  const Shapes shapes = {count, texts_of(Rf_getAttrib(dims, R_NamesSymbol)),
                         NEW(uint32_t, count + 1), NEW(uint32_t, total)};
  uint32_t end = shapes.starts[0] = 0;
  for (uint32_t i = 0; i < count; ++i) {
    SEXP each = VECTOR_ELT(dims, i);
    for (int axis = Rf_length(each); axis-- > 0;) shapes.sizes[end++] = INTEGER(each)[axis];
    shapes.starts[i + 1] = end;
  }
  return shapes;
}

SEXP as_dims(uint32_t rank, const uint32_t* sizes) {
  SEXP dims = Rf_allocVector(INTSXP, rank);
  for (uint32_t axis = 0; axis < rank; ++axis) {
    if (sizes[axis] > INT_MAX) fail("the size %u is too large for a dim of R", sizes[axis]);
    INTEGER(dims)[rank - 1 - axis] = (int)sizes[axis];
  }
  return dims;
}

double count_of(uint32_t rank, const uint32_t* sizes) {
  double count = 1;
  for (uint32_t axis = 0; axis < rank; ++axis) count *= sizes[axis];
  return count;
}

float* floats_of(SEXP values, const char* what) {
  const double* doubles = REAL_RO(values);
  const R_xlen_t count = XLENGTH(values);
  /* Memory from R_alloc would lie idle until the next collection, and so be cold each time. */
  float* floats = malloc((count + 1) * sizeof(float));
  if (floats == NULL) fail("there is no memory for a copy of %s", what);
  for (R_xlen_t i = 0; i < count; ++i) {
    if (ISNAN(doubles[i]) && R_IsNA(doubles[i])) {
      free(floats);
      fail("%s has NA at element %.0f", what, (double)i + 1);
    }
    floats[i] = (float)doubles[i];
  }
  return floats;
}

void widen(SEXP values) {
  double* doubles = REAL(values);
  for (R_xlen_t i = XLENGTH(values); i-- > 0;) {
    float value;
    memcpy(&value, (const char*)doubles + i * sizeof value, sizeof value);
    doubles[i] = value;
  }
}
