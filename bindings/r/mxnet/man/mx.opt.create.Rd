\name{mx.opt.create}
\alias{mx.opt.create}
\alias{mx.opt.get.updater}
\alias{mx.opt.sgd}
\alias{mx.opt.nag}
\alias{mx.opt.adam}
\alias{mx.opt.rmsprop}
\alias{mx.opt.adagrad}
\alias{mx.opt.adadelta}
\alias{mx.lr_scheduler.FactorScheduler}
\alias{mx.lr_scheduler.MultiFactorScheduler}
\title{Optimizers}
\description{An optimizer is a rule. An updater applies it to some weights, and keeps its state.}
\usage{
mx.opt.create(name, ...)
mx.opt.get.updater(optimizer, weights, ctx = NULL)

mx.opt.sgd(learning.rate = 0.01, momentum = 0, wd = 0, rescale.grad = 1,
  clip_gradient = -1, lr_scheduler = NULL)
mx.opt.nag(learning.rate = 0.01, momentum = 0, wd = 0, rescale.grad = 1,
  clip_gradient = -1, lr_scheduler = NULL)
mx.opt.adam(learning.rate = 0.001, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8, wd = 0,
  rescale.grad = 1, clip_gradient = -1, lr_scheduler = NULL)
mx.opt.rmsprop(learning.rate = 0.002, centered = TRUE, gamma1 = 0.95, gamma2 = 0.9,
  epsilon = 1e-4, wd = 0, rescale.grad = 1, clip_gradient = -1, lr_scheduler = NULL)
mx.opt.adagrad(learning.rate = 0.05, epsilon = 1e-8, wd = 0, rescale.grad = 1,
  clip_gradient = -1, lr_scheduler = NULL)
mx.opt.adadelta(rho = 0.9, epsilon = 1e-5, wd = 0, rescale.grad = 1, clip_gradient = -1)

mx.lr_scheduler.FactorScheduler(step, factor_val, stop_factor_lr = 1e-8, verbose = TRUE)
mx.lr_scheduler.MultiFactorScheduler(step, factor_val, stop_factor_lr = 1e-8,
  verbose = TRUE)
}
\arguments{
  \item{name}{Such as \code{"sgd"}, for \code{mx.opt.sgd}.}
  \item{\dots}{That function's arguments.}
  \item{optimizer}{An optimizer.}
  \item{weights}{A list of arrays.}
  \item{ctx}{If given, the device on which they must lie.}
  \item{learning.rate}{The size of a step.}
  \item{momentum, gamma2}{How much of the last step is kept.}
  \item{beta1}{How much of the gradients' moving mean is kept.}
  \item{beta2, gamma1, rho}{How much of their moving mean square is kept.}
  \item{centered}{Whether to divide by their deviation, in the place of their root mean square.}
  \item{epsilon}{Keeps a divisor from 0.}
  \item{wd}{Weight decay.}
  \item{rescale.grad}{A factor for the gradients.}
  \item{clip_gradient}{If not negative, a bound on their elements after that.}
  \item{lr_scheduler}{A function that is called before each update with an environment, in which it
    reads \code{num_update} (from 1) and may change \code{lr}.}
  \item{step}{The rate falls after every so many updates; or after each of these numbers of them.}
  \item{factor_val}{It is then multiplied by this.}
  \item{stop_factor_lr}{It never falls below this.}
  \item{verbose}{Whether each fall is reported.}
}
\value{
\code{mx.opt.get.updater} gives a \code{function(weight, grad)} of two lists like \code{weights}. It
changes the weights in place and returns them, with \code{NULL} where the gradient is \code{NULL}.
}
\examples{
weights <- list(mx.nd.ones(2))
update <- mx.opt.get.updater(mx.opt.sgd(learning.rate = 0.1), weights)
update(weights, list(mx.nd.array(1:2)))
weights[[1]]
}
