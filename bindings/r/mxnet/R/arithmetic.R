# R's operators and mathematical functions, for arrays and symbols alike.

# The operators for two operands, for a number on the right, and for one on the left.
binary_operators <- list(
  "+" = c("_plus", "_plus_scalar", "_plus_scalar"),
  "-" = c("_minus", "_minus_scalar", "_rminus_scalar"),
  "*" = c("_mul", "_mul_scalar", "_mul_scalar"),
  "/" = c("_div", "_div_scalar", "_rdiv_scalar"),
  "^" = c("_power", "_power_scalar", "_rpower_scalar"),
  "%%" = c("_npi_mod", "_npi_mod_scalar", "_npi_rmod_scalar"), # _mod gives 0 for R's NaN.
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

is_integral <- function(x) {
  is.mx.ndarray(x) && !mx.nd.dtype(x) %in% floating_dtypes
}

# Operators would wrap integers around and cut their fractions off, which R's arithmetic does not.
# So they take the type of an array of floats that they meet, or else become doubles.
floating <- function(x, partner = NULL) {
  if (!is_integral(x)) {
    return(x)
  }
  dtype <- if (is.mx.ndarray(partner) && !is_integral(partner)) mx.nd.dtype(partner) else "float64"
  run_operator("Cast", list(x), c(dtype = dtype))
}

apply_operator <- function(name, inputs, settings = NULL) {
  apply <- if (is.mx.symbol(inputs[[1L]])) add_node else run_operator
  apply(name, inputs, settings)
}

apply_with_number <- function(name, operand, number) {
  is_number <- (is.numeric(number) || is.logical(number)) && length(number) == 1L
  if (!is_number || (is.na(number) && !is.nan(number))) {
    fail(
      "the other operand of an ",
      class(operand),
      " must be one too, or one number that is not NA"
    )
  }
  # A symbol's type is unknown. If it turns out to be an integer, fractions must not be cut off.
  settings <- c(scalar = number_texts(as.double(number)))
  if (is.mx.symbol(operand) && (grepl("div", name) || !are_whole(abs(number), 0))) {
    settings[["is_int"]] <- "False"
  }
  apply_operator(name, list(floating(operand)), settings)
}

# As a sum is.
is_single_number <- function(x) {
  length(dim(x)) <= 1L && length(x) == 1L
}

apply_binary <- function(names, e1, e2) {
  if (!is_operand(e2)) {
    return(apply_with_number(names[2L], e1, e2))
  }
  if (!is_operand(e1)) {
    return(apply_with_number(names[3L], e2, e1))
  }
  name <- names[1L]
  if (is.mx.ndarray(e1) && is.mx.ndarray(e2) && !identical(dim(e1), dim(e2))) {
    if (!is_single_number(e1) && !is_single_number(e2)) {
      fail("non-conformable arrays: ", dims_text(dim(e1)), " and ", dims_text(dim(e2)))
    }
    name <- if (name == "_npi_mod") name else paste0("broadcast", name)
  }
  apply_operator(name, list(floating(e1, e2), floating(e2, e1)))
}

Ops.MXNDArray <- function(e1, e2) {
  if (missing(e2)) {
    name <- switch(.Generic, "-" = "negative", "+" = "_copy", "!" = "logical_not")
    apply_operator(name, list(floating(e1)))
  } else if (.Generic == "%/%") {
    floor(e1 / e2)
  } else {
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
  apply_operator(math_operators[[.Generic]], list(floating(x)))
}

Summary.MXNDArray <- function(..., na.rm = FALSE) {
  if (!.Generic %in% c("sum", "prod", "min", "max")) {
    fail(.Generic, "() is not defined for an ", class(..1))
  }
  if (...length() != 1L || as_flag(na.rm)) {
    fail(.Generic, "() takes one ", class(..1), " alone, and no na.rm")
  }
  apply_operator(.Generic, list(floating(..1)))
}

mean.MXNDArray <- function(x, ...) {
  refuse_dots(...)
  apply_operator("mean", list(floating(x)))
}

Ops.MXSymbol <- Ops.MXNDArray
Math.MXSymbol <- Math.MXNDArray
Summary.MXSymbol <- Summary.MXNDArray
mean.MXSymbol <- mean.MXNDArray
