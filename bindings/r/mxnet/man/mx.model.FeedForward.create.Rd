\name{mx.model.FeedForward.create}
\alias{mx.model.FeedForward.create}
\alias{mx.mlp}
\alias{predict.MXFeedForwardModel}
\title{Training and Using a Model}
\description{Train a symbol that ends in a loss. \code{mx.mlp} also builds the symbol.}
\usage{
mx.model.FeedForward.create(symbol, X, y = NULL, ctx = NULL, begin.round = 1,
  num.round = 10, optimizer = "sgd", initializer = mx.init.uniform(0.01),
  eval.data = NULL, eval.metric = NULL, epoch.end.callback = NULL,
  batch.end.callback = NULL, array.batch.size = 128, array.layout = "auto",
  kvstore = "local", verbose = TRUE, arg.params = NULL, aux.params = NULL,
  input.names = NULL, output.names = NULL, fixed.param = NULL,
  allow.extra.params = FALSE, metric_cpu = TRUE, ...)

mx.mlp(data, label, hidden_node = 1, out_node, dropout = NULL, activation = "tanh",
  out_activation = "softmax", ctx = NULL, ...)

\method{predict}{MXFeedForwardModel}(object, X, ctx = NULL, array.batch.size = 128,
  array.layout = "auto", allow.extra.params = FALSE, ...)
}
\arguments{
  \item{symbol}{A symbol.}
  \item{X, data}{An \link[=mx.io.arrayiter]{iterator}, or an array, which training shuffles.}
  \item{y, label}{That array's labels. Classes start at 0.}
  \item{ctx}{One \link[=mx.cpu]{device}.}
  \item{begin.round, num.round}{The numbers of the first and the last pass over the data.}
  \item{optimizer}{An \link[=mx.opt.create]{optimizer}, or the name of one, whose
    \code{rescale.grad} is then by default 1 over the batch size.}
  \item{initializer}{An \link[=mx.init.create]{initializer}.}
  \item{eval.data}{An iterator with the same batch size, or a list with \code{data} and \code{label}.}
  \item{eval.metric}{A \link[=mx.metric.custom]{metric}.}
  \item{epoch.end.callback, batch.end.callback}{A \link[=mx.callback.early.stop]{callback}, or a
    list of them.}
  \item{array.batch.size}{The samples in a batch of an array.}
  \item{array.layout}{\code{"rowmajor"} if the samples are a matrix's rows, and \code{"colmajor"} if
    they are the last dim. \code{"auto"} takes the one that fits, and fails if both do.}
  \item{kvstore, metric_cpu}{Hints that change nothing on one device.}
  \item{verbose}{Whether the metric is reported.}
  \item{arg.params, aux.params}{Named lists of arrays, from which those parameters start.}
  \item{input.names, output.names}{The arguments that get the data and the labels. By default, those
    whose names end in \code{data} and in \code{label}.}
  \item{fixed.param}{The names of parameters that are not trained.}
  \item{allow.extra.params}{Whether there may be parameters that the symbol does not use.}
  \item{\dots}{The named optimizer's arguments. For \code{mx.mlp}, also the arguments above.}
  \item{hidden_node, out_node}{The sizes of the hidden layers and of the output.}
  \item{dropout}{The share of the last hidden layer that is dropped.}
  \item{activation}{That of all hidden layers, or of each.}
  \item{out_activation}{The loss: \code{"softmax"}, \code{"rmse"} or \code{"logistic"}.}
  \item{object}{A model.}
}
\value{
An \code{MXFeedForwardModel}: a list with \code{symbol}, \code{arg.params} and \code{aux.params}.
\code{predict} gives the first output as an array of R, with the samples along its last dim. It
compiles the model at each call, which \code{\link{mx.predictor}} avoids.
}
\examples{
x <- scale(iris[1:4])
model <- mx.mlp(x, as.integer(iris$Species) - 1, hidden_node = 8, out_node = 3,
  optimizer = "adam", learning.rate = 0.05, array.batch.size = 30)
table(max.col(t(predict(model, x))), iris$Species)
}
