# Trains an MLP on Fashion-MNIST. Usage: train.R DATA PREFIX
# DATA holds the four idx files. The model goes to PREFIX-symbol.json and PREFIX-0000.params.
library(mxnet)

args <- commandArgs(trailingOnly = TRUE)

read_idx <- function(name, header_size) {
  path <- file.path(args[1], name)
  connection <- file(path, "rb")
  on.exit(close(connection))
  readBin(connection, "raw", header_size)
  as.integer(readBin(connection, "raw", file.size(path) - header_size))
}

read_samples <- function(part, ...) {
  pixels <- read_idx(paste0(part, "-images-idx3-ubyte"), 16) / 255
  dim(pixels) <- c(784, length(pixels) / 784)
  mx.io.arrayiter(pixels, read_idx(paste0(part, "-labels-idx1-ubyte"), 8), ...)
}

net <- mx.symbol.Variable("data") |>
  mx.symbol.FullyConnected(num_hidden = 128, name = "hidden") |>
  mx.symbol.Activation(act_type = "relu") |>
  mx.symbol.FullyConnected(num_hidden = 10, name = "scores") |>
  mx.symbol.SoftmaxOutput(name = "softmax")

mx.set.seed(1)
model <- mx.model.FeedForward.create(
  net,
  read_samples("train", shuffle = TRUE),
  eval.data = read_samples("t10k"),
  eval.metric = mx.metric.accuracy,
  num.round = 2,
  optimizer = "adam",
  initializer = mx.init.Xavier()
)
mx.model.save(model, args[2], 0)
