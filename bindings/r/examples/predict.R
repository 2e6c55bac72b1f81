# Runs a model on one batch. Usage: predict.R SYMBOL PARAMS INPUT OUTPUT N C H W
# INPUT and OUTPUT hold float32 values. R's dims are the reverse of N C H W, in the same memory.
library(mxnet)

args <- commandArgs(trailingOnly = TRUE)
dims <- rev(as.integer(args[5:8]))

predictor <- mx.predictor(args[1], args[2], list(data = dims))
images <- array(readBin(args[3], "double", prod(dims), size = 4, endian = "little"), dims)
scores <- predict(predictor, images)
writeBin(as.vector(scores), args[4], size = 4, endian = "little")
