\name{mxnet-package}
\alias{mxnet-package}
\alias{mxnet}
\alias{close.MXDataIter}
\alias{close.MXExecutor}
\alias{close.MXNDArray}
\alias{close.MXPredictor}
\alias{close.MXSymbol}
\docType{package}
\title{Deep Learning with Sennit}
\description{
Start with \code{\link{mx.nd.array}} for arrays, \code{\link{mx.autograd.record}} for gradients,
\code{\link{mx.symbol.Variable}} for graphs, \code{\link{mx.model.FeedForward.create}} for training
and \code{\link{mx.predictor}} to run a saved model.
}
\section{Operators}{
Each operator is a function on arrays, such as \code{\link{mx.nd.slice.axis}}, and one on symbols,
such as \code{\link{mx.symbol.slice_axis}}. An argument that is \code{NULL} has the operator's
default. The string \code{"None"} stands for no value, as does \code{NULL} in a list of numbers.
}
\section{Order of dims}{
R varies the first index fastest and Sennit the last, so the same values have reversed dims: a batch
with \code{dim} \code{c(W, H, C, N)} has the shape (N, C, H, W) in Sennit and in Python.
\itemize{
  \item Every \code{dim} and shape that this package takes or gives is in R's order.
  \item A setting that takes several whole numbers is reversed: \code{shape}, \code{kernel},
    \code{stride}, \code{pad}, \code{begin}, \code{axes} and the like. So each pair in
    \code{pad_width} has the padding after its dim first. Other numbers, such as
    \code{mean} or \code{ratios}, are not, and a string such as \code{"(2, 3)"} is passed as it is.
  \item The numbers themselves never change. Axis 0 is R's last dim and axis -1 its first.
    Indices and classes start at 0.
  \item Operators see a matrix as its transpose, so \code{mx.nd.dot(b, a)} is R's product of
    \code{a} and \code{b}.
  \item Files, operators' help pages and operators' error messages have Sennit's order.
}
}
\section{Errors}{
Errors have the class \code{"mxnet_error"}. Work is queued, so the error of a computation may come
from the call that reads its result.
}
\section{Memory}{
Arrays, symbols, executors, predictors and iterators are references to memory outside R. It is freed
when R collects them, and the package starts a collection whenever such memory has grown by 64 MiB
or by half, whichever is more. \code{close(x)} frees it at once. Using an object after that is an
error, as is using one that \code{readRDS} or \code{load} restored; see \code{\link{mx.serialize}}.
}
\keyword{package}
