#include "glue.h"

/* About what a graph takes in memory. */
static SEXP adopt_graph(SymbolHandle symbol) {
  uint32_t num_arguments = 0;
  const char** names;
  MXSymbolListArguments(symbol, &num_arguments, &names);
  return adopt(symbol, SYMBOL, 4096.0 * num_arguments);
}

SEXP symbol_variable(SEXP name) {
  SymbolHandle symbol;
  check(MXSymbolCreateVariable(text_of(name, "name"), &symbol));
  return adopt(symbol, SYMBOL, 0);
}

SEXP symbol_group(SEXP symbols) {
  SymbolHandle group;
  check(MXSymbolCreateGroup(Rf_length(symbols), handles_of(symbols, SYMBOL), &group));
  return adopt(group, SYMBOL, 0);
}

SEXP symbol_copy(SEXP symbol) {
  collect_if_due();
  SymbolHandle copy;
  check(MXSymbolCopy(handle_of(symbol, SYMBOL), &copy));
  return adopt_graph(copy);
}

/* Changes and returns `symbol`. The inputs go by their names, if they have any. */
SEXP symbol_compose(SEXP symbol, SEXP name, SEXP inputs) {
  check(MXSymbolCompose(handle_of(symbol, SYMBOL), Rf_isNull(name) ? NULL : text_of(name, "name"),
                        Rf_length(inputs), texts_of(Rf_getAttrib(inputs, R_NamesSymbol)),
                        handles_of(inputs, SYMBOL)));
  return symbol;
}

SEXP symbol_load(SEXP path) {
  collect_if_due();
  SymbolHandle symbol;
  check(MXSymbolCreateFromFile(path_of(path), &symbol));
  return adopt_graph(symbol);
}

SEXP symbol_save(SEXP symbol, SEXP path) {
  check(MXSymbolSaveToFile(handle_of(symbol, SYMBOL), path_of(path)));
  return R_NilValue;
}

SEXP symbol_from_json(SEXP json) {
  collect_if_due();
  SymbolHandle symbol;
  check(MXSymbolCreateFromJSON(text_of(json, "the JSON"), &symbol));
  return adopt_graph(symbol);
}

SEXP symbol_to_json(SEXP symbol) {
  const char* json;
  check(MXSymbolSaveToJSON(handle_of(symbol, SYMBOL), &json));
  return as_text(json);
}

static SEXP names_in(SEXP symbol, int (*list)(SymbolHandle, uint32_t*, const char***)) {
  uint32_t count;
  const char** names;
  check(list(handle_of(symbol, SYMBOL), &count, &names));
  return as_texts(count, names);
}

SEXP symbol_arguments(SEXP symbol) { return names_in(symbol, MXSymbolListArguments); }
SEXP symbol_states(SEXP symbol) { return names_in(symbol, MXSymbolListAuxiliaryStates); }
SEXP symbol_outputs(SEXP symbol) { return names_in(symbol, MXSymbolListOutputs); }

static SEXP part_of(SEXP symbol, int (*get)(SymbolHandle, SymbolHandle*)) {
  SymbolHandle part;
  check(get(handle_of(symbol, SYMBOL), &part));
  return adopt(part, SYMBOL, 0);
}

SEXP symbol_internals(SEXP symbol) { return part_of(symbol, MXSymbolGetInternals); }
SEXP symbol_children(SEXP symbol) { return part_of(symbol, MXSymbolGetChildren); }

SEXP symbol_output(SEXP symbol, SEXP index) {
  SymbolHandle output;
  check(MXSymbolGetOutput(handle_of(symbol, SYMBOL), Rf_asInteger(index), &output));
  return adopt(output, SYMBOL, 0);
}

/* Lists of dims for the arguments, the outputs and the states, or NULL if any is unknown. */
SEXP symbol_infer_shapes(SEXP symbol, SEXP dims) {
  const Shapes given = shapes_of(dims);
  uint32_t counts[3];
  const uint32_t *ranks[3], **sizes[3];
  int is_complete;
  check(MXSymbolInferShape(handle_of(symbol, SYMBOL), given.count, given.names, given.starts,
                           given.sizes, counts, ranks, sizes, counts + 1, ranks + 1, sizes + 1,
                           counts + 2, ranks + 2, sizes + 2, &is_complete));
  if (!is_complete) return R_NilValue;
  SEXP result = PROTECT(Rf_allocVector(VECSXP, 3));
  for (int part = 0; part < 3; ++part) {
    SEXP list = SET_VECTOR_ELT(result, part, Rf_allocVector(VECSXP, counts[part]));
    for (uint32_t i = 0; i < counts[part]; ++i)
      SET_VECTOR_ELT(list, i, as_dims(ranks[part][i], sizes[part][i]));
  }
  UNPROTECT(1);
  return result;
}
