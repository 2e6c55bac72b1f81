test_that("whole numbers are reversed, and keep their values", {
  values <- array(1:24, 2:4)
  a <- mx.nd.array(values)
  expect_identical(dim(mx.nd.reshape(a, c(-1, 0))), c(6L, 4L))
  expect_values(mx.nd.sum(a, axis = 0), rowSums(values, dims = 2))
  expect_values(mx.nd.sum(a, axis = -1), colSums(values))
  expect_values(mx.nd.slice(a, begin = c(1, 0, 2), end = list(NULL, 2, 3)), values[2, 1:2, 3])
  expect_identical(dim(mx.nd.reshape(a, "(3, 8)")), c(8L, 3L))
  pooled <- mx.nd.Pooling(mx.nd.ones(c(8, 8, 1, 1)), kernel = c(4, 2), stride = c(4, 2))
  expect_identical(dim(pooled), c(2L, 4L, 1L, 1L))
  m <- matrix(1:6, 2)
  expect_values(mx.nd.dot(mx.nd.array(t(m)), mx.nd.array(m)), m %*% t(m))
})

test_that("other numbers are not reversed, and are exact", {
  image <- mx.nd.zeros(c(1, 1, 3))
  expect_values(mx.nd.internal.image.normalize(image, mean = c(1, 2, 3)), -(1:3))
  expect_identical(as.vector(mx.nd.zeros(1, dtype = "float64") + 1 / 3), 1 / 3)
  expect_values(mx.nd.clip(mx.nd.array(c(-1, 1)), 0, Inf), 0:1)
})

test_that("arguments go by position, and by name with dots or underscores", {
  a <- mx.nd.array(c(-2, 3))
  expect_values(mx.nd.Activation(a, "relu"), c(0, 3))
  expect_values(mx.nd.Activation(act.type = "relu", data = a), c(0, 3))
  expect_values(mx.nd.broadcast.sub(rhs = a, lhs = a * 3), c(-4, 6))
  expect_values(mx.nd.concat(list(a, a), num.args = 2, dim = 0), c(-2, 3, -2, 3))
  expect_values(mx.nd.add.n(a, a, a), c(-6, 9))
  expect_equal(lapply(mx.nd.split(a, num_outputs = 2, axis = 0), as.vector), list(-2, 3))
  mx.nd.square(a, out = a)
  expect_values(a, c(4, 9))
})

test_that("bad arguments are refused", {
  a <- mx.nd.ones(2)
  expect_refusal(mx.nd.Activation(a, "gentle"), "gentle")
  expect_refusal(mx.nd.Activation(a), "act_type")
  expect_refusal(mx.nd.Activation(a, act_type = "relu", act.type = "tanh"), "twice")
  expect_refusal(mx.nd.sum(a, colour = 1), "colour")
  expect_refusal(mx.nd.sum(a, axis = NA), "axis cannot be NA")
  expect_refusal(mx.nd.sum(a, axis = 0.5), "0.5")
  expect_refusal(mx.nd.sum(a, axis = a), "axis cannot be of the class 'MXNDArray'")
  expect_refusal(mx.nd.sum(1:2), "class MXNDArray, not 'integer'")
  expect_refusal(mx.nd.exp(a, a), "fewer arguments")
  expect_refusal(mx.nd.exp(a, out = 1), "expected an MXNDArray")
  expect_refusal(mx.symbol.exp(a), "class MXSymbol, not 'MXNDArray'")
})

test_that("an input is never taken for another", {
  x <- mx.nd.ones(c(1, 1))
  expect_refusal(mx.nd.FullyConnected(x, bias = x, num_hidden = 1, no_bias = TRUE), "bias")
  loss <- function(...) mx.nd.ctc.loss(mx.nd.zeros(c(2, 1, 2)), x, NULL, mx.nd.ones(1), ...)
  expect_values(loss(use_label_lengths = TRUE), -log(0.75))
  expect_refusal(loss(use_data_lengths = TRUE), "label_lengths")
})

test_that("NULL is the open end of a slice", {
  expect_values(mx.nd.slice.axis(mx.nd.array(1:3), axis = 0, begin = 1, end = NULL), 2:3)
})
