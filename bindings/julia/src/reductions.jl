# As in Julia, small integers are added in 64 bits.
accumulating(T::Type) = T <: AbstractFloat ? T : T <: Unsigned ? UInt64 : Int64

widened(widen::Function, x::NDArray) = converted(widen(x.eltype), x)
widened(::Function, x::SymbolicNode) = x

# Without `dims`, the result has no dimensions. With them, it keeps those as size 1.
function reduction_settings(x::Operand, @nospecialize(dims))
    dims isa Colon && return (axis = nothing, keepdims = false)
    return (
        axis = unique(Int[axis(d) for d in dims if x isa SymbolicNode || d <= ndims(x)]),
        keepdims = true,
    )
end

for (f, op, widen) in (
        (:(Base.sum), op"_np_sum", accumulating),
        (:(Base.prod), op"_np_prod", accumulating),
        (:(Base.maximum), op"_np_max", identity),
        (:(Base.minimum), op"_np_min", identity),
    )
    @eval $f(x::Operand; dims = :) = $op(widened($widen, x); reduction_settings(x, dims)...)
    @eval $f(g::Union{Function, Type}, x::Operand; dims = :) = $f(g.(x); dims)
end

function Base.cumsum(x::NDArray; dims::Union{Integer, Nothing} = nothing)
    isnothing(dims) &&
        ndims(x) != 1 &&
        throw(ArgumentError("cumsum needs `dims`, except for a vector"))
    d = something(dims, 1)
    return reshaped(
        op"_np_cumsum"(with_rank(widened(accumulating, x), max(d, ndims(x))); axis = axis(d)),
        x.dims,
    )
end

# These have no gradients, and give Julia's own values.
for f in (:argmax, :argmin, :findmax, :findmin, :any, :all, :count)
    @eval Base.$f(x::NDArray; options...) = $f(Array(x); options...)
end

"""
    softmax(x; dims = 1)

`exp.(x) ./ sum(exp.(x); dims)` of an array or a symbol, without overflow.
"""
softmax(x::Operand; dims::Integer = 1) = op"softmax"(widened(float, x); axis = axis(dims))

"""
    logsoftmax(x; dims = 1)

`log.(softmax(x; dims))`, without underflow.
"""
logsoftmax(x::Operand; dims::Integer = 1) = op"log_softmax"(widened(float, x); axis = axis(dims))
