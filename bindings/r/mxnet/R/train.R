# Training a symbol on batches.

# Labels with their samples last.
oriented_labels <- function(y, count, is_by_row) {
  if (!is.matrix(y) || nrow(y) != count || (ncol(y) == count && !is_by_row)) {
    return(y)
  }
  if (ncol(y) == 1L) as.vector(y) else t(y)
}

training_iterator <- function(X, y, batch.size, array.layout, shuffle) {
  X <- as_samples(X, "the data")
  y <- if (!is.null(y)) as_samples(y, "the labels")
  fits <- function(is_by_row) {
    is.null(y) || dim(X)[2L - is_by_row] %in% setdiff(dim(y) %||% length(y), 1L)
  }
  is_by_row <- has_samples_in_rows(X, array.layout, fits)
  if (is_by_row) {
    X <- t(X)
  }
  batch.size <- as_count(batch.size, "array.batch.size")
  if (shuffle) {
    batch.size <- min(batch.size, last_dim(X))
  }
  iterator <- mx.io.arrayiter(X, oriented_labels(y, last_dim(X), is_by_row), batch.size, shuffle)
  c(iterator, layout = if (is_by_row) "rowmajor" else "colmajor")
}

validation_iterator <- function(eval.data, batch_size, array.layout) {
  if (is.null(eval.data) || is.mx.dataiter(eval.data)) {
    return(eval.data)
  }
  if (!is.list(eval.data) || is.null(eval.data[["data"]])) {
    fail("eval.data must be an iterator, or list(data = , label = )")
  }
  training_iterator(eval.data$data, eval.data$label, batch_size, array.layout, FALSE)
}

check_metric <- function(eval.metric, eval.data) {
  is_needed <- !is.null(eval.metric) || !is.null(eval.data)
  if (is_needed && !all(c("init", "update", "get") %in% names(eval.metric))) {
    fail("eval.metric must be a metric, such as mx.metric.accuracy")
  }
}

training_optimizer <- function(optimizer, batch_size, ...) {
  if (!is.character(optimizer)) {
    refuse_dots(...)
    optimizer
  } else if ("rescale.grad" %in% ...names()) {
    mx.opt.create(optimizer, ...)
  } else {
    mx.opt.create(optimizer, rescale.grad = 1 / batch_size, ...)
  }
}

# Fills the executor's arrays `names`: from `given`, and where that has none, from the initializer.
fill_params <- function(exec, field, names, given, initializer) {
  shapes <- lapply(bound_arrays(exec, field)[setdiff(names, names(given))], dim)
  update_arrays(exec, field, c(given, mx.init.create(initializer, shapes, mx.cpu(), FALSE)))
}

# Older callbacks have no argument `verbose`.
run_callbacks <- function(callbacks, iteration, nbatch, env, verbose) {
  for (each in callbacks) {
    takes_verbose <- length(formals(each)) > 3L || "..." %in% names(formals(each))
    result <- if (takes_verbose) {
      each(iteration, nbatch, env, verbose)
    } else {
      each(iteration, nbatch, env)
    }
    env$is_stopped <- env$is_stopped || isFALSE(result)
  }
}

# One pass over the data, which calls after_forward(nbatch, state) for each batch and returns the
# metric's last state. `job` has the executor, the names of the inputs and the metric.
run_round <- function(job, iterator, is_train, after_forward = function(nbatch, state) NULL) {
  state <- if (!is.null(job$metric)) job$metric$init()
  nbatch <- 0L
  iterator$reset()
  while (iterator$iter.next()) {
    batch <- batch_inputs(iterator$value(), job$inputs, job$labels)
    update_arrays(job$exec, "arg.arrays", batch)
    mx.exec.forward(job$exec, is_train)
    if (!is.null(job$metric)) {
      pred <- job$exec$ref.outputs[[1L]]
      label <- if (length(job$labels) > 0L) job$exec$ref.arg.arrays[[job$labels[1L]]]
      padding <- if (last_dim(pred) == last_dim(batch[[1L]])) iterator$num.pad() else 0
      state <- job$metric$update(
        without_padding(label, padding),
        without_padding(pred, padding),
        state
      )
    }
    nbatch <- nbatch + 1L
    after_forward(nbatch, state)
  }
  state
}

# A copy, on the CPU, of what has been learnt so far.
current_model <- function(job) {
  on_cpu <- function(arrays) lapply(arrays, mx.nd.copyto, mx.cpu())
  model <- new_model(
    job$symbol,
    on_cpu(job$exec$ref.arg.arrays[job$params]),
    on_cpu(job$exec$ref.aux.arrays)
  )
  model$output.names <- job$labels
  model
}

