/* What the files of the glue share. Every function here may leave through an R error, so memory
 * comes from R_alloc, which R takes back when the call ends. */
#ifndef MXNET_R_GLUE_H_
#define MXNET_R_GLUE_H_

#define R_NO_REMAP
#include <R.h>
#include <Rinternals.h>
#include <mxnet/c_api.h>
#include <mxnet/c_predict_api.h>

/* Null for a count of 0, as the C API wants of a list that is left out. */
#define NEW(type, count) ((type*)R_alloc((count), sizeof(type)))

/* ---- errors.c. They have the class "mxnet_error". */

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char* format, ...);
/* Takes the status of a function of the C API. */
void check(int status);

/* ---- handles.c */

typedef enum { ARRAY, SYMBOL, EXECUTOR, PREDICTOR, ITERATOR, NUM_KINDS } Kind;

/* The R object that owns a handle, behind which there are about `bytes` of memory. */
SEXP adopt(void* handle, Kind kind, double bytes);
/* These fail for objects that are closed or of another kind. The second takes a list. */
void* handle_of(SEXP object, Kind kind);
void** handles_of(SEXP objects, Kind kind);
/* Runs R's collector if handles have taken much memory since it last did. Finalizers call the
 * library, so this must come before a call's results exist. */
void collect_if_due(void);

/* ---- values.c. `what` names the value in errors. */

const char* text_of(SEXP text, const char* what);
const char** texts_of(SEXP texts);
const char* path_of(SEXP path);
SEXP as_text(const char* text);
SEXP as_texts(uint32_t count, const char** texts);

/* Shapes in the library's order, as the C API lists them. */
typedef struct {
  uint32_t count;
  const char** names;
  uint32_t* starts;
  uint32_t* sizes;
} Shapes;

/* Takes a named list of dims from as_shapes(). */
Shapes shapes_of(SEXP dims);
SEXP as_dims(uint32_t rank, const uint32_t* sizes);
double count_of(uint32_t rank, const uint32_t* sizes);

/* Takes a double vector and refuses NA. The caller frees the result. */
float* floats_of(SEXP values, const char* what);
/* Makes doubles of the floats at the start of a double vector's memory. */
void widen(SEXP values);

/* ---- array.c */

double bytes_of(NDArrayHandle array);
/* A list. Null handles become NULL. If they are `views`, their memory is counted elsewhere. */
SEXP adopt_arrays(uint32_t count, NDArrayHandle* arrays, bool views);

/* ---- operator.c */

/* The types of an operator's or iterator's arguments, named by those. */
SEXP as_argument_types(uint32_t count, const char** names, const char** types);

#endif /* MXNET_R_GLUE_H_ */
