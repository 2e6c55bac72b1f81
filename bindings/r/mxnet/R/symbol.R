# Symbols: building, reading and saving graphs.

is.mx.symbol <- function(x) {
  inherits(x, "MXSymbol")
}

mx.symbol.Variable <- function(name) {
  .Call(C_symbol_variable, name)
}

mx.symbol.Group <- function(...) {
  .Call(C_symbol_group, spliced(list(...)))
}

mx.apply <- function(x, ..., name = NULL) {
  inputs <- check_names(spliced(list(...)), "the replacements")
  .Call(C_symbol_compose, .Call(C_symbol_copy, x), name, inputs)
}

mx.symbol.load <- function(file.name) {
  .Call(C_symbol_load, file.name)
}

mx.symbol.load.json <- function(json.str) {
  .Call(C_symbol_from_json, json.str)
}

mx.symbol.save <- function(symbol, filename) {
  invisible(.Call(C_symbol_save, symbol, filename))
}

arguments <- function(x) {
  .Call(C_symbol_arguments, x)
}

outputs <- function(x) {
  .Call(C_symbol_outputs, x)
}

internals <- function(x) {
  .Call(C_symbol_internals, x)
}

children <- function(x) {
  .Call(C_symbol_children, x)
}

mx.symbol.infer.shape <- function(symbol, ...) {
  shapes <- .Call(C_symbol_infer_shapes, symbol, as_shapes(spliced(list(...))))
  if (is.null(shapes)) {
    return(NULL)
  }
  list(
    arg.shapes = structure(shapes[[1L]], names = arguments(symbol)),
    out.shapes = structure(shapes[[2L]], names = outputs(symbol)),
    aux.shapes = structure(shapes[[3L]], names = symbol$auxiliary.states)
  )
}

`[[.MXSymbol` <- function(x, i) {
  names <- outputs(x)
  index <- if (is.character(i) && length(i) == 1L) which(names == i) else as_count(i, "an index")
  if (length(index) != 1L || index > length(names)) {
    fail(
      "the symbol has ",
      if (length(index) > 1L) "more than one" else "no",
      " output ",
      quoted(i)
    )
  }
  .Call(C_symbol_output, x, index - 1L)
}

`$.MXSymbol` <- function(x, name) {
  switch(
    name,
    arguments = arguments(x),
    outputs = outputs(x),
    auxiliary.states = .Call(C_symbol_states, x),
    as.json = function() .Call(C_symbol_to_json, x),
    get.children = function() children(x),
    get.internals = function() internals(x),
    get.output = function(index) x[[index]],
    infer.shape = function(shapes) mx.symbol.infer.shape(x, shapes),
    save = function(filename) mx.symbol.save(x, filename),
    fail("an MXSymbol has no field ", quoted(name))
  )
}

print.MXSymbol <- function(x, ...) {
  print_handle(x, toString(outputs(x), width = 200))
}
