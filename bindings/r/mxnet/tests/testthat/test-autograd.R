test_that("gradients are written, added and weighted", {
  x <- mx.nd.attach.grad(mx.nd.array(1:3))
  y <- mx.nd.attach.grad(mx.nd.array(4:6), "add")
  for (pass in 1:2) {
    mx.autograd.backward(mx.autograd.record(x * y), mx.nd.array(c(1, 0, 2)))
  }
  expect_values(mx.nd.grad(x), c(4, 0, 12))
  expect_values(mx.nd.grad(y), c(2, 0, 12))
  expect_null(mx.nd.grad(x + 1))
  expect_refusal(mx.autograd.backward(list(x, y), x), "2 heads, but 1")
})

test_that("pausing and detaching hide calls", {
  x <- mx.nd.attach.grad(mx.nd.array(3))
  y <- mx.autograd.record(x * mx.autograd.pause(x + 1) * mx.nd.detach(x))
  expect_values(mx.autograd.grad(y, list(x = x))$x, 12)
})

test_that("gradients have gradients", {
  x <- mx.nd.attach.grad(mx.nd.array(2))
  slope <- mx.autograd.record(mx.autograd.grad(x^3, x, create.graph = TRUE))
  mx.autograd.backward(slope)
  expect_values(mx.nd.grad(x), 12)
})

test_that("the modes end with their code, even after an error", {
  modes <- function() c(mx.autograd.is.recording(), mx.autograd.is.training())
  expect_identical(mx.autograd.record(modes(), train.mode = FALSE), c(TRUE, FALSE))
  expect_error(mx.autograd.record(stop("mine")), "mine")
  expect_identical(modes(), c(FALSE, FALSE))
})
