\name{mx.predictor}
\alias{mx.predictor}
\alias{predict.MXPredictor}
\title{Predictors}
\description{A model that is compiled once, for inputs of fixed dims, and runs on R's own arrays.}
\usage{
mx.predictor(symbol, params, input.shapes, ctx = NULL)
\method{predict}{MXPredictor}(object, X, ...)
}
\arguments{
  \item{symbol}{A symbol, or the name of its file.}
  \item{params}{The name of a \file{.params} file, its bytes, or a named list of arrays.}
  \item{input.shapes}{A named list with the dims of each input, or the dims of the one named
    \code{data}.}
  \item{ctx}{A \link[=mx.cpu]{device}.}
  \item{object}{A predictor.}
  \item{X}{A numeric array with the input's dims, or a vector of its length. For several inputs, a
    named list of those.}
  \item{\dots}{Must be empty.}
}
\value{\code{predict} gives an array of R, or for several outputs a named list of them.}
\examples{
net <- mx.symbol.Variable("data") * mx.symbol.Variable("scale")
predictor <- mx.predictor(net, list(scale = mx.nd.array(c(1, 10))), 2)
predict(predictor, c(3, 4))
}