train <- function(
  job,
  X,
  eval.data,
  rounds,
  optimizer,
  epoch.end.callback,
  batch.end.callback,
  verbose
) {
  after_batch <- lapply(as_list(batch.end.callback), as_function, "batch.end.callback")
  after_round <- lapply(as_list(epoch.end.callback), as_function, "epoch.end.callback")
  weights <- job$exec$ref.arg.arrays
  gradients <- job$exec$ref.grad.arrays
  updater <- mx.opt.get.updater(optimizer, weights)
  env <- list2env(list(metric = job$metric, end.round = max(rounds), is_stopped = FALSE))
  makeActiveBinding("model", function() current_model(job), env)
  report <- function(iteration, part, state) {
    if (verbose && !is.null(state)) {
      report_metric(paste0("[", iteration, "] ", part), job$metric, state)
    }
  }
  for (iteration in rounds) {
    env$eval.metric <- NULL
    run_round(job, X, TRUE, function(nbatch, state) {
      mx.exec.backward(job$exec)
      updater(weights, gradients)
      env$train.metric <- state
      run_callbacks(after_batch, iteration, nbatch, env, verbose)
    })
    report(iteration, "Train", env$train.metric)
    if (!is.null(eval.data)) {
      env$eval.metric <- run_round(job, eval.data, FALSE)
      report(iteration, "Validation", env$eval.metric)
    }
    run_callbacks(after_round, iteration, 0L, env, verbose)
    if (env$is_stopped) {
      break
    }
  }
  current_model(job)
}

mx.model.FeedForward.create <- function(
  symbol,
  X,
  y = NULL,
  ctx = NULL,
  begin.round = 1,
  num.round = 10,
  optimizer = "sgd",
  initializer = mx.init.uniform(0.01),
  eval.data = NULL,
  eval.metric = NULL,
  epoch.end.callback = NULL,
  batch.end.callback = NULL,
  array.batch.size = 128,
  array.layout = "auto",
  kvstore = "local",
  verbose = TRUE,
  arg.params = NULL,
  aux.params = NULL,
  input.names = NULL,
  output.names = NULL,
  fixed.param = NULL,
  allow.extra.params = FALSE,
  metric_cpu = TRUE,
  ...
) {
  as_choice(kvstore, c("local", "device"))
  as_flag(metric_cpu)
  rounds <- as_count(begin.round, least = 0):as_count(num.round, least = begin.round)
  check_metric(eval.metric, eval.data)
  names <- arguments(symbol)
  inputs <- input.names %||% grep("data$", names, value = TRUE)
  labels <- output.names %||% label_names(symbol)
  check_known(c(inputs, labels, fixed.param), names, "the symbol", "argument")
  if (length(inputs) == 0L) {
    fail("no argument of the symbol ends in 'data'; set input.names")
  }
  if (!is.null(y) && (is.mx.dataiter(X) || length(labels) == 0L)) {
    fail(
      "y needs an array as X, and a symbol with a label; see output.names"
    )
  }
  if (!is.mx.dataiter(X)) {
    X <- training_iterator(X, y, array.batch.size, array.layout, TRUE)
    array.layout <- X$layout
  }
  batch <- batch_inputs(first_batch(X), inputs, labels)
  batch_size <- last_dim(batch[[1L]])
  eval.data <- validation_iterator(eval.data, batch_size, array.layout)
  optimizer <- training_optimizer(optimizer, batch_size, ...)

  params <- setdiff(names, c(inputs, labels))
  args <- used_params(arg.params, params, allow.extra.params)
  states <- used_params(aux.params, symbol$auxiliary.states, allow.extra.params)
  requests <- same_request(setdiff(params, fixed.param), "write")
  exec <- bind(symbol, ctx, lapply(c(batch, args), dim), requests, c(args, states))
  on.exit(close(exec))
  fill_params(exec, "arg.arrays", params, args, initializer)
  fill_params(exec, "aux.arrays", symbol$auxiliary.states, states, initializer)

  job <- list(
    symbol = symbol,
    exec = exec,
    inputs = inputs,
    labels = labels,
    params = params,
    metric = eval.metric
  )
  train(
    job,
    X,
    eval.data,
    rounds,
    optimizer,
    epoch.end.callback,
    batch.end.callback,
    as_flag(verbose)
  )
}

mx.mlp <- function(
  data,
  label,
  hidden_node = 1,
  out_node,
  dropout = NULL,
  activation = "tanh",
  out_activation = "softmax",
  ctx = NULL,
  ...
) {
  if (!length(activation) %in% c(1L, length(hidden_node))) {
    fail("activation must have one value, or one for each hidden layer")
  }
  losses <- c(
    softmax = "SoftmaxOutput",
    rmse = "LinearRegressionOutput",
    logistic = "LogisticRegressionOutput"
  )
  loss <- losses[[as_choice(out_activation, names(losses))]]
  activation <- rep_len(activation, length(hidden_node))
  net <- mx.symbol.Variable("data")
  for (i in seq_along(hidden_node)) {
    net <- compose("FullyConnected", list(data = net, num_hidden = hidden_node[i]))
    net <- compose("Activation", list(data = net, act_type = activation[i]))
  }
  if (!is.null(dropout)) {
    net <- compose("Dropout", list(data = net, p = dropout))
  }
  net <- compose("FullyConnected", list(data = net, num_hidden = out_node))
  mx.model.FeedForward.create(compose(loss, list(data = net)), data, label, ctx, ...)
}
