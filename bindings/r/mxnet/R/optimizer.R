# Optimizers and the schedules of their learning rates.

# step(weight, grad, states, settings, count) changes the weight and its `num_states` states in
# place. `settings` has lr, wd, rescale_grad and clip_gradient, and `count` starts at 1.
new_optimizer <- function(
  step,
  num_states,
  learning.rate,
  wd,
  rescale.grad,
  clip_gradient,
  lr_scheduler = NULL
) {
  if (!is.null(lr_scheduler)) {
    as_function(lr_scheduler)
  }
  settings <- list(
    lr = as_number(learning.rate),
    wd = as_number(wd),
    rescale_grad = as_number(rescale.grad),
    clip_gradient = as_number(clip_gradient %||% -1, "clip_gradient")
  )
  structure(
    list(step = step, num_states = num_states, settings = settings, scheduler = lr_scheduler),
    class = "MXOptimizer"
  )
}

# A step that one of the library's operators takes, with the further settings in `...`.
operator_step <- function(name, ...) {
  own <- list(...)
  own_texts <- setting_texts(Map(as_number, own, names(own)), NULL)
  function(weight, grad, states, settings, count) {
    texts <- structure(number_texts(unlist(settings)), names = names(settings))
    run_operator(name, c(list(weight, grad), states), c(texts, own_texts), weight)
  }
}

scaled_gradient <- function(grad, settings) {
  grad <- grad * settings$rescale_grad
  limit <- settings$clip_gradient
  if (limit < 0) grad else invoke("clip", list(data = grad, a_min = -limit, a_max = limit))
}

mx.opt.sgd <- function(
  learning.rate = 0.01,
  momentum = 0,
  wd = 0,
  rescale.grad = 1,
  clip_gradient = -1,
  lr_scheduler = NULL
) {
  is_plain <- as_number(momentum) == 0
  step <- if (is_plain) {
    operator_step("sgd_update")
  } else {
    operator_step("sgd_mom_update", momentum = momentum)
  }
  new_optimizer(step, 1L - is_plain, learning.rate, wd, rescale.grad, clip_gradient, lr_scheduler)
}

mx.opt.nag <- function(
  learning.rate = 0.01,
  momentum = 0,
  wd = 0,
  rescale.grad = 1,
  clip_gradient = -1,
  lr_scheduler = NULL
) {
  step <- operator_step("nag_mom_update", momentum = momentum)
  new_optimizer(step, 1L, learning.rate, wd, rescale.grad, clip_gradient, lr_scheduler)
}

mx.opt.adam <- function(
  learning.rate = 0.001,
  beta1 = 0.9,
  beta2 = 0.999,
  epsilon = 1e-8,
  wd = 0,
  rescale.grad = 1,
  clip_gradient = -1,
  lr_scheduler = NULL
) {
  biased_step <- operator_step("adam_update", beta1 = beta1, beta2 = beta2, epsilon = epsilon)
  step <- function(weight, grad, states, settings, count) {
    settings$lr <- settings$lr * sqrt(1 - beta2^count) / (1 - beta1^count)
    biased_step(weight, grad, states, settings, count)
  }
  new_optimizer(step, 2L, learning.rate, wd, rescale.grad, clip_gradient, lr_scheduler)
}

mx.opt.rmsprop <- function(
  learning.rate = 0.002,
  centered = TRUE,
  gamma1 = 0.95,
  gamma2 = 0.9,
  epsilon = 1e-4,
  wd = 0,
  rescale.grad = 1,
  clip_gradient = -1,
  lr_scheduler = NULL
) {
  step <- if (as_flag(centered)) {
    operator_step("rmspropalex_update", gamma1 = gamma1, gamma2 = gamma2, epsilon = epsilon)
  } else if (missing(gamma2)) {
    operator_step("rmsprop_update", gamma1 = gamma1, epsilon = epsilon)
  } else {
    fail("gamma2 needs centered = TRUE")
  }
  num_states <- if (centered) 3L else 1L
  new_optimizer(step, num_states, learning.rate, wd, rescale.grad, clip_gradient, lr_scheduler)
}

mx.opt.adagrad <- function(
  learning.rate = 0.05,
  epsilon = 1e-8,
  wd = 0,
  rescale.grad = 1,
  clip_gradient = -1,
  lr_scheduler = NULL
) {
  as_number(epsilon)
  step <- function(weight, grad, states, settings, count) {
    grad <- scaled_gradient(grad, settings)
    squares <- copy_into(states[[1L]], states[[1L]] + grad * grad)
    copy_into(
      weight,
      weight - settings$lr * (grad / sqrt(squares + epsilon) + settings$wd * weight)
    )
  }
  new_optimizer(step, 1L, learning.rate, wd, rescale.grad, clip_gradient, lr_scheduler)
}

