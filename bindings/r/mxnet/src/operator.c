#include "glue.h"

static OpHandle operator_of(SEXP name) {
  OpHandle op;
  check(NNGetOpHandle(text_of(name, "an operator's name"), &op));
  return op;
}

SEXP as_argument_types(uint32_t count, const char** names, const char** types) {
  SEXP result = PROTECT(as_texts(count, types));
  Rf_namesgets(result, as_texts(count, names));
  UNPROTECT(1);
  return result;
}

SEXP operator_types(SEXP name) {
  uint32_t count;
  const char *unused, **names, **types, **docs;
  check(MXSymbolGetAtomicSymbolInfo(operator_of(name), &unused, &unused, &count, &names, &types,
                                    &docs, &unused, NULL));
  return as_argument_types(count, names, types);
}

/* `settings` is a named character vector. The result is a list: `out`, unless that is NULL. */
SEXP operator_invoke(SEXP name, SEXP inputs, SEXP settings, SEXP out) {
  collect_if_due();
  int count = Rf_length(out);
  NDArrayHandle* outputs = handles_of(out, ARRAY);
  check(MXImperativeInvoke(operator_of(name), Rf_length(inputs), handles_of(inputs, ARRAY), &count,
                           &outputs, Rf_length(settings),
                           texts_of(Rf_getAttrib(settings, R_NamesSymbol)), texts_of(settings)));
  return Rf_length(out) > 0 ? out : adopt_arrays(count, outputs, false);
}

SEXP operator_node(SEXP name, SEXP settings) {
  SymbolHandle node;
  check(MXSymbolCreateAtomicSymbol(operator_of(name), Rf_length(settings),
                                   texts_of(Rf_getAttrib(settings, R_NamesSymbol)),
                                   texts_of(settings), &node));
  return adopt(node, SYMBOL, 0);
}

SEXP random_seed(SEXP seed) {
  check(MXRandomSeed(Rf_asInteger(seed)));
  return R_NilValue;
}
