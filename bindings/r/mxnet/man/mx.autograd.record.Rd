\name{mx.autograd.record}
\alias{mx.autograd.record}
\alias{mx.autograd.pause}
\alias{mx.autograd.backward}
\alias{mx.autograd.grad}
\alias{mx.autograd.is.recording}
\alias{mx.autograd.is.training}
\alias{mx.nd.attach.grad}
\alias{mx.nd.grad}
\alias{mx.nd.detach}
\title{Automatic Differentiation}
\description{
\code{mx.nd.attach.grad} marks an array as a variable. \code{mx.autograd.record} records what is
computed from variables, except within \code{mx.autograd.pause} or from the view that
\code{mx.nd.detach} gives. \code{mx.autograd.backward} then leaves each variable's gradient in
\code{mx.nd.grad}, and \code{mx.autograd.grad} returns gradients instead.
}
\usage{
mx.nd.attach.grad(nd, grad.req = "write")
mx.autograd.record(expr, train.mode = TRUE)
mx.autograd.pause(expr, train.mode = FALSE)
mx.autograd.backward(heads, head.grads = NULL, retain.graph = FALSE, train.mode = TRUE)
mx.autograd.grad(heads, variables, head.grads = NULL, retain.graph = create.graph,
  create.graph = FALSE, train.mode = TRUE)
mx.nd.grad(nd)
mx.nd.detach(nd)
mx.autograd.is.recording()
mx.autograd.is.training()
}
\arguments{
  \item{nd}{An array.}
  \item{grad.req}{Whether a backward pass should \code{"write"} or \code{"add"} to the gradient, or
    with \code{"null"} leave it alone.}
  \item{expr}{Code, which runs in the caller's environment.}
  \item{train.mode}{Whether operators such as dropout act as in training.}
  \item{heads}{A recorded array or a list of them, whose sum is differentiated.}
  \item{head.grads}{Arrays that weight the heads.}
  \item{variables}{A variable or a list of them.}
  \item{retain.graph}{Whether the record is kept for another pass.}
  \item{create.graph}{Whether the pass is itself recorded, for higher derivatives.}
}
\value{
\code{mx.autograd.record} and \code{mx.autograd.pause} give the value of \code{expr}, and
\code{mx.nd.attach.grad} its array. \code{mx.nd.grad} gives the array that each pass writes, or
\code{NULL}.
}
\examples{
x <- mx.nd.attach.grad(mx.nd.array(1:3))
mx.autograd.backward(mx.autograd.record(sum(x^2)))
mx.nd.grad(x)
}