mx.opt.adadelta <- function(
  rho = 0.9,
  epsilon = 1e-5,
  wd = 0,
  rescale.grad = 1,
  clip_gradient = -1
) {
  as_number(rho)
  as_number(epsilon)
  average <- function(state, value) copy_into(state, rho * state + (1 - rho) * value * value)
  step <- function(weight, grad, states, settings, count) {
    grad <- scaled_gradient(grad, settings)
    delta <- grad * sqrt((states[[2L]] + epsilon) / (average(states[[1L]], grad) + epsilon))
    average(states[[2L]], delta)
    copy_into(weight, weight - delta - settings$wd * weight)
  }
  new_optimizer(step, 2L, 1, wd, rescale.grad, clip_gradient)
}

mx.opt.create <- function(name, ...) {
  name <- as_choice(
    name,
    c("sgd", "nag", "adam", "rmsprop", "adagrad", "adadelta"),
    "the optimizer"
  )
  get(paste0("mx.opt.", name))(...)
}

check_like_weights <- function(arrays, weights, what) {
  are_named <- !is.null(names(arrays)) && !is.null(names(weights))
  if (length(arrays) != length(weights) || (are_named && any(names(arrays) != names(weights)))) {
    fail(what, " must match the updater's ", length(weights), " weights in number and order")
  }
  arrays
}

mx.opt.get.updater <- function(optimizer, weights, ctx = NULL) {
  if (!inherits(optimizer, "MXOptimizer")) {
    fail("optimizer must come from mx.opt.create() or its like")
  }
  weights <- as_list(weights)
  states <- vector("list", length(weights))
  counts <- numeric(length(weights))
  schedule <- list2env(list(lr = optimizer$settings$lr, num_update = 0, count = 0))

  update_one <- function(i, weight, grad, settings) {
    if (counts[i] == 0) {
      if (!is.null(ctx) && !identical(as_context(ctx), ctx(weight))) {
        fail("a weight is on ", format(ctx(weight)), ", not on ctx")
      }
      states[[i]] <<- lapply(seq_len(optimizer$num_states), function(each) zeros_like(weight))
    }
    optimizer$step(weight, grad, states[[i]], settings, counts[i] + 1)
    counts[i] <<- counts[i] + 1
    weight
  }

  function(weight, grad) {
    weight <- check_like_weights(as_list(weight), weights, "weight")
    grad <- check_like_weights(as_list(grad), weights, "grad")
    schedule$num_update <- schedule$num_update + 1
    if (!is.null(optimizer$scheduler)) {
      optimizer$scheduler(schedule)
    }
    settings <- replace(optimizer$settings, "lr", as_number(schedule$lr, "the learning rate"))
    updated <- mx.autograd.pause(lapply(seq_along(weight), function(i) {
      if (!is.null(grad[[i]])) update_one(i, weight[[i]], grad[[i]], settings)
    }))
    invisible(structure(updated, names = names(weight)))
  }
}

# is_due(count) tells whether the rate falls after that many updates.
new_scheduler <- function(is_due, factor_val, stop_factor_lr, verbose) {
  as_number(factor_val)
  as_number(stop_factor_lr)
  as_flag(verbose)
  function(schedule) {
    if (is_due(schedule$num_update - 1) && schedule$lr > stop_factor_lr) {
      schedule$lr <- max(schedule$lr * factor_val, stop_factor_lr)
      if (verbose) {
        message("Update ", schedule$num_update, ": the learning rate is now ", schedule$lr)
      }
    }
  }
}

mx.lr_scheduler.FactorScheduler <- function(
  step,
  factor_val,
  stop_factor_lr = 1e-8,
  verbose = TRUE
) {
  as_count(step)
  new_scheduler(
    function(count) count > 0 && count %% step == 0,
    factor_val,
    stop_factor_lr,
    verbose
  )
}

mx.lr_scheduler.MultiFactorScheduler <- function(
  step,
  factor_val,
  stop_factor_lr = 1e-8,
  verbose = TRUE
) {
  as_dims(step, "step")
  new_scheduler(function(count) count %in% step, factor_val, stop_factor_lr, verbose)
}
