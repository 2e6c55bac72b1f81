# Metrics: the mean over the samples of what a function says of each batch.

new_metric <- function(name, feval, finish = identity) {
  list(
    init = function() c(total = 0, count = 0),
    update = function(label, pred, state) {
      value <- as_number(as.double(feval(label, pred)), paste("the value of the metric", name))
      state + c(value, 1) * last_dim(label %||% pred)
    },
    get = function(state) list(name = name, value = finish(state[["total"]] / state[["count"]]))
  )
}

mx.metric.custom <- function(name, feval) {
  as_string(name)
  as_function(feval)
  new_metric(name, feval)
}

# `measure` gets two vectors of one length.
paired_metric <- function(name, measure, finish = identity) {
  feval <- function(label, pred) {
    if (length(label) != length(pred)) {
      fail(name, ": there are ", length(label), " labels, but ", length(pred), " predictions")
    }
    mean(measure(as.double(label), as.double(pred)))
  }
  new_metric(name, feval, finish)
}

# `measure` gets a matrix with the scores of each label's classes in a row, and the right columns.
class_metric <- function(name, measure, finish = identity) {
  feval <- function(label, pred) {
    label <- as.double(label)
    scores <- as.array(pred)
    if (
      length(label) * nrow(scores) != length(scores) || !all(label %in% (seq_len(nrow(scores)) - 1))
    ) {
      fail(name, " needs a label from 0 to ", nrow(scores) - 1, " for each column of scores")
    }
    mean(measure(matrix(scores, nrow = length(label), byrow = TRUE), label + 1))
  }
  new_metric(name, feval, finish)
}

right_scores <- function(scores, classes) {
  scores[cbind(seq_along(classes), classes)]
}

# Of equal scores, the first counts as the highest. NaN is never right.
is_in_top <- function(k) {
  function(scores, classes) {
    right <- right_scores(scores, classes)
    ahead <- rowSums(scores > right | (scores == right & col(scores) < classes))
    !is.na(ahead) & ahead < k
  }
}

mx.metric.accuracy <- class_metric("accuracy", is_in_top(1))
mx.metric.top_k_accuracy <- class_metric("top_k_accuracy", is_in_top(5))
mx.metric.Perplexity <- class_metric(
  "Perplexity",
  function(scores, classes) -log(pmax(right_scores(scores, classes), 1e-15)),
  exp
)
mx.metric.mse <- paired_metric("mse", function(label, pred) (label - pred)^2)
mx.metric.rmse <- paired_metric("rmse", function(label, pred) (label - pred)^2, sqrt)
mx.metric.mae <- paired_metric("mae", function(label, pred) abs(label - pred))
mx.metric.rmsle <- paired_metric(
  "rmsle",
  function(label, pred) (log1p(label) - log1p(pred))^2,
  sqrt
)
mx.metric.logistic_acc <- paired_metric("accuracy", function(label, pred) (pred > 0.5) == label)
mx.metric.logloss <- paired_metric("logloss", function(label, pred) {
  -label * log(pmax(pred, 1e-15)) - (1 - label) * log(pmax(1 - pred, 1e-15))
})
