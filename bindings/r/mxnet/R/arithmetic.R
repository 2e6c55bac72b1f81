# R's operators and mathematical functions, for arrays and symbols alike.

# The operators for two operands, for a number on the right, and for one on the left.
binary_operators <- list(
  "+" = c("_plus", "_plus_scalar", "_plus_scalar"),
  "-" = c("_minus", "_minus_scalar", "_rminus_scalar"),
  "*" = c("_mul", "_mul_scalar", "_mul_scalar"),
  "/" = c("_div", "_div_scalar", "_rdiv_scalar"),
  "^" = c("_power", "_power_scalar", "_rpower_scalar"),
  "%%" = c("_mod", "_mod_scalar", "_rmod_scalar"),
  "==" = c("_equal", "_equal_scalar", "_equal_scalar"),
  "!=" = c("_not_equal", "_not_equal_scalar", "_not_equal_scalar"),
  "<" = c("_lesser", "_lesser_scalar", "_greater_scalar"),
  "<=" = c("_lesser_equal", "_lesser_equal_scalar", "_greater_equal_scalar"),
  ">" = c("_greater", "_greater_scalar", "_lesser_scalar"),
  ">=" = c("_greater_equal", "_greater_equal_scalar", "_lesser_equal_scalar"),
  "&" = c("_logical_and", "_logical_and_scalar", "_logical_and_scalar"),
  "|" = c("_logical_or", "_logical_or_scalar", "_logical_or_scalar")
)

# By R's names. round() is missing because the library rounds halves in other ways than R does.
# fmt: skip
math_operators <- c(
  abs = "abs", sign = "sign", sqrt = "sqrt", floor = "floor", ceiling = "ceil", trunc = "trunc",
  exp = "exp", expm1 = "expm1", log = "log", log1p = "log1p", log2 = "log2", log10 = "log10",
  cos = "cos", sin = "sin", tan = "tan", acos = "arccos", asin = "arcsin", atan = "arctan",
  cosh = "cosh", sinh = "sinh", tanh = "tanh", acosh = "arccosh", asinh = "arcsinh",
  atanh = "arctanh", gamma = "gamma", lgamma = "gammaln"
)

is_operand <- function(x) {
  inherits(x, c("MXNDArray", "MXSymbol"))
}

# Results have their operands' type, so those of integers would be cut short where R's are not.
is_integral <- function(x) {
  is.mx.ndarray(x) && !mx.nd.dtype(x) %in% floating_dtypes
}

refuse_integral <- function(x, what) {
  if (is_integral(x)) {
    fail(what, " needs a floating type, not ", mx.nd.dtype(x), "; see mx.nd.cast()")
  }
}

apply_operator <- function(name, inputs, settings = NULL) {
  apply <- if (is.mx.symbol(inputs[[1L]])) add_node else run_operator
  apply(name, inputs, settings)
}

apply_with_number <- function(name, operand, number) {
  if (!is.numeric(number) || length(number) != 1L || (is.na(number) && !is.nan(number))) {
    fail(
      "the other operand of an ",
      class(operand),
      " must be one too, or one number that is not NA"
    )
  }
  if (is_integral(operand)) {
    check_representable(number, mx.nd.dtype(operand))
  }
  apply_operator(name, list(operand), c(scalar = number_texts(number)))
}

apply_binary <- function(names, e1, e2) {
  if (!is_operand(e2)) {
    return(apply_with_number(names[2L], e1, e2))
  }
  if (!is_operand(e1)) {
    return(apply_with_number(names[3L], e2, e1))
  }
  if (is.mx.ndarray(e1) && is.mx.ndarray(e2) && !identical(dim(e1), dim(e2))) {
    fail("non-conformable arrays: ", dims_text(dim(e1)), " and ", dims_text(dim(e2)))
  }
  apply_operator(names[1L], list(e1, e2))
}

Ops.MXNDArray <- function(e1, e2) {
  if (missing(e2)) {
    name <- switch(.Generic, "-" = "negative", "+" = "_copy", "!" = "logical_not")
    apply_operator(name, list(e1))
  } else if (.Generic == "%/%") {
    if (is_integral(e1) || is_integral(e2)) {
      apply_binary(binary_operators[["/"]], e1 - e1 %% e2, e2)
    } else {
      floor(e1 / e2)
    }
  } else {
    if (.Generic == "/") {
      refuse_integral(if (is_operand(e1)) e1 else e2, "division")
    }
    apply_binary(binary_operators[[.Generic]], e1, e2)
  }
}

Math.MXNDArray <- function(x, ...) {
  if (!.Generic %in% names(math_operators)) {
    fail(.Generic, "() is not defined for an ", class(x))
  }
  if (.Generic == "log" && ...length() == 1L) {
    return(log(x) / log(..1))
  }
  refuse_dots(...)
  if (!.Generic %in% c("abs", "sign")) {
    refuse_integral(x, paste0(.Generic, "()"))
  }
  apply_operator(math_operators[[.Generic]], list(x))
}

Ops.MXSymbol <- Ops.MXNDArray
Math.MXSymbol <- Math.MXNDArray

Summary.MXNDArray <- function(..., na.rm = FALSE) {
  if (!.Generic %in% c("sum", "prod", "min", "max")) {
    fail(.Generic, "() is not defined for an MXNDArray")
  }
  if (...length() != 1L || as_flag(na.rm)) {
    fail(.Generic, "() takes one MXNDArray alone, and no na.rm")
  }
  run_operator(.Generic, list(...))
}

mean.MXNDArray <- function(x, ...) {
  refuse_dots(...)
  refuse_integral(x, "mean()")
  run_operator("mean", list(x))
}
