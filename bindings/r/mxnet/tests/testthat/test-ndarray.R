test_that("arrays keep R's values and dims", {
  values <- array(1:24 / 4, 2:4)
  a <- mx.nd.array(values)
  expect_identical(as.array(a), values)
  expect_identical(c(dim(a), length(a)), c(2L, 3L, 4L, 24L))
  expect_values(mx.nd.shape.array(a), 4:2)
  expect_identical(as.matrix(mx.nd.array(c(TRUE, FALSE))), matrix(c(1, 0)))
  expect_identical(as.numeric(mx.nd.array(c(NaN, Inf))), c(NaN, Inf))
  expect_identical(as.integer(mx.nd.array(1:2)), 1:2)
  expect_identical(as.logical(mx.nd.array(0:1)), c(FALSE, TRUE))
  expect_true(anyNA(mx.nd.array(c(1, NaN))))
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

test_that("arithmetic on integers is R's", {
  values <- list(int32 = c(-3, 2), uint8 = c(200, 100), bool = c(1, 1))
  # fmt: skip
  functions <- c(
    \(x) x %/% 2, \(x) 7 %/% x, \(x) x * 0.5, \(x) 1 / x, \(x) x^-1, \(x) x + x, \(x) -x,
    \(x) x > -1.5, \(x) x %% 0, \(x) sqrt(abs(x)), floor, sum, prod, mean
  )
  for (dtype in names(values)) {
    for (f in functions) {
      expect_values(f(mx.nd.array(values[[dtype]], dtype = dtype)), as.double(f(values[[dtype]])))
    }
  }
  mixed <- mx.nd.array(1:2, dtype = "int32") * mx.nd.array(c(0.5, 0.5))
  expect_identical(list(mx.nd.dtype(mixed), as.vector(mixed)), list("float32", c(0.5, 1)))
})

test_that("a reduction's result is a number to other arrays", {
  values <- matrix(c(1, 2, 4, 8, 3, 6), 2)
  x <- mx.nd.array(values)
  for (name in names(binary_operators)) {
    f <- get(name)
    expect_values(f(x, mean(x)), as.double(f(values, 4)))
    expect_values(f(mean(x), x), as.double(f(4, values)))
  }
  expect_identical(dim(x / max(x)), dim(values))
})

test_that("arithmetic and reductions on symbols are those on arrays", {
  f <- function(x) mean(x * 0.5 + x / 2) + sum(x > 1.5)
  data <- mx.nd.cast(mx.nd.array(1:3), "int32")
  exec <- bind(f(mx.symbol.Variable("data")), NULL, list(data = 3), like = list(data = data))
  mx.exec.update.arg.arrays(exec, list(data = data))
  mx.exec.forward(exec, FALSE)
  expect_values(exec$outputs[[1L]], f(1:3))
})

test_that("arrays may be empty, or have no dims", {
  empty <- matrix(0, 0, 3)
  for (a in list(mx.nd.array(empty), mx.nd.zeros(c(0, 3)), mx.runif(c(0, 3)))) {
    expect_identical(as.array(mx.nd.copyto(a + 1, mx.cpu())), empty)
  }
  expect_identical(as.vector(mx.nd.array(integer(), dtype = "int32")), numeric())
  expect_values(mx.nd.copyto(mx.nd.internal.np.sum(mx.nd.ones(3)), mx.cpu()), 3)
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
