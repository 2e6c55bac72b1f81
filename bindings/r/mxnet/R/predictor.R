# Predictors, which run a model on R's own arrays.

# The contents of a .params file.
params_bytes <- function(params) {
  if (is.list(params)) {
    file <- tempfile()
    on.exit(unlink(file))
    mx.nd.save(params, file)
    params <- file
  }
  if (is.raw(params)) {
    return(params)
  }
  if (!is.character(params) || length(params) != 1L) {
    fail("params must be a file name, a raw vector or a named list of arrays")
  }
  if (!file.exists(params) || dir.exists(params)) {
    fail("there is no file ", quoted(params))
  }
  readBin(params, "raw", file.size(params))
}

mx.predictor <- function(symbol, params, input.shapes, ctx = NULL) {
  if (is.character(symbol)) {
    symbol <- mx.symbol.load(symbol)
  }
  shapes <- as_shapes(if (is.list(input.shapes)) input.shapes else list(data = input.shapes))
  json <- .Call(C_symbol_to_json, symbol)
  predictor <- .Call(C_predictor_create, json, params_bytes(params), device_numbers(ctx), shapes)
  attr(predictor, "parts") <- list(shapes = shapes, output_names = outputs(symbol))
  predictor
}

# A vector needs only the right length, and dims of 1 do not count.
as_input <- function(values, name, shape) {
  values <- as_doubles(values, paste("the input", quoted(name)))
  dims <- dim(values)
  if (length(dims) > 1L && !identical(unname(dims[dims != 1L]), shape[shape != 1L])) {
    fail("the input ", quoted(name), " has the dims ", dims_text(shape), ", not ", dims_text(dims))
  }
  values
}

predict.MXPredictor <- function(object, X, ...) {
  refuse_dots(...)
  parts <- parts_of(object, "MXPredictor")
  names <- names(parts$shapes)
  if (!is.list(X) || is.data.frame(X)) {
    X <- structure(list(X), names = names[1L])
  }
  if (length(X) != length(names) || !all(names %in% names(X))) {
    fail("X must be a list with the names ", quoted(names))
  }
  for (name in names) {
    X[[name]] <- as_input(X[[name]], name, parts$shapes[[name]])
  }
  results <- .Call(C_predictor_run, object, X, length(parts$output_names))
  if (length(results) == 1L) results[[1L]] else structure(results, names = parts$output_names)
}

print.MXPredictor <- function(x, ...) {
  shapes <- attr(x, "parts")$shapes
  print_handle(x, toString(paste(names(shapes), vapply(shapes, dims_text, ""))))
}
