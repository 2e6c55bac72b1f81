/* The routines that R calls, as C_name, with the numbers of their arguments. */
#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>

#include "glue.h"

#define ROUTINES(X)            \
  X(array_from_r, 4)           \
  X(array_dims, 1)             \
  X(array_info, 1)             \
  X(array_to_r, 1)             \
  X(array_save, 3)             \
  X(array_load, 1)             \
  X(array_set_numpy_shapes, 1) \
  X(array_wait_all, 0)         \
  X(autograd_modes, 0)         \
  X(autograd_set_modes, 1)     \
  X(autograd_mark, 3)          \
  X(autograd_gradient, 1)      \
  X(autograd_detach, 1)        \
  X(autograd_backward, 4)      \
  X(executor_bind, 5)          \
  X(executor_forward, 2)       \
  X(executor_backward, 2)      \
  X(executor_outputs, 1)       \
  X(handle_check, 2)           \
  X(handle_close, 1)           \
  X(handle_is_open, 1)         \
  X(iterator_types, 1)         \
  X(iterator_create, 2)        \
  X(iterator_reset, 1)         \
  X(iterator_next, 1)          \
  X(iterator_batch, 1)         \
  X(iterator_padding, 1)       \
  X(operator_types, 1)         \
  X(operator_invoke, 4)        \
  X(operator_node, 2)          \
  X(random_seed, 1)            \
  X(predictor_create, 4)       \
  X(predictor_run, 3)          \
  X(symbol_variable, 1)        \
  X(symbol_group, 1)           \
  X(symbol_copy, 1)            \
  X(symbol_compose, 3)         \
  X(symbol_load, 1)            \
  X(symbol_save, 2)            \
  X(symbol_from_json, 1)       \
  X(symbol_to_json, 1)         \
  X(symbol_arguments, 1)       \
  X(symbol_states, 1)          \
  X(symbol_outputs, 1)         \
  X(symbol_internals, 1)       \
  X(symbol_children, 1)        \
  X(symbol_output, 2)          \
  X(symbol_infer_shapes, 2)

#define ARGUMENTS_0 void
#define ARGUMENTS_1 SEXP
#define ARGUMENTS_2 SEXP, SEXP
#define ARGUMENTS_3 SEXP, SEXP, SEXP
#define ARGUMENTS_4 SEXP, SEXP, SEXP, SEXP
#define ARGUMENTS_5 SEXP, SEXP, SEXP, SEXP, SEXP
#define DECLARE(name, count) SEXP name(ARGUMENTS_##count);
#define ENTRY(name, count) {#name, (DL_FUNC)(void (*)(void))name, count},

ROUTINES(DECLARE)

attribute_visible void R_init_mxnet(DllInfo* library) {
  static const R_CallMethodDef routines[] = {ROUTINES(ENTRY){NULL, NULL, 0}};
  R_registerRoutines(library, NULL, routines, NULL, NULL);
  R_useDynamicSymbols(library, FALSE);
  R_forceSymbols(library, TRUE);
}
