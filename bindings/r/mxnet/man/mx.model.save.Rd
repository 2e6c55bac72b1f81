\name{mx.model.save}
\alias{mx.model.save}
\alias{mx.model.load}
\alias{mx.serialize}
\alias{mx.unserialize}
\title{Saving and Loading Models}
\description{
A model's files are \file{PREFIX-symbol.json} and \file{PREFIX-0001.params}, as in Python.
\code{mx.serialize} instead gives plain R data, which \code{saveRDS} can keep and other processes
can receive, and \code{mx.unserialize} makes a model of that.
}
\usage{
mx.model.save(model, prefix, iteration)
mx.model.load(prefix, iteration)
mx.serialize(model)
mx.unserialize(model)
}
\arguments{
  \item{model}{A \link[=mx.model.FeedForward.create]{model}, or what \code{mx.serialize} gave.}
  \item{prefix}{The start of the files' names.}
  \item{iteration}{The number in the second.}
}
\value{\code{mx.model.load} and \code{mx.unserialize} give a model.}
