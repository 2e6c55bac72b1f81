\name{mx.cpu}
\alias{mx.cpu}
\alias{mx.gpu}
\alias{mx.ctx.default}
\alias{is.mx.context}
\title{Devices}
\description{Name the device on which arrays lie and models run.}
\usage{
mx.cpu(dev.id = 0)
mx.gpu(dev.id = 0)
mx.ctx.default(new = NULL)
is.mx.context(x)
}
\arguments{
  \item{dev.id}{The device's number, from 0.}
  \item{new}{A device that from now on serves wherever \code{ctx} is \code{NULL}.}
  \item{x}{Any object.}
}
\value{An \code{MXContext}. The default is at first \code{mx.cpu()}.}
\examples{
ctx(mx.nd.ones(3, mx.cpu(1)))
}
