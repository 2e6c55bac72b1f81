# Gradients of recorded calls.

gradient_requests <- c(null = 0L, write = 1L, add = 3L)

with_modes <- function(is_recording, is_training, expr) {
  previous <- .Call(C_autograd_modes)
  on.exit(.Call(C_autograd_set_modes, previous))
  .Call(C_autograd_set_modes, c(is_recording, is_training))
  expr
}

mx.autograd.record <- function(expr, train.mode = TRUE) {
  with_modes(TRUE, as_flag(train.mode), expr)
}

mx.autograd.pause <- function(expr, train.mode = FALSE) {
  with_modes(FALSE, as_flag(train.mode), expr)
}

mx.autograd.is.recording <- function() {
  .Call(C_autograd_modes)[1L]
}

mx.autograd.is.training <- function() {
  .Call(C_autograd_modes)[2L]
}

zeros_like <- function(nd) {
  mx.autograd.pause(run_operator("zeros_like", list(nd)))
}

mx.nd.attach.grad <- function(nd, grad.req = "write") {
  request <- gradient_requests[[as_choice(grad.req, names(gradient_requests))]]
  .Call(C_autograd_mark, nd, zeros_like(nd), request)
  invisible(nd)
}

mx.nd.grad <- function(nd) {
  .Call(C_autograd_gradient, nd)
}

mx.nd.detach <- function(nd) {
  .Call(C_autograd_detach, nd)
}

run_backward <- function(heads, head.grads, variables, flags) {
  heads <- as_list(heads)
  head.grads <- as_list(head.grads)
  if (!is.null(head.grads) && length(head.grads) != length(heads)) {
    fail("there are ", length(heads), " heads, but ", length(head.grads), " head.grads")
  }
  .Call(C_autograd_backward, heads, head.grads, variables, flags)
}

mx.autograd.backward <- function(
  heads,
  head.grads = NULL,
  retain.graph = FALSE,
  train.mode = TRUE
) {
  run_backward(heads, head.grads, NULL, c(as_flag(retain.graph), FALSE, as_flag(train.mode)))
  invisible()
}

mx.autograd.grad <- function(
  heads,
  variables,
  head.grads = NULL,
  retain.graph = create.graph,
  create.graph = FALSE,
  train.mode = TRUE
) {
  if (length(as_list(variables)) == 0L) {
    fail("there are no variables")
  }
  flags <- c(as_flag(retain.graph), as_flag(create.graph), as_flag(train.mode))
  gradients <- run_backward(heads, head.grads, as_list(variables), flags)
  if (is.list(variables)) structure(gradients, names = names(variables)) else gradients[[1L]]
}
