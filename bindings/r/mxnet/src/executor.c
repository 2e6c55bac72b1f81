#include "glue.h"

/* `requests` and `dtypes` are named by arguments. The result lists the executor and its arguments,
 * gradients and states. */
SEXP executor_bind(SEXP symbol, SEXP device, SEXP requests, SEXP dims, SEXP dtypes) {
  collect_if_due();
  const Shapes shapes = shapes_of(dims);
  int pool_size = -1;
  const char** pool_names;
  uint32_t num_args, num_states;
  NDArrayHandle *pool, *args, *gradients, *states;
  ExecutorHandle executor;
  check(MXExecutorSimpleBind(
      handle_of(symbol, SYMBOL), INTEGER(device)[0], INTEGER(device)[1], 0, NULL, NULL, NULL,
      Rf_length(requests), texts_of(Rf_getAttrib(requests, R_NamesSymbol)), texts_of(requests),
      shapes.count, shapes.names, shapes.sizes, shapes.starts, Rf_length(dtypes),
      texts_of(Rf_getAttrib(dtypes, R_NamesSymbol)), INTEGER(dtypes), 0, NULL, NULL, 0, NULL,
      &pool_size, NULL, NULL, &pool_names, &pool, &num_args, &args, &gradients, &num_states,
      &states, NULL, &executor));

  /* A guess at its outputs, packed weights and saved values: as much again as its arguments. */
  double bytes = 1e6;
  for (uint32_t i = 0; i < num_args; ++i) bytes += bytes_of(args[i]);
  SEXP result = PROTECT(Rf_allocVector(VECSXP, 4));
  SET_VECTOR_ELT(result, 0, adopt(executor, EXECUTOR, bytes));
  SET_VECTOR_ELT(result, 1, adopt_arrays(num_args, args, false));
  SET_VECTOR_ELT(result, 2, adopt_arrays(num_args, gradients, false));
  SET_VECTOR_ELT(result, 3, adopt_arrays(num_states, states, false));
  UNPROTECT(1);
  return result;
}

SEXP executor_forward(SEXP executor, SEXP is_train) {
  check(MXExecutorForward(handle_of(executor, EXECUTOR), Rf_asLogical(is_train)));
  return R_NilValue;
}

SEXP executor_backward(SEXP executor, SEXP head_gradients) {
  check(MXExecutorBackward(handle_of(executor, EXECUTOR), Rf_length(head_gradients),
                           handles_of(head_gradients, ARRAY)));
  return R_NilValue;
}

SEXP executor_outputs(SEXP executor) {
  uint32_t count;
  NDArrayHandle* outputs;
  check(MXExecutorOutputs(handle_of(executor, EXECUTOR), &count, &outputs));
  return adopt_arrays(count, outputs, true);
}
