# What the objects that own a handle have in common.

is_open <- function(object) {
  .Call(C_handle_is_open, object)
}

close_handle <- function(con, ...) {
  refuse_dots(...)
  .Call(C_handle_close, con)
  attr(con, "parts") <- NULL # Attributes of external pointers change in place.
  invisible()
}

close.MXExecutor <- close_handle
close.MXNDArray <- close_handle
close.MXPredictor <- close_handle
close.MXSymbol <- close_handle

# What R keeps beside the handle of an executor or predictor.
parts_of <- function(object, class) {
  .Call(C_handle_check, object, class)
  attr(object, "parts")
}

# `details` is evaluated only for an open object.
print_handle <- function(object, details) {
  cat(
    "<",
    class(object),
    if (is_open(object)) paste0(": ", details) else ": closed",
    ">\n",
    sep = ""
  )
  invisible(object)
}
