# A RecordIO file with one picture for each label. It is 3 wide and 2 high, and its RGB bytes count
# from 0 to 17.
image_records <- function(labels) {
  hex <- paste0(
    "89504e470d0a1a0a0000000d49484452000000030000000208020000001216f14d000000174944415478",
    "da6364606462666666666666e1e4e484b000028e00487880276f0000000049454e44ae426082"
  )
  png <- as.raw(strtoi(substring(hex, seq(1, nchar(hex), 2), seq(2, nchar(hex), 2)), 16L))
  bytes <- function(values) writeBin(values, raw(), size = 4, endian = "little")
  magic <- as.raw(c(0x0a, 0x23, 0xd7, 0xce))
  record <- function(label) {
    content <- c(bytes(0L), bytes(label), raw(16), png)
    c(magic, bytes(length(content)), content, raw(-length(content) %% 4))
  }
  file <- tempfile()
  writeBin(unlist(lapply(labels, record)), file)
  file
}

test_that("pictures come as width, height, colour and sample", {
  file <- image_records(c(1, 0, 1))
  images <- mx.io.ImageRecordIter(path.imgrec = file, data.shape = c(3, 2, 3), batch.size = 2)
  batch <- first_batch(images)
  picture <- aperm(array(0:17, c(3, 3, 2)), c(2, 3, 1))
  expect_equal(as.array(batch$data), array(picture, c(3, 2, 3, 2)))
  expect_true(images$iter.next())
  expect_identical(images$num.pad(), 1L)
  expect_values(batch$label, c(1, 0))
  expect_false(images$iter.next())
})

test_that("a convolutional net learns from pictures, and keeps its running statistics", {
  file <- image_records(c(1, 1))
  images <- mx.io.ImageRecordIter(path.imgrec = file, data.shape = c(3, 2, 3), batch.size = 2)
  net <- mx.symbol.Variable("data") |>
    mx.symbol.BatchNorm(name = "norm", momentum = 0) |>
    mx.symbol.Convolution(kernel = c(3, 1), num_filter = 4, name = "conv") |>
    mx.symbol.Dropout(p = 0.1) |>
    mx.symbol.FullyConnected(num_hidden = 2) |>
    mx.symbol.SoftmaxOutput()
  mx.set.seed(1)
  model <- mx.model.FeedForward.create(net, images, num.round = 20, learning.rate = 0.5)
  model <- mx.unserialize(mx.serialize(model))
  expect_identical(dim(model$arg.params$conv_weight), c(3L, 1L, 3L, 4L))
  expect_values(model$aux.params$norm_moving_mean, c(7.5, 8.5, 9.5))
  expect_gt(min(predict(model, images)[2, ]), 0.9)
})
