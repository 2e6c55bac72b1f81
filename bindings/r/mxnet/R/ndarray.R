# Arrays: to and from R's own, and their files.

# In the order of their numbers in the C API, which start at 0.
# fmt: skip
dtypes <- c(
  "float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool", "int16", "uint16",
  "uint32", "uint64", "bfloat16"
)
floating_dtypes <- grep("float", dtypes, value = TRUE)

is.mx.ndarray <- function(x) {
  inherits(x, "MXNDArray")
}

# A conversion to an integer type would otherwise change such values silently.
check_representable <- function(values, dtype) {
  if (anyNA(values) && !all(is.nan(values[is.na(values)]))) {
    fail("the array has NA at element ", which(is.na(values) & !is.nan(values))[1L])
  }
  if (dtype %in% floating_dtypes) {
    return()
  }
  bits <- if (dtype == "bool") 1 else as.double(sub("u?int", "", dtype))
  least <- if (startsWith(dtype, "int")) -2^(bits - 1) else 0
  fits <- !is.na(values) & values == trunc(values) & values >= least & values < least + 2^bits
  if (!all(fits)) {
    fail(dtype, " cannot hold the value ", values[!fits][1L])
  }
}

mx.nd.array <- function(src.array, ctx = NULL, dtype = "float32") {
  values <- as_doubles(if (is.mx.ndarray(src.array)) as.array(src.array) else src.array, "an array")
  shape <- list(array = dim(values) %||% as_count(length(values), "a vector's length", 0))
  if (identical(dtype, "float32")) {
    return(.Call(C_array_from_r, values, shape, device_numbers(ctx), FALSE))
  }
  check_representable(values, as_choice(dtype, dtypes))
  array <- .Call(C_array_from_r, values, shape, device_numbers(ctx), TRUE)
  if (dtype == "float64") array else run_operator("Cast", list(array), c(dtype = dtype))
}

as_ndarray <- function(values) {
  if (is.mx.ndarray(values)) values else mx.nd.array(values, mx.cpu())
}

# To an operator that makes an array, a size of 0 or a shape without dims would mean "unknown".
create <- function(operator, dims, ctx, ...) {
  settings <- list(shape = dims, ctx = as_context(ctx), ...)
  previous <- .Call(C_array_set_numpy_shapes, 1L)
  on.exit(.Call(C_array_set_numpy_shapes, previous))
  invoke(operator, settings)
}

mx.nd.zeros <- function(shape, ctx = NULL, dtype = "float32") {
  create("_zeros", as_dims(shape, least = 0), ctx, dtype = dtype)
}

mx.nd.ones <- function(shape, ctx = NULL, dtype = "float32") {
  create("_ones", as_dims(shape, least = 0), ctx, dtype = dtype)
}

copy_into <- function(target, source) {
  run_operator("_copyto", list(source), out = target)
}

mx.nd.copyto <- function(src, ctx) {
  dtype <- mx.nd.dtype(src)
  copy_into(create("_zeros", dim(src), ctx, dtype = dtype), src)
}

mx.nd.dtype <- function(nd) {
  dtypes[.Call(C_array_info, nd)[1L] + 1L]
}

ctx <- function(nd) {
  info <- .Call(C_array_info, nd)
  new_context(names(device_kinds)[device_kinds == info[3L]], info[4L])
}

mx.nd.waitall <- function() {
  invisible(.Call(C_array_wait_all))
}

dim.MXNDArray <- function(x) {
  .Call(C_array_dims, x)
}

length.MXNDArray <- function(x) {
  if (is_open(x)) prod(dim(x)) else 0L # R's own tools, such as str(), ask this of any object.
}

as.array.MXNDArray <- function(x, ...) {
  info <- .Call(C_array_info, x)
  if (info[2L] > 0L) {
    x <- run_operator("cast_storage", list(x), c(stype = "default"))
  }
  if (info[1L] > 1L) {
    x <- run_operator("Cast", list(x), c(dtype = "float64"))
  }
  .Call(C_array_to_r, x)
}

as.matrix.MXNDArray <- function(x, ...) {
  if (length(dim(x)) > 2L) {
    fail("an array with the dims ", dims_text(dim(x)), " is no matrix")
  }
  as.matrix(as.array(x))
}

as.double.MXNDArray <- function(x, ...) {
  as.double(as.array(x))
}

as.integer.MXNDArray <- function(x, ...) {
  as.integer(as.array(x))
}

as.logical.MXNDArray <- function(x, ...) {
  as.logical(as.array(x))
}

is.na.MXNDArray <- function(x) {
  is.na(as.array(x))
}

as.vector.MXNDArray <- function(x, mode = "any") {
  as.vector(as.double(x), mode)
}

print.MXNDArray <- function(x, ...) {
  if (is_open(x)) {
    print(as.array(x), ...)
  } else {
    print_handle(x)
  }
  invisible(x)
}

mx.nd.save <- function(ndarray, filename) {
  arrays <- as_list(ndarray)
  if (!is.null(names(arrays))) {
    check_names(arrays, "arrays with names")
  }
  invisible(.Call(C_array_save, arrays, names(arrays), filename))
}

mx.nd.load <- function(filename) {
  .Call(C_array_load, filename)
}

mx.set.seed <- function(seed) {
  invisible(.Call(C_random_seed, as_count(seed, least = -.Machine$integer.max)))
}

mx.runif <- function(shape, min = 0, max = 1, ctx = NULL) {
  create("_random_uniform", as_dims(shape, least = 0), ctx, low = min, high = max)
}

mx.rnorm <- function(shape, mean = 0, sd = 1, ctx = NULL) {
  create("_random_normal", as_dims(shape, least = 0), ctx, loc = mean, scale = sd)
}
