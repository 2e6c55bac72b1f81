# Usage: repeat.R SYMBOL PARAMS N C H W
# For each line "predict COUNT" or "operate COUNT" of the input, prints how long those rounds took.
library(mxnet)

args <- commandArgs(trailingOnly = TRUE)
dims <- rev(as.integer(args[3:6]))
predictor <- mx.predictor(args[1], args[2], dims)
images <- array((seq_len(prod(dims)) - 1) %% 17 / 17, dims)

rounds <- list(
  predict = function() predict(predictor, images),
  operate = function() {
    x <- mx.nd.attach.grad(mx.nd.array(c(1, 2, 3)))
    mx.autograd.backward(mx.autograd.record(sum(x * x)))
    stopifnot(as.vector(mx.nd.grad(x)) == c(2, 4, 6))
    failure <- tryCatch(mx.nd.reshape(x, 2), mxnet_error = identity)
    stopifnot(inherits(failure, "error"))
  }
)

input <- file("stdin", "r")
while (length(line <- readLines(input, 1)) > 0) {
  words <- strsplit(line, " ")[[1]]
  round <- rounds[[words[1]]]
  start <- Sys.time()
  for (i in seq_len(as.integer(words[2]))) {
    round()
  }
  writeLines(sprintf("%.6f", as.double(Sys.time() - start, units = "secs")))
  flush(stdout())
}
