\name{mx.runif}
\alias{mx.runif}
\alias{mx.rnorm}
\alias{mx.set.seed}
\title{Random Arrays}
\description{
Sennit has its own generator, which also serves initializers, dropout and shuffling.
\code{set.seed} does not affect it.
}
\usage{
mx.set.seed(seed)
mx.runif(shape, min = 0, max = 1, ctx = NULL)
mx.rnorm(shape, mean = 0, sd = 1, ctx = NULL)
}
\arguments{
  \item{seed}{A whole number.}
  \item{shape}{The dims.}
  \item{min, max, mean, sd}{The distribution's parameters.}
  \item{ctx}{A \link[=mx.cpu]{device}.}
}
\value{An array.}
\examples{
mx.set.seed(1)
mx.rnorm(c(2, 3))
}
