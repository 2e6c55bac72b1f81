# Devices.

device_kinds <- c(cpu = 1L, gpu = 2L, cpu_pinned = 3L, cpu_shared = 5L)

new_context <- function(device, id) {
  structure(
    list(device = device, device_id = id, device_typeid = device_kinds[[device]]),
    class = "MXContext"
  )
}

mx.cpu <- function(dev.id = 0) {
  new_context("cpu", as_count(dev.id, least = 0))
}

mx.gpu <- function(dev.id = 0) {
  new_context("gpu", as_count(dev.id, least = 0))
}

is.mx.context <- function(x) {
  inherits(x, "MXContext")
}

defaults <- list2env(list(ctx = new_context("cpu", 0L)))

mx.ctx.default <- function(new = NULL) {
  if (is.null(new)) {
    return(defaults$ctx)
  }
  invisible(defaults$ctx <- as_context(new))
}

as_context <- function(ctx) {
  if (is.null(ctx)) {
    return(mx.ctx.default())
  }
  if (!is.mx.context(ctx) && is.list(ctx) && length(ctx) == 1L) {
    ctx <- ctx[[1L]]
  }
  if (!is.mx.context(ctx)) {
    fail("ctx must be one device, such as mx.cpu() or mx.gpu(0)")
  }
  ctx
}

# As the glue takes a device.
device_numbers <- function(ctx) {
  ctx <- unclass(as_context(ctx))
  as.integer(c(ctx$device_typeid, ctx$device_id))[1:2]
}

format.MXContext <- function(x, ...) {
  sprintf("%s(%d)", x$device, x$device_id)
}

print.MXContext <- function(x, ...) {
  cat("mx.", format(x), "\n", sep = "")
  invisible(x)
}
