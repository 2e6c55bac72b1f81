"""
Every operator of Sennit, as a function of arrays or of symbols.

    Ops.Name(inputs...; settings..., out)    # Arrays
    Ops.Name(inputs...; settings..., name)   # Symbols

Inputs go by position or by name. Julia's own arrays are copied, and the inputs that a symbol lacks
become variables named after its node. A call without inputs makes an array, or a symbol if its first
argument is the type `SymbolicNode`. Several results come as a vector. `out` is an array, or a list
of them, to write to.

Settings are passed on as they are, so they speak in Python's terms: axes count from 0, tuples list
Julia's last dimension first, and `axis = -d` is Julia's dimension `d`. So do the indices that an
operator reads or writes.
"""
module Ops

using ..Sennit: Operator

include("generated.jl")

end
