\name{mx.callback.early.stop}
\alias{mx.callback.early.stop}
\alias{mx.callback.log.speedometer}
\alias{mx.callback.log.train.metric}
\alias{mx.callback.save.checkpoint}
\alias{mx.metric.logger}
\title{Callbacks for Training}
\description{Report, save or stop, after a batch or a round of training.}
\usage{
mx.callback.log.train.metric(period, logger = NULL)
mx.callback.log.speedometer(batch.size, frequency = 50)
mx.callback.save.checkpoint(prefix, period = 1)
mx.callback.early.stop(train.metric = NULL, eval.metric = NULL, bad.steps = NULL,
  maximize = FALSE, verbose = FALSE)
mx.metric.logger
}
\arguments{
  \item{period, frequency}{The batches between reports, or the rounds between checkpoints.}
  \item{logger}{From \code{mx.metric.logger$new()}. Its fields \code{train} and \code{eval} gather
    the metric's values.}
  \item{batch.size}{The samples in a batch.}
  \item{prefix}{As for \code{\link{mx.model.save}}.}
  \item{train.metric, eval.metric}{Training stops once the metric is better than this.}
  \item{bad.steps}{Or once the validation's metric has not improved for this many calls.}
  \item{maximize}{Whether higher is better.}
  \item{verbose}{Whether stopping is reported.}
}
\value{
A \code{function(iteration, nbatch, env, verbose)}, where \code{nbatch} is 0 at the end of a round.
\code{env} holds a copy of the \code{model}, the \code{metric} with its states \code{train.metric}
and \code{eval.metric}, and \code{end.round}. If a callback gives \code{FALSE}, that round is the
last.
}
