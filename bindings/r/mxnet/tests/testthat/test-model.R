flowers <- scale(iris[1:4])
species <- as.integer(iris$Species) - 1
classifier <- mx.symbol.SoftmaxOutput(dense(3, "out", mx.symbol.BatchNorm(dense(8))), name = "sm")

fit <- function(..., X = flowers, y = species, num.round = 5, verbose = FALSE) {
  mx.set.seed(1)
  mx.model.FeedForward.create(
    classifier,
    X,
    y,
    ...,
    num.round = num.round,
    array.batch.size = 16,
    learning.rate = 0.1,
    momentum = 0.9,
    verbose = verbose
  )
}

test_that("a classifier learns, and its metric leaves out the padding", {
  logger <- mx.metric.logger$new()
  model <- fit(
    eval.data = list(data = flowers, label = species),
    eval.metric = mx.metric.accuracy,
    epoch.end.callback = mx.callback.log.train.metric(1, logger)
  )
  scores <- predict(model, flowers)
  expect_identical(dim(scores), c(3L, 150L))
  accuracy <- mean(max.col(t(scores), "first") - 1 == species)
  expect_gt(accuracy, 0.85)
  expect_equal(logger$eval[5], accuracy)
  expect_length(logger$train, 5)
  expect_equal(predict(model, t(flowers), array.batch.size = 7), scores, tolerance = 1e-5)
  expect_equal(predict(fit(X = t(flowers)), flowers), scores, tolerance = 1e-5)
})

test_that("a regression finds its coefficients, with a custom metric", {
  metric <- mx.metric.custom("gap", function(label, pred) mean(abs(label - mx.nd.reshape(pred, 0))))
  net <- mx.symbol.LinearRegressionOutput(dense(1))
  messages <- capture_messages(
    model <- mx.model.FeedForward.create(
      net,
      flowers[, 1:2],
      flowers[, 1:2] %*% c(2, -1) + 3,
      num.round = 30,
      learning.rate = 0.5,
      eval.metric = metric,
      array.layout = "rowmajor"
    )
  )
  expect_values(model$arg.params$fc_weight, c(2, -1))
  expect_match(messages[30], "[30] Train-gap=", fixed = TRUE)
})

test_that("models survive files and saveRDS, and training resumes", {
  prefix <- tempfile()
  model <- fit(num.round = 2, epoch.end.callback = mx.callback.save.checkpoint(prefix, 2))
  expect_false(file.exists(paste0(prefix, "-0001.params")))
  loaded <- mx.model.load(prefix, 2)
  expect_identical(predict(loaded, flowers), predict(model, flowers))
  restored <- mx.unserialize(unserialize(serialize(mx.serialize(model), NULL)))
  expect_identical(predict(restored, flowers), predict(model, flowers))

  tuned <- fit(
    arg.params = loaded$arg.params,
    aux.params = loaded$aux.params,
    fixed.param = "fc_weight"
  )
  expect_identical(as.array(tuned$arg.params$fc_weight), as.array(model$arg.params$fc_weight))
  expect_false(identical(
    as.array(tuned$arg.params$out_weight),
    as.array(model$arg.params$out_weight)
  ))

  model$symbol <- internals(model$symbol)[["fc_output"]]
  expect_refusal(predict(model, flowers), "allow.extra.params")
  expect_identical(dim(predict(model, flowers, allow.extra.params = TRUE)), c(8L, 150L))
  loaded$arg.params$out_bias <- NULL
  expect_refusal(predict(loaded, flowers), "out_bias")
})

test_that("callbacks report and stop", {
  rounds_with <- function(callback, metric) {
    rounds <- 0
    count <- function(iteration, nbatch, env) rounds <<- iteration
    validation <- list(data = flowers, label = species)
    fit(eval.data = validation, eval.metric = metric, epoch.end.callback = list(callback, count))
    rounds
  }
  constant <- mx.metric.custom("one", function(label, pred) 1)
  expect_equal(rounds_with(mx.callback.early.stop(bad.steps = 2), constant), 3)
  expect_equal(rounds_with(mx.callback.early.stop(eval.metric = 2), constant), 1)
  expect_equal(rounds_with(mx.callback.early.stop(2, maximize = TRUE), constant), 5)
  speedometer <- mx.callback.log.speedometer(16, 10)
  expect_message(
    fit(num.round = 1, verbose = TRUE, batch.end.callback = speedometer),
    "samples/sec"
  )
})

test_that("mistakes in training are named", {
  expect_refusal(fit(X = iris[1:4]), "data.matrix")
  expect_refusal(fit(y = iris$Species), "'factor'")
  expect_refusal(fit(y = 1:7), "7 labels")
  expect_refusal(fit(X = diag(3), y = 0:2), "array.layout")
  expect_refusal(fit(ctx = list(mx.cpu(0), mx.cpu(1))), "one device")
  expect_refusal(fit(eval.metric = "accuracy"), "must be a metric")
  expect_refusal(fit(eval.data = list(data = flowers, label = species)), "must be a metric")
  expect_refusal(fit(epoch.end.callback = 3), "epoch.end.callback must be a function")
  expect_refusal(fit(initializer = "Xavier"), "initializer must be a function")
  expect_refusal(mx.model.save(1, tempfile(), 1), "model must be")
  expect_refusal(mx.model.load(NA, 1), "prefix must be one string")
  expect_refusal(fit(kvstore = "dist_sync"), "kvstore")
  expect_refusal(fit(y = species + 1, eval.metric = mx.metric.accuracy), "from 0 to 2")
})

test_that("metrics follow their formulas", {
  value <- function(metric, label, pred) {
    metric$get(metric$update(mx.nd.array(label), mx.nd.array(pred), metric$init()))$value
  }
  pred <- c(0.75, 0.75)
  expect_equal(value(mx.metric.mse, 0:1, pred), 0.3125)
  expect_equal(value(mx.metric.rmse, 0:1, pred), sqrt(0.3125))
  expect_equal(value(mx.metric.mae, 0:1, pred), 0.5)
  expect_equal(value(mx.metric.rmsle, 0, 1), log(2))
  expect_equal(value(mx.metric.logistic_acc, 0:1, pred), 0.5)
  expect_equal(value(mx.metric.logloss, 0:1, pred), -log(0.25 * 0.75) / 2)
  scores <- matrix(6:1 / 32, 6, 2)
  expect_equal(value(mx.metric.top_k_accuracy, 4:5, scores), 0.5)
  expect_equal(value(mx.metric.Perplexity, c(2, 5), scores), 16)
})

test_that("iterators give every sample once, and pad the last batch", {
  labels_of <- function(iterator) {
    iterator$reset()
    labels <- NULL
    while (iterator$iter.next()) {
      batch <- iterator$value()
      expect_equal(as.array(batch$data)[1, ], 10 * as.vector(batch$label))
      labels <- c(labels, head(as.vector(batch$label), 2 - iterator$num.pad()))
    }
    labels
  }
  data <- rbind(1:9 * 10, 0)
  shuffled <- mx.io.arrayiter(data, 1:9, 2, shuffle = TRUE)
  expect_equal(sort(labels_of(shuffled)), 1:9)
  expect_false(identical(labels_of(shuffled), labels_of(shuffled)))

  files <- tempfile(c("data", "label"))
  write(data, files[1], 2, sep = ",")
  write(1:9, files[2], 1)
  csv <- mx.io.CSVIter(data.csv = files[1], data.shape = 2, label.csv = files[2], batch.size = 2)
  expect_equal(labels_of(csv), 1:9)
  expect_refusal(mx.io.CSVIter(data.cvs = files[1]), "no setting 'data_cvs'")
})
