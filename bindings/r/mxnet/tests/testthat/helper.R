expect_refusal <- function(code, pattern) {
  expect_error(code, pattern, class = "mxnet_error")
}

expect_values <- function(array, expected) {
  expect_equal(as.vector(array), as.vector(expected), tolerance = 1e-5)
}

dense <- function(size, name = "fc", data = mx.symbol.Variable("data")) {
  mx.symbol.FullyConnected(data, num_hidden = size, name = name)
}
