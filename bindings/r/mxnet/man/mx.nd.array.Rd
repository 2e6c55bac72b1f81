\name{mx.nd.array}
\alias{mx.nd.array}
\alias{mx.nd.zeros}
\alias{mx.nd.ones}
\alias{mx.nd.copyto}
\alias{mx.nd.dtype}
\alias{mx.nd.save}
\alias{mx.nd.load}
\alias{mx.nd.waitall}
\alias{ctx}
\alias{is.mx.ndarray}
\alias{as.array.MXNDArray}
\alias{Ops.MXNDArray}
\title{Arrays}
\description{Make, copy, save and load arrays. \code{mx.nd.waitall} waits for all queued work.}
\usage{
mx.nd.array(src.array, ctx = NULL, dtype = "float32")
mx.nd.zeros(shape, ctx = NULL, dtype = "float32")
mx.nd.ones(shape, ctx = NULL, dtype = "float32")
mx.nd.copyto(src, ctx)
mx.nd.save(ndarray, filename)
mx.nd.load(filename)
mx.nd.dtype(nd)
ctx(nd)
is.mx.ndarray(x)
mx.nd.waitall()
}
\arguments{
  \item{src.array}{A numeric or logical vector, matrix or array. \code{NA} is refused, as is a value
    that an integer type cannot hold. \code{NaN} is a number.}
  \item{ctx}{A \link[=mx.cpu]{device}.}
  \item{dtype}{Such as \code{"float64"}, \code{"float16"}, \code{"int32"}, \code{"uint8"} or
    \code{"bool"}.}
  \item{shape}{The dims.}
  \item{src, nd}{An array.}
  \item{ndarray}{An array or a list of arrays, with or without names.}
  \item{filename}{A file in the format that Python's \code{mx.nd.load} reads.}
  \item{x}{Any object.}
}
\details{
\code{as.array}, \code{as.matrix}, \code{as.vector} and \code{as.numeric} copy the values to R as
doubles, which round integers beyond \eqn{2^{53}}. \code{as.integer}, \code{as.logical},
\code{is.na}, \code{dim} and \code{length} work as usual.

Arithmetic, comparison and logic take two arrays of the same dims, or an array and one number,
which may be an array such as \code{mean(x)}. They give an array of the same type.
\code{\link{mx.nd.broadcast.add}} and its like take other dims.
\code{sum}, \code{prod}, \code{min}, \code{max}, \code{mean} and element-wise functions such as
\code{exp} give arrays too.

In all of these, an array of integers or of \code{"bool"} first takes the type of an array of floats
that it meets, or else becomes \code{"float64"}, so nothing wraps around or is cut short. The
\code{mx.nd.*} operators keep integers as they are.
}
\value{An \code{MXNDArray}; from \code{mx.nd.load}, a list of them.}
\examples{
a <- mx.nd.array(matrix(1:6, 2))
as.array(sqrt(a) * 2 + a)
}
