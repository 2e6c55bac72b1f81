\name{mx.init.create}
\alias{mx.init.create}
\alias{mx.init.uniform}
\alias{mx.init.normal}
\alias{mx.init.Xavier}
\alias{mx.init.internal.default}
\alias{mx.model.init.params}
\title{Initial Values of Parameters}
\description{
An initializer draws the parameters whose names end in \code{weight} or \code{parameters}. It leaves
the others to \code{mx.init.internal.default}, which gives zeros for \code{bias}, \code{beta} and
moving means, and ones for \code{gamma} and moving variances.
}
\usage{
mx.init.uniform(scale)
mx.init.normal(sd)
mx.init.Xavier(rnd_type = "uniform", factor_type = "avg", magnitude = 3)
mx.init.internal.default(name, shape, ctx = NULL, allow.unknown = FALSE)
mx.init.create(initializer, shape.array, ctx = NULL, skip.unknown = TRUE)
mx.model.init.params(symbol, input.shape, output.shape = NULL, initializer, ctx = NULL)
}
\arguments{
  \item{scale}{Values lie between \code{-scale} and \code{scale}.}
  \item{sd}{Their standard deviation.}
  \item{rnd_type}{\code{"uniform"} or \code{"gaussian"}, with \code{sqrt(magnitude / fan)} as
    \code{scale} or \code{sd}.}
  \item{factor_type}{The fan: the last dim for \code{"out"}, the product of the others for
    \code{"in"}, and their mean for \code{"avg"}.}
  \item{magnitude}{See \code{rnd_type}.}
  \item{name, shape}{A parameter's name and dims.}
  \item{ctx}{A \link[=mx.cpu]{device}.}
  \item{allow.unknown, skip.unknown}{Whether a name without a rule is left out. Otherwise it is an
    error.}
  \item{initializer}{A \code{function(name, shape, ctx, allow.unknown)} that gives an array.}
  \item{shape.array, input.shape, output.shape}{Named lists of dims: of the parameters, of the data
    and of the labels.}
  \item{symbol}{A symbol.}
}
\value{
The first three give initializers. \code{mx.init.create} gives a named list of arrays, and
\code{mx.model.init.params} two, as \code{arg.params} and \code{aux.params}.
}
\examples{
mx.init.create(mx.init.Xavier(), list(fc_weight = c(3, 2), fc_bias = 2))
}
