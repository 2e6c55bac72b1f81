test_that("closed and restored objects are errors to use", {
  net <- mx.symbol.Variable("data") + 1
  uses <- list(
    list(mx.nd.ones(2), as.array, dim, exp, function(x) x + x, mx.nd.grad),
    list(net + 1, arguments, mx.symbol.exp, function(x) mx.simple.bind(x, data = 1)),
    list(mx.simple.bind(net, data = 1), mx.exec.forward, function(x) x$ref.arg.arrays),
    list(mx.predictor(net, list(), 1), function(x) predict(x, 1)),
    list(mx.io.arrayiter(1:4), function(x) x$iter.next() && is.list(x$value()))
  )
  for (each in uses) {
    restored <- unserialize(serialize(each[[1]], NULL))
    close(each[[1]])
    close(each[[1]])
    for (use in each[-1]) {
      expect_refusal(use(each[[1]]), "is closed")
      expect_refusal(use(restored), "readRDS")
    }
    expect_output(str(restored))
  }
  expect_output(print(uses[[1]][[1]]), "<MXNDArray: closed>")
})

test_that("a class alone makes no handle", {
  expect_refusal(as.array(structure(list(), class = "MXNDArray")), "expected an MXNDArray")
  expect_refusal(mx.exec.forward(mx.nd.ones(1)), "expected an MXExecutor")
})

test_that("large temporaries do not pile up", {
  live <- 0
  peak <- 0
  x <- mx.nd.zeros(2^23) # 32 MiB
  for (i in 1:60) {
    x <- x + 1
    reg.finalizer(x, function(array) live <<- live - 1)
    live <- live + 1
    peak <- max(peak, live)
  }
  expect_lte(peak, (256 + 64) / 32 + 2)
  expect_values(max(x), 60)
})
