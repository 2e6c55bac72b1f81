\name{mx.io.arrayiter}
\alias{mx.io.arrayiter}
\alias{mx.io.CSVIter}
\alias{mx.io.ImageRecordIter}
\alias{mx.io.MNISTIter}
\alias{is.mx.dataiter}
\title{Iterators over Batches}
\description{Take batches from arrays, or from CSV, RecordIO or idx files.}
\usage{
mx.io.arrayiter(data, label = NULL, batch.size = 128, shuffle = FALSE)
mx.io.CSVIter(...)
mx.io.ImageRecordIter(...)
mx.io.MNISTIter(...)
is.mx.dataiter(x)
}
\arguments{
  \item{data, label}{Arrays whose last dim counts the samples. They are copied.}
  \item{batch.size}{The samples in a batch. The last batch is filled with the first samples.}
  \item{shuffle}{Whether each pass has a new order.}
  \item{\dots}{The settings of Python's iterator of that name, with dots or underscores, and with
    shapes in \link[=mxnet-package]{R's order}.}
  \item{x}{Any object.}
}
\value{
An iterator, with four methods: \code{reset()} starts a pass, \code{iter.next()} takes a batch or
gives \code{FALSE}, \code{value()} lists the batch's \code{data} and \code{label}, and
\code{num.pad()} tells how many of its last samples only fill it. Any list or environment with those
methods is an iterator too, and may name its arrays after a symbol's inputs.
}
\examples{
batches <- mx.io.arrayiter(matrix(1:10, 2), 1:5, batch.size = 2)
while (batches$iter.next()) print(batches$value()$label)
}
