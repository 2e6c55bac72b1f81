# Models: a symbol with its parameters. Their files and their predictions.

new_model <- function(symbol, arg.params, aux.params) {
  structure(
    list(symbol = symbol, arg.params = arg.params, aux.params = aux.params),
    class = "MXFeedForwardModel"
  )
}

# The parameters under the names that they have in a file.
stored_params <- function(model) {
  if (!is.list(model) || !is.mx.symbol(model$symbol)) {
    fail("model must be a list with a symbol, arg.params and aux.params")
  }
  .Call(C_handle_check, model$symbol, "MXSymbol") # Before any file is replaced.
  prefixed <- function(params, prefix) {
    check_names(params, "parameters")
    structure(as.list(params), names = sprintf("%s:%s", prefix, names(params)))
  }
  c(prefixed(model$arg.params, "arg"), prefixed(model$aux.params, "aux"))
}

model_from_file <- function(symbol, file) {
  params <- check_names(mx.nd.load(file), "a model's parameters")
  is_aux <- grepl("^aux:", names(params)) | names(params) %in% symbol$auxiliary.states
  names(params) <- sub("^(arg|aux):", "", names(params))
  new_model(symbol, params[!is_aux], params[is_aux])
}

symbol_file <- function(prefix) {
  paste0(as_string(prefix), "-symbol.json")
}

params_file <- function(prefix, iteration) {
  sprintf("%s-%04d.params", as_string(prefix), as_count(iteration, least = 0))
}

mx.model.save <- function(model, prefix, iteration) {
  mx.nd.save(stored_params(model), params_file(prefix, iteration))
  mx.symbol.save(model$symbol, symbol_file(prefix))
}

mx.model.load <- function(prefix, iteration) {
  model_from_file(mx.symbol.load(symbol_file(prefix)), params_file(prefix, iteration))
}

mx.serialize <- function(model) {
  params <- params_bytes(stored_params(model))
  list(symbol = model$symbol$as.json(), params = params)
}

mx.unserialize <- function(model) {
  if (!is.list(model) || !is.raw(model[["params"]])) {
    fail("model must come from mx.serialize()")
  }
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(model$params, file)
  model_from_file(mx.symbol.load.json(model$symbol), file)
}

mx.model.init.params <- function(
  symbol,
  input.shape,
  output.shape = NULL,
  initializer,
  ctx = NULL
) {
  given <- c(if (is.list(input.shape)) input.shape else list(data = input.shape), output.shape)
  shapes <- mx.symbol.infer.shape(symbol, given) %||% fail("some shapes do not follow from these")
  params <- setdiff(names(shapes$arg.shapes), c(names(given), label_names(symbol)))
  list(
    arg.params = mx.init.create(initializer, shapes$arg.shapes[params], ctx, FALSE),
    aux.params = mx.init.create(initializer, shapes$aux.shapes, ctx, FALSE)
  )
}

label_names <- function(symbol) {
  grep("label$", arguments(symbol), value = TRUE)
}

# Those of `params` that are among `names`. Others are an error unless they are allowed.
used_params <- function(params, names, allow.extra.params) {
  params <- lapply(check_names(params, "parameters"), as_ndarray)
  extra <- setdiff(names(params), names)
  if (length(extra) > 0L && !as_flag(allow.extra.params)) {
    fail("the symbol has no parameter ", quoted(extra), "; see allow.extra.params")
  }
  params[names(params) %in% names]
}

# Whether the rows of X are its samples. fits(is_by_row) tells whether that reading makes sense.
has_samples_in_rows <- function(X, array.layout, fits) {
  as_choice(array.layout, c("auto", "rowmajor", "colmajor"))
  if (length(dim(X)) != 2L) {
    if (array.layout == "rowmajor") {
      fail("array.layout = 'rowmajor' needs a matrix")
    }
    return(FALSE)
  }
  if (array.layout != "auto") {
    return(array.layout == "rowmajor")
  }
  if (fits(TRUE) && fits(FALSE)) {
    fail("the samples of X could be its rows or its columns; set array.layout")
  }
  fits(TRUE)
}

