\name{mx.simple.bind}
\alias{mx.simple.bind}
\alias{mx.exec.forward}
\alias{mx.exec.backward}
\alias{mx.exec.update.arg.arrays}
\alias{mx.exec.update.aux.arrays}
\alias{mx.exec.update.grad.arrays}
\title{Executors}
\description{Bind a symbol to arrays of zeros, copy values into those, and run it.}
\usage{
mx.simple.bind(symbol, ctx = NULL, grad.req = "null", fixed.param = NULL, ...)
mx.exec.update.arg.arrays(exec, arg.arrays, match.name = FALSE, skip.null = FALSE)
mx.exec.update.aux.arrays(exec, arg.arrays, match.name = FALSE, skip.null = FALSE)
mx.exec.update.grad.arrays(exec, arg.arrays, match.name = FALSE, skip.null = FALSE)
mx.exec.forward(exec, is.train = TRUE)
mx.exec.backward(exec, ...)
}
\arguments{
  \item{symbol}{A symbol.}
  \item{ctx}{A \link[=mx.cpu]{device}.}
  \item{grad.req}{\code{"null"}, \code{"write"} or \code{"add"}. One value serves the arguments
    whose names end neither in \code{data} nor in \code{label}; named values serve those named.}
  \item{fixed.param}{The names of arguments that get no gradient.}
  \item{\dots}{The dims of inputs, by name; or the gradients of the outputs, by default ones.}
  \item{exec}{An executor.}
  \item{arg.arrays}{A list of Sennit's or R's arrays.}
  \item{match.name}{Whether they go by name. Otherwise all must be given, in order.}
  \item{skip.null}{Whether \code{NULL} may be among them.}
  \item{is.train}{Whether operators such as dropout act as in training.}
}
\value{
An \code{MXExecutor}. Its fields \code{ref.arg.arrays}, \code{ref.grad.arrays},
\code{ref.aux.arrays} and \code{ref.outputs} list its own arrays, which later calls change. Without
\code{ref.} they are copies.
}
\examples{
exec <- mx.simple.bind(mx.symbol.Variable("x")^2, grad.req = "write", x = 3)
mx.exec.update.arg.arrays(exec, list(x = 1:3))
mx.exec.forward(exec)
mx.exec.backward(exec)
exec$grad.arrays$x
}
