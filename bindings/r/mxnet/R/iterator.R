# Iterators over batches. Anything with reset(), iter.next(), value() and num.pad() serves as one.

is.mx.dataiter <- function(x) {
  (is.list(x) || is.environment(x)) && !is.data.frame(x) && is.function(x$iter.next)
}

close.MXDataIter <- function(con, ...) {
  for (handle in con$handles) {
    close_handle(handle, ...)
  }
}

last_dim <- function(x) {
  dims <- dim(x) %||% length(x)
  dims[length(dims)]
}

mx.io.arrayiter <- function(data, label = NULL, batch.size = 128, shuffle = FALSE) {
  batch.size <- as_count(batch.size)
  as_flag(shuffle)
  arrays <- lapply(Filter(Negate(is.null), list(data = data, label = label)), function(values) {
    if (is.mx.ndarray(values)) mx.nd.copyto(values, mx.cpu()) else as_ndarray(values)
  })
  rm(data, label) # The closures below would keep them.
  count <- last_dim(arrays$data)
  if (!is.null(arrays$label) && last_dim(arrays$label) != count) {
    fail("there are ", count, " samples, but ", last_dim(arrays$label), " labels")
  }
  order <- seq_len(count) - 1
  end <- 0

  reset <- function() {
    end <<- 0
    if (shuffle) {
      sorted <- mx.nd.array(seq_len(count) - 1, mx.cpu(), "float64")
      order <<- as.double(run_operator("shuffle", list(sorted)))
    }
  }
  iter.next <- function() {
    is_found <- end < count
    end <<- end + batch.size * is_found
    is_found
  }
  value <- function() {
    if (end == 0) {
      fail("there is no batch before iter.next()")
    }
    rows <- mx.nd.array(order[((end - batch.size):(end - 1)) %% count + 1], mx.cpu(), "float64")
    lapply(arrays, function(array) run_operator("take", list(array, rows)))
  }
  num.pad <- function() max(end - count, 0)

  reset()
  structure(
    list(reset = reset, iter.next = iter.next, value = value, num.pad = num.pad, handles = arrays),
    class = "MXDataIter"
  )
}

native_iterator <- function(name, settings) {
  types <- .Call(C_iterator_types, name)
  settings <- check_names(given_arguments(settings, name), "settings")
  check_known(names(settings), names(types), name, "setting")
  handle <- .Call(C_iterator_create, name, setting_texts(settings, shape_settings(types)))
  structure(
    list(
      reset = function() invisible(.Call(C_iterator_reset, handle)),
      iter.next = function() .Call(C_iterator_next, handle),
      value = function() structure(.Call(C_iterator_batch, handle), names = c("data", "label")),
      num.pad = function() .Call(C_iterator_padding, handle),
      handles = list(handle)
    ),
    class = "MXDataIter"
  )
}

mx.io.CSVIter <- function(...) {
  native_iterator("CSVIter", list(...))
}

mx.io.ImageRecordIter <- function(...) {
  native_iterator("ImageRecordIter", list(...))
}

mx.io.MNISTIter <- function(...) {
  native_iterator("MNISTIter", list(...))
}
