# The weight after two steps from 1, with the gradient 2 each time.
after_two_steps <- function(...) {
  weights <- list(w = mx.nd.ones(1), fixed = mx.nd.ones(1))
  update <- mx.opt.get.updater(mx.opt.create(...), weights)
  for (step in 1:2) {
    result <- update(weights, list(w = mx.nd.array(2), fixed = NULL))
  }
  expect_null(result$fixed)
  result$w
}

test_that("optimizers follow their formulas", {
  expect_values(after_two_steps("sgd", 0.1), 0.6)
  expect_values(after_two_steps("sgd", 0.1, momentum = 0.5), 0.5)
  expect_values(after_two_steps("sgd", 0.1, wd = 1), 0.43)
  expect_values(after_two_steps("sgd", 0.1, rescale.grad = 2, clip_gradient = 3), 0.4)
  expect_values(after_two_steps("nag", 0.1, momentum = 0.5), 0.35)
  expect_values(after_two_steps("adam", 0.1), 0.8)
  expect_values(after_two_steps("adagrad", 0.1), 0.9 - 0.1 / sqrt(2))
  expect_values(
    after_two_steps("rmsprop", 0.1, centered = FALSE, gamma1 = 0.5, epsilon = 0),
    1 - 0.2 / sqrt(2) - 0.2 / sqrt(3)
  )
  expect_values(
    after_two_steps("rmsprop", 0.1, gamma1 = 0.5, gamma2 = 0.5, epsilon = 0),
    0.7 - 0.2 / sqrt(0.75)
  )
  first <- 2 * sqrt(1 / 3)
  expect_values(after_two_steps("adadelta", 0.5, 1), 1 - first - sqrt(first^2 / 2 + 1))
  expect_refusal(mx.opt.create("sdg"), "must be one of")
  expect_refusal(mx.opt.adam(beta1 = NA), "beta1 must be one number")
})

test_that("schedules lower the rate", {
  every <- mx.lr_scheduler.FactorScheduler(1, 0.5, verbose = FALSE)
  expect_values(after_two_steps("sgd", 0.1, lr_scheduler = every), 0.7)
  floored <- mx.lr_scheduler.MultiFactorScheduler(c(1, 5), 0.1, 0.08)
  expect_message(expect_values(after_two_steps("sgd", 0.1, lr_scheduler = floored), 0.64), "0.08")
})

test_that("initializers go by names", {
  mx.set.seed(1)
  shapes <- list(a_weight = c(200, 100), a_bias = 2, b_gamma = 2, other = 1)
  params <- mx.init.create(mx.init.Xavier("gaussian", "in", 2), shapes)
  expect_named(params, names(shapes)[1:3])
  expect_equal(sd(as.vector(params$a_weight)), 0.1, tolerance = 0.03)
  expect_values(params$a_bias + params$b_gamma, c(1, 1))
  expect_refusal(mx.init.create(mx.init.normal(1), shapes, skip.unknown = FALSE), "'other'")
  made <- mx.model.init.params(mx.symbol.SoftmaxOutput(dense(2)), c(3, 1), NULL, mx.init.uniform(1))
  expect_named(made$arg.params, c("fc_weight", "fc_bias"))
})
