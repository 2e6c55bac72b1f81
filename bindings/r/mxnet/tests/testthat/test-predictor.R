test_that("a predictor takes and gives R's arrays", {
  weight <- matrix(1:6, 3)
  params <- list("arg:fc_weight" = mx.nd.array(weight), fc_bias = mx.nd.ones(2))
  predictor <- mx.predictor(dense(2), params, c(3, 4))
  x <- matrix(1:12, 3)
  expect_equal(predict(predictor, x), t(weight) %*% x + 1)
  expect_equal(predict(predictor, list(data = 1:12)), t(weight) %*% x + 1)
  expect_refusal(predict(predictor, t(x)), "dims 3 x 4, not 4 x 3")
  expect_refusal(predict(predictor, 1:3), "12 elements, not 3")
  expect_refusal(predict(predictor, replace(x, 5, NA)), "NA at element 5")
  expect_refusal(predict(predictor, x, type = "class"), "'type'")
  expect_refusal(mx.predictor(dense(2), params[1], c(3, 4)), "fc_bias")
  expect_refusal(mx.predictor(dense(2), "absent.params", c(3, 4)), "absent.params")
})

test_that("several inputs and outputs go by name", {
  a <- mx.symbol.Variable("a")
  b <- mx.symbol.Variable("b")
  net <- mx.symbol.Group(mx.symbol.elemwise_sub(a, b, name = "gap"), mx.symbol.exp(b, name = "e"))
  predictor <- mx.predictor(net, list(), list(a = 1, b = 1))
  expect_equal(
    predict(predictor, list(b = 0, a = 5)),
    list(gap_output = array(5), e_output = array(1))
  )
  expect_refusal(predict(predictor, 1), "names 'a', 'b'")
})
