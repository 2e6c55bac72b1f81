\name{mx.symbol.Variable}
\alias{mx.symbol.Variable}
\alias{mx.symbol.Group}
\alias{mx.symbol.infer.shape}
\alias{mx.symbol.load}
\alias{mx.symbol.load.json}
\alias{mx.symbol.save}
\alias{mx.apply}
\alias{arguments}
\alias{outputs}
\alias{internals}
\alias{children}
\alias{is.mx.symbol}
\title{Symbols}
\description{
A symbol is a graph. Operators and R's arithmetic build it from variables, and an input that is left
out becomes a variable named after its node.
}
\usage{
mx.symbol.Variable(name)
mx.symbol.Group(...)
mx.apply(x, ..., name = NULL)
mx.symbol.infer.shape(symbol, ...)
mx.symbol.save(symbol, filename)
mx.symbol.load(file.name)
mx.symbol.load.json(json.str)
arguments(x)
outputs(x)
internals(x)
children(x)
is.mx.symbol(x)
}
\arguments{
  \item{name}{The node's name.}
  \item{\dots}{The symbols to group; symbols to replace the variables of their names in a copy of
    \code{x}; or the dims of variables, by name. They may come as one list.}
  \item{x, symbol}{A symbol.}
  \item{filename, file.name}{A JSON file.}
  \item{json.str}{The text of one.}
}
\details{
\code{x[[i]]} is one output, by its name or its number from 1. A symbol has the fields
\code{arguments}, \code{outputs} and \code{auxiliary.states}, and the methods \code{as.json()},
\code{get.children()}, \code{get.internals()}, \code{get.output(index)}, \code{infer.shape(shapes)}
and \code{save(filename)}.
}
\value{
\code{arguments} and \code{outputs} give names. \code{internals} groups the outputs of all nodes,
and \code{children} the inputs of the last. \code{mx.symbol.infer.shape} lists \code{arg.shapes},
\code{out.shapes} and \code{aux.shapes}, or gives \code{NULL} if any of them does not follow.
}
\examples{
net <- mx.symbol.FullyConnected(mx.symbol.Variable("data"), num_hidden = 3, name = "fc")
mx.symbol.infer.shape(net, data = c(5, 100))$arg.shapes
}
