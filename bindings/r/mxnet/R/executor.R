# Symbols that are bound to arrays.

# `requests` is named by arguments; the others get no gradient. `like` gives inputs their types.
bind <- function(symbol, ctx, shapes, requests = character(), like = list()) {
  all_requests <- structure(rep("null", length(arguments(symbol))), names = arguments(symbol))
  all_requests[names(requests)] <- requests
  types <- vapply(like, function(array) match(mx.nd.dtype(array), dtypes) - 1L, 0L)
  bound <- .Call(
    C_executor_bind,
    symbol,
    device_numbers(ctx),
    all_requests,
    as_shapes(shapes),
    types
  )
  exec <- bound[[1L]]
  attr(exec, "parts") <- list(
    arg.arrays = structure(bound[[2L]], names = arguments(symbol)),
    grad.arrays = structure(bound[[3L]], names = arguments(symbol)),
    aux.arrays = structure(bound[[4L]], names = symbol$auxiliary.states),
    output_names = outputs(symbol)
  )
  exec
}

same_request <- function(names, request) {
  structure(rep(request, length(names)), names = names)
}

mx.simple.bind <- function(symbol, ctx = NULL, grad.req = "null", fixed.param = NULL, ...) {
  names <- arguments(symbol)
  if (is.logical(grad.req)) {
    grad.req <- if (as_flag(grad.req)) "write" else "null"
  }
  requests <- vapply(
    grad.req,
    as_choice,
    "",
    names(gradient_requests),
    "grad.req",
    USE.NAMES = FALSE
  )
  if (is.null(names(grad.req)) && length(grad.req) == 1L) {
    requests <- same_request(names[!endsWith(names, "data") & !endsWith(names, "label")], requests)
  } else {
    names(requests) <- names(check_names(grad.req, "several values of grad.req"))
  }
  check_known(c(names(requests), fixed.param), names, "the symbol", "argument")
  bind(symbol, ctx, spliced(list(...)), requests[!names(requests) %in% fixed.param])
}

copies_of <- function(arrays) {
  lapply(arrays, function(array) if (!is.null(array)) run_operator("_copy", list(array)))
}

bound_arrays <- function(exec, field) {
  parts <- parts_of(exec, "MXExecutor")
  if (field != "outputs") {
    return(parts[[field]])
  }
  structure(.Call(C_executor_outputs, exec), names = parts$output_names)
}

`$.MXExecutor` <- function(x, name) {
  field <- sub("^ref[.]", "", name)
  check_known(
    field,
    c("arg.arrays", "grad.arrays", "aux.arrays", "outputs"),
    "an MXExecutor",
    "field"
  )
  if (field == name) copies_of(bound_arrays(x, field)) else bound_arrays(x, field)
}

print.MXExecutor <- function(x, ...) {
  print_handle(x, toString(names(x$ref.outputs), width = 200))
}

# Names the arrays after their places among `names`.
named_by_position <- function(arrays, names) {
  if (length(arrays) != length(names) || any(names(arrays) != names)) {
    fail("without match.name = TRUE, the arrays must be these, in this order: ", quoted(names))
  }
  structure(arrays, names = names)
}

update_arrays <- function(exec, field, arrays, match.name = TRUE, skip.null = FALSE) {
  targets <- bound_arrays(exec, field)
  arrays <- as_list(arrays) %||% list()
  if (!as_flag(match.name)) {
    arrays <- named_by_position(arrays, names(targets))
  }
  for (name in names(check_names(arrays, "the arrays"))) {
    if (is.null(arrays[[name]]) && as_flag(skip.null)) {
      next
    }
    target <- targets[[name]] %||% fail("the executor's ", field, " have no ", quoted(name))
    source <- as_ndarray(arrays[[name]])
    if (!identical(dim(source), dim(target))) {
      fail(quoted(name), " has the dims ", dims_text(dim(target)), ", not ", dims_text(dim(source)))
    }
    copy_into(target, source)
  }
  invisible()
}

mx.exec.update.arg.arrays <- function(exec, arg.arrays, match.name = FALSE, skip.null = FALSE) {
  update_arrays(exec, "arg.arrays", arg.arrays, match.name, skip.null)
}

mx.exec.update.aux.arrays <- function(exec, arg.arrays, match.name = FALSE, skip.null = FALSE) {
  update_arrays(exec, "aux.arrays", arg.arrays, match.name, skip.null)
}

mx.exec.update.grad.arrays <- function(exec, arg.arrays, match.name = FALSE, skip.null = FALSE) {
  update_arrays(exec, "grad.arrays", arg.arrays, match.name, skip.null)
}

mx.exec.forward <- function(exec, is.train = TRUE) {
  invisible(.Call(C_executor_forward, exec, as_flag(is.train)))
}

mx.exec.backward <- function(exec, ...) {
  invisible(.Call(C_executor_backward, exec, spliced(list(...))))
}
