\name{mx.metric.custom}
\alias{mx.metric.custom}
\alias{mx.metric.accuracy}
\alias{mx.metric.top_k_accuracy}
\alias{mx.metric.Perplexity}
\alias{mx.metric.mse}
\alias{mx.metric.rmse}
\alias{mx.metric.mae}
\alias{mx.metric.rmsle}
\alias{mx.metric.logistic_acc}
\alias{mx.metric.logloss}
\title{Metrics}
\description{
A metric compares a model's first output with its first label, over all samples.

Accuracy, the share of labels among the top 5, and perplexity take the classes' scores along the
first dim, and labels from 0. The others take one prediction for each label; for the last two, that
is the probability of the label 1.
}
\usage{
mx.metric.custom(name, feval)

mx.metric.accuracy
mx.metric.top_k_accuracy
mx.metric.Perplexity
mx.metric.mse
mx.metric.rmse
mx.metric.mae
mx.metric.rmsle
mx.metric.logistic_acc
mx.metric.logloss
}
\arguments{
  \item{name}{The name in reports.}
  \item{feval}{A \code{function(label, pred)} of two of Sennit's arrays, which gives the mean for a
    batch, as a number or an array.}
}
\value{
A list of functions: \code{init()} and \code{update(label, pred, state)} give a state, and
\code{get(state)} lists the \code{name} and \code{value}.
}
\examples{
metric <- mx.metric.mae
metric$get(metric$update(mx.nd.array(1:2), mx.nd.array(2:3), metric$init()))
}