as_samples <- function(values, what) {
  if (is.mx.ndarray(values)) as.array(values) else as_doubles(values, what)
}

# The arrays of a batch under the symbol's names: by name if they have those, or else by role.
batch_inputs <- function(batch, data_names, label_names = NULL) {
  pick <- function(names, role) {
    if (all(names %in% names(batch))) {
      return(batch[names])
    }
    if (length(names) > 1L || is.null(batch[[role]])) {
      fail("the batches have no arrays for the inputs ", quoted(names))
    }
    structure(batch[role], names = names)
  }
  lapply(c(pick(data_names, "data"), pick(label_names, "label")), as_ndarray)
}

# Drops the samples that only fill a batch. The last dim must be the batch's.
without_padding <- function(array, padding) {
  if (padding == 0 || is.null(array)) {
    return(array)
  }
  invoke("slice_axis", list(data = array, axis = 0, begin = 0, end = last_dim(array) - padding))
}

# Starts an iterator, and gives the first batch.
first_batch <- function(iterator) {
  iterator$reset()
  if (!iterator$iter.next()) {
    fail("the iterator has no batches")
  }
  iterator$value()
}

prediction_iterator <- function(X, symbol, input, params, batch.size, array.layout) {
  X <- as_samples(X, "X")
  fits <- function(is_by_row) {
    shapes <- c(
      lapply(params, dim),
      structure(list(c(dim(X)[1L + is_by_row], 1L)), names = input[1L])
    )
    tryCatch(!is.null(mx.symbol.infer.shape(symbol, shapes)), mxnet_error = function(e) FALSE)
  }
  if (has_samples_in_rows(X, array.layout, fits)) {
    X <- t(X)
  }
  mx.io.arrayiter(X, NULL, min(as_count(batch.size, "array.batch.size"), last_dim(X)))
}

predict.MXFeedForwardModel <- function(
  object,
  X,
  ctx = NULL,
  array.batch.size = 128,
  array.layout = "auto",
  allow.extra.params = FALSE,
  ...
) {
  refuse_dots(...)
  symbol <- object$symbol
  args <- used_params(object$arg.params, arguments(symbol), allow.extra.params)
  states <- used_params(object$aux.params, symbol$auxiliary.states, allow.extra.params)
  known <- c(names(args), names(states), label_names(symbol), object$output.names)
  inputs <- setdiff(c(arguments(symbol), symbol$auxiliary.states), known)
  if (!is.mx.dataiter(X)) {
    if (length(inputs) != 1L) {
      fail("X is one input, but the model's parameters leave these open: ", quoted(inputs))
    }
    X <- prediction_iterator(X, symbol, inputs, args, array.batch.size, array.layout)
    on.exit(close(X))
  }
  shapes <- lapply(c(batch_inputs(first_batch(X), inputs), args), dim)
  exec <- bind(symbol, ctx, shapes, like = c(args, states))
  on.exit(close(exec), add = TRUE)
  update_arrays(exec, "arg.arrays", args)
  update_arrays(exec, "aux.arrays", states)

  results <- list()
  repeat {
    update_arrays(exec, "arg.arrays", batch_inputs(X$value(), inputs))
    mx.exec.forward(exec, is.train = FALSE)
    output <- exec$ref.outputs[[1L]]
    if (X$num.pad() > 0 && last_dim(output) != last_dim(exec$ref.arg.arrays[[inputs[1L]]])) {
      fail("the first output's last dim is not the batch's, so the samples must fill whole batches")
    }
    results[[length(results) + 1L]] <- as.array(without_padding(output, X$num.pad()))
    if (!X$iter.next()) {
      break
    }
  }
  array(unlist(results), c(dim(output)[-length(dim(output))], sum(vapply(results, last_dim, 0L))))
}
