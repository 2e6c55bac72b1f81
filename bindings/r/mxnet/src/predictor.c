#include <limits.h>
#include <stdlib.h>

#include "glue.h"

SEXP predictor_create(SEXP json, SEXP params, SEXP device, SEXP dims) {
  collect_if_due();
  if (XLENGTH(params) > INT_MAX) fail("a predictor's parameters must take less than 2 GiB");
  const Shapes shapes = shapes_of(dims);
  PredictorHandle predictor;
  check(MXPredCreate(text_of(json, "the JSON"), RAW(params), (int)XLENGTH(params),
                     INTEGER(device)[0], INTEGER(device)[1], shapes.count, shapes.names,
                     shapes.starts, shapes.sizes, &predictor));
  /* A guess: its programs, the weights, a packed copy of them, and the inputs. */
  double bytes = 1e6 + 2.0 * (double)XLENGTH(params);
  for (uint32_t i = 0; i < shapes.count; ++i)
    bytes += 4 * count_of(shapes.starts[i + 1] - shapes.starts[i], shapes.sizes + shapes.starts[i]);
  return adopt(predictor, PREDICTOR, bytes);
}

static void set_input(PredictorHandle predictor, const char* name, SEXP values) {
  if (XLENGTH(values) > UINT32_MAX) fail("the input '%s' has too many elements", name);
  float* floats = floats_of(values, "an input");
  const int status = MXPredSetInput(predictor, name, floats, XLENGTH(values));
  free(floats);
  check(status);
}

static SEXP get_output(PredictorHandle predictor, uint32_t index) {
  uint32_t rank, *sizes;
  check(MXPredGetOutputShape(predictor, index, &sizes, &rank));
  SEXP values = PROTECT(Rf_allocVector(REALSXP, (R_xlen_t)count_of(rank, sizes)));
  check(MXPredGetOutput(predictor, index, (float*)REAL(values), XLENGTH(values)));
  widen(values);
  if (rank > 0) Rf_dimgets(values, as_dims(rank, sizes));
  UNPROTECT(1);
  return values;
}

/* `inputs` is a named list of double vectors. It lists the outputs. */
SEXP predictor_run(SEXP object, SEXP inputs, SEXP num_outputs) {
  PredictorHandle predictor = handle_of(object, PREDICTOR);
  const char** names = texts_of(Rf_getAttrib(inputs, R_NamesSymbol));
  for (int i = 0; i < Rf_length(inputs); ++i) set_input(predictor, names[i], VECTOR_ELT(inputs, i));
  check(MXPredForward(predictor));
  SEXP outputs = PROTECT(Rf_allocVector(VECSXP, Rf_asInteger(num_outputs)));
  for (int i = 0; i < Rf_length(outputs); ++i) SET_VECTOR_ELT(outputs, i, get_output(predictor, i));
  UNPROTECT(1);
  return outputs;
}
