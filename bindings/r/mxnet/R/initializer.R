# Initial values of parameters, chosen by the ends of their names.

new_initializer <- function(draw_weight) {
  function(name, shape, ctx = NULL, allow.unknown = FALSE) {
    if (grepl("(weight|parameters)$", name)) {
      draw_weight(as_dims(shape), ctx)
    } else {
      mx.init.internal.default(name, shape, ctx, allow.unknown)
    }
  }
}

mx.init.internal.default <- function(name, shape, ctx = NULL, allow.unknown = FALSE) {
  if (grepl("(bias|beta|(moving|running)_(mean|avg))$", name)) {
    mx.nd.zeros(shape, ctx)
  } else if (grepl("(gamma|(moving|running)_var)$", name)) {
    mx.nd.ones(shape, ctx)
  } else if (!as_flag(allow.unknown)) {
    fail("there is no rule to initialize ", quoted(name), "; end its name in weight or bias")
  }
}

mx.init.uniform <- function(scale) {
  as_number(scale)
  new_initializer(function(shape, ctx) mx.runif(shape, -scale, scale, ctx))
}

mx.init.normal <- function(sd) {
  as_number(sd)
  new_initializer(function(shape, ctx) mx.rnorm(shape, 0, sd, ctx))
}

mx.init.Xavier <- function(rnd_type = "uniform", factor_type = "avg", magnitude = 3) {
  as_choice(rnd_type, c("uniform", "gaussian"))
  as_choice(factor_type, c("avg", "in", "out"))
  as_number(magnitude)
  new_initializer(function(shape, ctx) {
    fan_out <- shape[length(shape)]
    fan_in <- prod(shape) / fan_out
    fan <- switch(factor_type, avg = (fan_in + fan_out) / 2, "in" = fan_in, out = fan_out)
    scale <- sqrt(magnitude / fan)
    if (rnd_type == "uniform") {
      mx.runif(shape, -scale, scale, ctx)
    } else {
      mx.rnorm(shape, 0, scale, ctx)
    }
  })
}

mx.init.create <- function(initializer, shape.array, ctx = NULL, skip.unknown = TRUE) {
  as_function(initializer)
  shapes <- as_shapes(shape.array)
  arrays <- Map(
    function(name, shape) initializer(name, shape, ctx, skip.unknown),
    names(shapes),
    shapes
  )
  Filter(Negate(is.null), arrays)
}
