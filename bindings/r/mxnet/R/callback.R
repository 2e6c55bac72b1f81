# Functions that training calls after each batch or round.

mx.metric.logger <- list(new = function() list2env(list(train = numeric(), eval = numeric())))

metric_value <- function(env, state) {
  if (!is.null(state)) env$metric$get(state)$value
}

report_metric <- function(prefix, metric, state) {
  result <- metric$get(state)
  message(prefix, "-", result$name, "=", result$value)
}

mx.callback.log.train.metric <- function(period, logger = NULL) {
  as_count(period)
  if (!is.null(logger) && !is.environment(logger)) {
    fail("logger must come from mx.metric.logger$new()")
  }
  function(iteration, nbatch, env, verbose = TRUE) {
    if (nbatch %% period != 0 || is.null(env$metric)) {
      return(TRUE)
    }
    if (verbose && nbatch > 0) {
      report_metric(paste0("Batch [", nbatch, "] Train"), env$metric, env$train.metric)
    }
    if (!is.null(logger)) {
      logger$train <- c(logger$train, metric_value(env, env$train.metric))
      logger$eval <- c(logger$eval, metric_value(env, env$eval.metric))
    }
    TRUE
  }
}

mx.callback.log.speedometer <- function(batch.size, frequency = 50) {
  as_count(batch.size)
  as_count(frequency)
  since <- NULL
  function(iteration, nbatch, env, verbose = TRUE) {
    now <- c(batch = nbatch, time = proc.time()[["elapsed"]])
    if (nbatch <= 1 || is.null(since)) {
      since <<- now
    } else if (nbatch %% frequency == 0) {
      speed <- batch.size * (now - since)[["batch"]] / (now - since)[["time"]]
      if (verbose) {
        message("Batch [", nbatch, "] Speed: ", round(speed), " samples/sec")
      }
      since <<- now
    }
    TRUE
  }
}

mx.callback.save.checkpoint <- function(prefix, period = 1) {
  as_string(prefix)
  as_count(period)
  function(iteration, nbatch, env, verbose = TRUE) {
    if (iteration %% period == 0) {
      mx.model.save(env$model, prefix, iteration)
    }
    TRUE
  }
}

mx.callback.early.stop <- function(
  train.metric = NULL,
  eval.metric = NULL,
  bad.steps = NULL,
  maximize = FALSE,
  verbose = FALSE
) {
  direction <- if (as_flag(maximize)) 1 else -1
  is_reported <- as_flag(verbose)
  goals <- Filter(Negate(is.null), list(train.metric = train.metric, eval.metric = eval.metric))
  goals <- Map(as_number, goals, names(goals))
  patience <- if (is.null(bad.steps)) Inf else as_count(bad.steps)
  score <- function(env, field) {
    value <- metric_value(env, env[[field]])
    direction * (value %||% fail("early stopping needs eval.metric, and eval.data to validate"))
  }
  function(iteration, nbatch, env, verbose = TRUE) {
    is_reached <- vapply(
      names(goals),
      function(field) score(env, field) > direction * goals[[field]],
      NA
    )
    # Kept in `env`, so that one callback can serve several trainings.
    if (is.finite(patience)) {
      env$scores <- c(env$scores, score(env, "eval.metric"))
    }
    rounds_since_best <- length(env$scores) - max(which.max(env$scores), 0L)
    stops <- any(is_reached, na.rm = TRUE) || rounds_since_best >= patience
    if (stops && is_reported) {
      message("Stopping early, after round ", iteration)
    }
    !stops
  }
}
