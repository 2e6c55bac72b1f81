test_that("arrays keep R's values and dims", {
  values <- array(1:24 / 4, 2:4)
  a <- mx.nd.array(values)
  expect_identical(as.array(a), values)
  expect_identical(c(dim(a), length(a)), c(2L, 3L, 4L, 24L))
  expect_values(mx.nd.shape.array(a), 4:2)
  expect_identical(as.matrix(mx.nd.array(c(TRUE, FALSE))), matrix(c(1, 0)))
  expect_identical(as.numeric(mx.nd.array(c(NaN, Inf))), c(NaN, Inf))
  expect_output(print(mx.nd.ones(2)), "[1] 1 1", fixed = TRUE)
})

test_that("arrays have types and devices", {
  expect_identical(as.vector(mx.nd.array(pi, dtype = "float64")), pi)
  for (dtype in c("float16", "bfloat16", "uint8", "int8", "int32", "int64", "bool")) {
    copy <- mx.nd.copyto(mx.nd.array(0:1, dtype = dtype), mx.cpu(1))
    expect_identical(list(mx.nd.dtype(copy), ctx(copy)), list(dtype, mx.cpu(1)))
    expect_values(copy, 0:1)
  }
  expect_values(mx.nd.cast.storage(mx.nd.array(diag(2)), "csr"), diag(2))
  mx.ctx.default(mx.cpu(2))
  on.exit(mx.ctx.default(mx.cpu()))
  expect_identical(ctx(mx.nd.random.normal(shape = 2)), mx.cpu(2))
})

test_that("what is no array of numbers is refused", {
  expect_refusal(mx.nd.array(c(1, NA)), "NA at element 2")
  expect_refusal(mx.nd.array(c(NaN, NA), dtype = "float64"), "NA at element 2")
  expect_refusal(mx.nd.array(NA_integer_), "NA")
  expect_refusal(mx.nd.array("1"), "'character'")
  expect_refusal(mx.nd.array(factor(1:2)), "'factor'")
  expect_refusal(mx.nd.array(iris), "data.matrix")
  expect_refusal(mx.nd.array(numeric()), "must have elements")
  expect_refusal(mx.nd.array(256, dtype = "uint8"), "uint8 cannot hold the value 256")
  expect_refusal(mx.nd.array(0.5, dtype = "int32"), "cannot hold")
  expect_refusal(mx.nd.zeros(c(2, NA)), "whole numbers")
  expect_refusal(mx.nd.zeros(2, "cpu"), "one device")
})

test_that("arithmetic agrees with R's", {
  x <- c(-3.5, 0, 2, 5)
  y <- c(2, 1, 2, -3)
  for (name in c(
    "+",
    "-",
    "*",
    "/",
    "^",
    "%%",
    "%/%",
    "==",
    "!=",
    "<",
    "<=",
    ">",
    ">=",
    "&",
    "|"
  )) {
    f <- get(name)
    expect_values(f(mx.nd.array(x), mx.nd.array(y)), as.double(f(x, y)))
    expect_values(f(mx.nd.array(x), 2), as.double(f(x, 2)))
    expect_values(f(2, mx.nd.array(y)), as.double(f(2, y)))
  }
  for (f in c(`-`, `+`, `!`, sum, prod, min, max, mean)) {
    expect_values(f(mx.nd.array(x)), as.double(f(x)))
  }
  for (name in names(math_operators)) {
    values <- c(0.25, 0.75) + (name == "acosh")
    expect_values(get(name)(mx.nd.array(values)), get(name)(values))
  }
  expect_values(log(mx.nd.array(8), 2), 3)
  expect_refusal(mx.nd.ones(3) + mx.nd.ones(c(1, 3)), "non-conformable arrays: 3 and 1 x 3")
  expect_refusal(mx.nd.ones(2) + 1:2, "one number")
  expect_refusal(mx.nd.ones(2) + NA_real_, "not NA")
  expect_refusal(mx.nd.ones(2) + mx.symbol.Variable("x"), "expected an MXNDArray")
  expect_refusal(round(mx.nd.ones(2)), "not defined")
})

test_that("arithmetic on integers is R's or is refused", {
  a <- mx.nd.array(c(-3, 3), dtype = "int32")
  expect_values(a %/% 2, c(-2, 1))
  expect_values(7 %/% a, c(-3, 2))
  expect_values(abs(a) * 2, c(6, 6))
  expect_refusal(a * 0.5, "int32 cannot hold the value 0.5")
  expect_refusal(1 / a, "floating type")
  expect_refusal(sqrt(a), "floating type")
  expect_refusal(mean(a), "floating type")
})

test_that("files keep arrays and names", {
  file <- tempfile()
  mx.nd.save(list(a = mx.nd.array(matrix(1:6, 2)), "\u00e9" = mx.nd.ones(1)), file)
  loaded <- mx.nd.load(file)
  expect_named(loaded, c("a", "\u00e9"))
  expect_equal(as.array(loaded$a), matrix(1:6, 2))
  mx.nd.save(loaded$a, file)
  expect_named(mx.nd.load(file), NULL)
  expect_refusal(mx.nd.save(list(1), file), "expected an MXNDArray")
  expect_refusal(mx.nd.load(paste0(file, "-absent")), "-absent")
  expect_refusal(mx.nd.load(NA_character_), "one string")
})

test_that("a seed repeats the draws", {
  draw <- function(seed) {
    mx.set.seed(seed)
    as.vector(mx.runif(100, 2, 3))
  }
  expect_identical(draw(1), draw(1))
  expect_false(identical(draw(1), draw(2)))
  expect_true(all(draw(1) >= 2 & draw(1) <= 3))
})
