# Calls of operators, for the generated functions: R's arguments become inputs and texts.

known_operators <- new.env()

describe_operator <- function(name) {
  types <- .Call(C_operator_types, name)
  is_input <- startsWith(types, "NDArray")
  known_operators[[name]] <- list(
    name = name,
    inputs = names(types)[is_input],
    is_variadic = any(endsWith(types[is_input], "[]")),
    shapes = shape_settings(types),
    open_ends = names(types)[endsWith(types, " or None, required")],
    has_ctx = "ctx" %in% names(types)
  )
}

shape_settings <- function(types) {
  names(types)[startsWith(types, "Shape")]
}

# The shortest of 15 and 17 digits that is exact.
number_texts <- function(values) {
  texts <- sprintf("%.15g", values)
  is_inexact <- which(as.double(texts) != values)
  texts[is_inexact] <- sprintf("%.17g", values[is_inexact])
  if (all(is.finite(values))) texts else tolower(texts)
}

element_texts <- function(values, key) {
  if (!is.numeric(values) && !is.logical(values) && !is.character(values)) {
    fail("the setting ", key, " cannot be of the class '", class(values)[1L], "'")
  }
  if (anyNA(values) && !all(is.nan(values[is.na(values)]))) {
    fail("the setting ", key, " cannot be NA")
  }
  if (is.numeric(values)) {
    number_texts(values)
  } else if (is.logical(values)) {
    c("False", "True")[values + 1L]
  } else {
    values
  }
}

setting_text <- function(value, key, is_shape) {
  if (!is.list(value)) {
    texts <- element_texts(value, key)
    if (length(texts) == 1L) {
      return(texts)
    }
  } else if (is.mx.context(value)) {
    return(format(value))
  } else {
    texts <- unlist(lapply(value, function(each) element_texts(each %||% "None", key)))
  }
  paste0("(", toString(if (is_shape) rev(texts) else texts), ")")
}

# A named character vector. `shapes` names the settings that are reversed.
setting_texts <- function(settings, shapes) {
  keys <- names(settings)
  texts <- character(length(keys))
  for (i in seq_along(keys)) {
    texts[i] <- setting_text(settings[[i]], keys[i], keys[i] %in% shapes)
  }
  names(texts) <- keys
  texts
}

# Drops those that are NULL, and writes the dots in names as underscores.
given_arguments <- function(args, owner) {
  args <- args[!vapply(args, is.null, NA)]
  keys <- chartr(".", "_", names(args) %||% character(length(args)))
  repeated <- anyDuplicated(keys, incomparables = "")
  if (repeated > 0L) {
    fail(owner, ": the argument ", keys[repeated], " is given twice")
  }
  names(args) <- keys
  args
}

# The inputs in the operator's order, named unless it takes any number, and the settings' texts.
split_arguments <- function(op, args, class) {
  args <- given_arguments(args, op$name)
  place <- match(names(args), op$inputs)
  is_input <- !is.na(place)
  if (op$is_variadic) {
    is_input <- is_input | !nzchar(names(args)) | vapply(args, inherits, NA, class)
    inputs <- unname(do.call(c, unname(args[is_input])))
  } else if (!all(nzchar(names(args)))) {
    fail(op$name, " takes fewer arguments")
  } else {
    inputs <- args[match(seq_along(op$inputs), place, 0L)]
  }
  for (input in inputs) {
    if (!inherits(input, class)) {
      fail(op$name, " takes inputs of the class ", class, ", not '", class(input)[1L], "'")
    }
  }
  settings <- setting_texts(args[!is_input], op$shapes)
  for (key in op$open_ends) {
    if (!key %in% names(settings)) {
      settings[[key]] <- "None"
    }
  }
  list(inputs = inputs, settings = settings)
}

# One array, or a list of several. `settings` are texts.
run_operator <- function(name, inputs, settings = NULL, out = NULL) {
  results <- .Call(C_operator_invoke, name, inputs, settings, as_list(out))
  if (length(results) == 1L) results[[1L]] else results
}

# Arrays go by position, so after a gap one could be taken for another. A node takes its inputs by
# name, and refuses those that these settings have no use for.
check_gaps <- function(op, call) {
  keys <- names(call$inputs)
  if (any(keys != op$inputs[seq_along(keys)])) {
    add_node(op$name, sapply(keys, mx.symbol.Variable, simplify = FALSE), call$settings, op$name)
  }
}

invoke <- function(name, args, out = NULL) {
  op <- known_operators[[name]] %||% describe_operator(name)
  call <- split_arguments(op, args, "MXNDArray")
  check_gaps(op, call)
  if (op$has_ctx && length(call$inputs) == 0L && is.null(args[["ctx"]])) {
    call$settings[["ctx"]] <- format(if (is.mx.ndarray(out)) ctx(out) else mx.ctx.default())
  }
  result <- run_operator(name, call$inputs, call$settings, out)
  if (is.null(out)) result else invisible(result)
}

node_counts <- new.env()

# Such as fullyconnected0, and then fullyconnected1.
next_node_name <- function(operator) {
  stem <- tolower(operator)
  count <- node_counts[[stem]] %||% 0L
  node_counts[[stem]] <- count + 1L
  paste0(stem, count)
}

add_node <- function(operator, inputs, settings = NULL, name = NULL) {
  node <- .Call(C_operator_node, operator, settings)
  .Call(C_symbol_compose, node, name %||% next_node_name(operator), inputs)
}

compose <- function(operator, args, name = NULL) {
  op <- known_operators[[operator]] %||% describe_operator(operator)
  call <- split_arguments(op, args, "MXSymbol")
  add_node(operator, call$inputs, call$settings, name)
}
