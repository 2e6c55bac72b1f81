#include "glue.h"

/* Whether it is recording and whether it is training. */
SEXP autograd_modes(void) {
  bool is_recording, is_training;
  check(MXAutogradIsRecording(&is_recording));
  check(MXAutogradIsTraining(&is_training));
  SEXP modes = Rf_allocVector(LGLSXP, 2);
  LOGICAL(modes)[0] = is_recording;
  LOGICAL(modes)[1] = is_training;
  return modes;
}

SEXP autograd_set_modes(SEXP modes) {
  int previous;
  check(MXAutogradSetIsRecording(LOGICAL(modes)[0], &previous));
  check(MXAutogradSetIsTraining(LOGICAL(modes)[1], &previous));
  return R_NilValue;
}

SEXP autograd_mark(SEXP variable, SEXP gradient, SEXP request) {
  NDArrayHandle arrays[] = {handle_of(variable, ARRAY), handle_of(gradient, ARRAY)};
  uint32_t code = Rf_asInteger(request);
  check(MXAutogradMarkVariables(1, arrays, &code, arrays + 1));
  return R_NilValue;
}

SEXP autograd_gradient(SEXP variable) {
  NDArrayHandle gradient;
  check(MXNDArrayGetGrad(handle_of(variable, ARRAY), &gradient));
  return gradient == NULL ? R_NilValue : adopt(gradient, ARRAY, 0);
}

SEXP autograd_detach(SEXP array) {
  NDArrayHandle detached;
  check(MXNDArrayDetach(handle_of(array, ARRAY), &detached));
  return adopt(detached, ARRAY, bytes_of(detached));
}

/* `flags` are retain_graph, create_graph and is_train. It lists the gradients of `variables`. */
SEXP autograd_backward(SEXP heads, SEXP head_gradients, SEXP variables, SEXP flags) {
  collect_if_due();
  NDArrayHandle* gradients = NULL;
  int* stypes;
  check(MXAutogradBackwardEx(Rf_length(heads), handles_of(heads, ARRAY),
                             handles_of(head_gradients, ARRAY), Rf_length(variables),
                             handles_of(variables, ARRAY), LOGICAL(flags)[0], LOGICAL(flags)[1],
                             LOGICAL(flags)[2], &gradients, &stypes));
  return adopt_arrays(Rf_length(variables), gradients, false);
}
