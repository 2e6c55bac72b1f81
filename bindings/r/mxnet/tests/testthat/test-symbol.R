test_that("symbols list their parts and infer shapes", {
  net <- mx.symbol.BatchNorm(dense(3), name = "bn")
  expect_identical(arguments(net), c("data", "fc_weight", "fc_bias", "bn_gamma", "bn_beta"))
  shapes <- mx.symbol.infer.shape(net, data = c(5, 7))
  expect_identical(shapes$arg.shapes$fc_weight, c(5L, 3L))
  expect_identical(shapes$out.shapes, list(bn_output = c(3L, 7L)))
  expect_named(shapes$aux.shapes, net$auxiliary.states)
  expect_null(net$infer.shape(list(fc_bias = 3)))
  expect_refusal(mx.symbol.infer.shape(net, date = 1), "date")
  expect_identical(outputs(internals(net)[["fc_output"]]), "fc_output")
  expect_identical(
    outputs(mx.symbol.Group(c(net, children(net)[[1]]))),
    c("bn_output", "fc_output")
  )
  expect_refusal(net[[2]], "no output '2'")
  expect_refusal(net$colour, "no field")
})

test_that("nodes without names get different ones", {
  expect_length(unique(arguments(dense(2, NULL, dense(2, NULL)))), 5)
})

test_that("replacing variables leaves the original", {
  net <- dense(3)
  expect_identical(arguments(mx.apply(net, data = mx.symbol.Variable("x")))[1], "x")
  expect_identical(arguments(net)[1], "data")
})

test_that("files have Sennit's order", {
  file <- tempfile()
  mx.symbol.save(mx.symbol.reshape(mx.symbol.Variable("x"), c(2, 3)), file)
  expect_match(mx.symbol.load(file)$as.json(), "(3, 2)", fixed = TRUE)
  expect_refusal(mx.symbol.load.json("{"), "JSON")
})

test_that("executors compute outputs and gradients", {
  net <- 1 - 2 * dense(1)
  exec <- mx.simple.bind(net, mx.cpu(), "write", fixed.param = "fc_bias", data = c(2, 2))
  mx.exec.update.arg.arrays(exec, list(diag(2), mx.nd.array(matrix(3:4)), 1))
  mx.exec.forward(exec)
  mx.exec.backward(exec, mx.nd.array(matrix(c(1, 10), 1)))
  expect_equal(
    lapply(exec$grad.arrays, as.vector),
    list(data = NULL, fc_weight = c(-2, -20), fc_bias = NULL)
  )

  copy <- exec$outputs[[1]]
  own <- exec$ref.outputs[[1]]
  mx.exec.update.arg.arrays(
    exec,
    list(fc_bias = 0, data = NULL),
    match.name = TRUE,
    skip.null = TRUE
  )
  mx.exec.forward(exec, is.train = FALSE)
  expect_values(copy, c(-7, -9))
  expect_values(own, c(-5, -7))

  expect_refusal(mx.exec.update.arg.arrays(exec, list(fc_bias = 0)), "match.name")
  expect_refusal(mx.exec.update.arg.arrays(exec, list(data = 1:4), TRUE), "dims 2 x 2, not 4")
  expect_refusal(mx.exec.update.arg.arrays(exec, list(date = 1), TRUE), "no 'date'")
  expect_refusal(mx.simple.bind(net, fixed.param = "w", data = c(2, 2)), "no argument 'w'")
})

test_that("data gets a gradient on request", {
  exec <- mx.simple.bind(mx.symbol.Variable("data") * 3, grad.req = c(data = "write"), data = 1)
  mx.exec.forward(exec)
  mx.exec.backward(exec)
  expect_values(exec$grad.arrays$data, 3)
})
