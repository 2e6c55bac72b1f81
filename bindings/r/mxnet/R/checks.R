# Errors, and the checks of arguments that several topics share.

fail <- function(...) {
  stop(errorCondition(paste0(...), class = "mxnet_error"))
}

quoted <- function(names) {
  paste0("'", names, "'", collapse = ", ")
}

dims_text <- function(dims) {
  paste(dims, collapse = " x ")
}

`%||%` <- function(value, fallback) {
  if (is.null(value)) fallback else value
}

as_flag <- function(value, what = deparse(substitute(value))) {
  if (!isTRUE(value) && !isFALSE(value)) {
    fail(what, " must be TRUE or FALSE")
  }
  value
}

as_number <- function(value, what = deparse(substitute(value))) {
  if (!is.numeric(value) || length(value) != 1L || is.na(value)) {
    fail(what, " must be one number")
  }
  value
}

as_string <- function(value, what = deparse(substitute(value))) {
  if (!is.character(value) || length(value) != 1L || is.na(value)) {
    fail(what, " must be one string")
  }
  value
}

as_function <- function(value, what = deparse(substitute(value))) {
  if (!is.function(value)) {
    fail(what, " must be a function")
  }
  value
}

are_whole <- function(values, least) {
  is.numeric(values) &&
    !anyNA(values) &&
    all(values == trunc(values) & values >= least & values <= .Machine$integer.max)
}

as_count <- function(value, what = deparse(substitute(value)), least = 1) {
  if (length(value) != 1L || !are_whole(value, least)) {
    fail(what, " must be one whole number of at least ", least)
  }
  as.integer(value)
}

as_choice <- function(value, choices, what = deparse(substitute(value))) {
  if (!is.character(value) || length(value) != 1L || !value %in% choices) {
    fail(what, " must be one of ", quoted(choices))
  }
  value
}

as_dims <- function(dims, what = "shape", least = 1) {
  if (length(dims) == 0L || !are_whole(dims, least)) {
    fail(what, " must be whole numbers of at least ", least)
  }
  as.integer(dims)
}

check_names <- function(values, what) {
  keys <- names(values) %||% character(length(values))
  if (anyNA(keys) || !all(nzchar(keys)) || anyDuplicated(keys)) {
    fail(what, " must each have a name of their own")
  }
  values
}

check_known <- function(names, known, owner, what) {
  if (!all(names %in% known)) {
    fail(owner, " has no ", what, " ", quoted(setdiff(names, known)))
  }
}

refuse_dots <- function(...) {
  if (...length() > 0L) {
    fail("unused arguments: ", quoted(...names() %||% character(...length())))
  }
}

# The arguments of `...`, which may also come as one list.
spliced <- function(values) {
  is_wrapped <- length(values) == 1L && is.null(names(values)) && is.list(values[[1L]])
  if (is_wrapped) values[[1L]] else values
}

as_list <- function(values) {
  if (is.list(values) || is.null(values)) values else list(values)
}

as_shapes <- function(shapes) {
  check_names(shapes, "shapes")
  Map(as_dims, shapes, sprintf("the shape of '%s'", names(shapes)))
}

# R's numbers as doubles, with their dims. Factors and dates are no numbers.
as_doubles <- function(values, what) {
  if (!is.numeric(values) && !is.logical(values)) {
    hint <- if (is.data.frame(values)) "; see data.matrix()"
    fail(what, " must be numeric or logical, not of the class '", class(values)[1L], "'", hint)
  }
  if (is.object(values)) {
    values <- structure(as.double(values), dim = dim(values))
  } else if (!is.double(values)) {
    storage.mode(values) <- "double"
  }
  values
}
