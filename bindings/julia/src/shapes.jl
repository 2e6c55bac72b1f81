# Operators count axes from the end with negative numbers, which needs no rank.
function axis(d::Integer)::Int
    d >= 1 || throw(ArgumentError("a dimension must be at least 1, not $d"))
    return -d
end

# The same memory under another size.
function reshaped(x::NDArray, dims::Vector{Int})::NDArray
    dimensions(x) == dims && return x
    isempty(x) && return allocate(x.eltype, dims, device(x))  # To Sennit, a 0 copies a size.
    isempty(dims) && return op"_np_reshape"(x; newshape = ()) # A copy: no view has this shape.
    shape = reverse(dims)
    handle = with_task_modes() do
        @get MXNDArrayReshape64(
            x::Handle,
            length(shape)::Cint,
            shape::Ptr{Int64},
            false::Bool,
        )::Handle
    end
    collect_if_due()
    return adopt_array(handle; is_view = true)
end

with_rank(x::NDArray, rank::Integer) = reshaped(x, Int[size(x, d) for d in 1:rank])

const Extent = Union{Integer, Colon}

function Base.reshape(x::NDArray, dims::Tuple{Vararg{Extent}})
    return reshaped(x, Int[size(reshape(1:length(x), dims))...]) # Julia checks the sizes.
end

function Base.reshape(x::SymbolicNode, dims::Tuple{Vararg{Extent}})
    all(n -> n isa Colon || n > 0, dims) ||
        throw(ArgumentError("a symbol's sizes must be positive, not $dims"))
    return op"Reshape"(x; shape = Int[n isa Colon ? -1 : n for n in reverse(dims)])
end

Base.reshape(x::Operand, dims::Extent...) = reshape(x, dims)
Base.vec(x::NDArray) = reshaped(x, [length(x)])
Base.vec(x::SymbolicNode) = reshape(x, :)

function Base.dropdims(x::NDArray; dims)
    return reshaped(x, Int[size(dropdims(reshape(1:length(x), size(x)); dims))...])
end

function Base.permutedims(x::Operand, order::Union{Tuple, AbstractVector})
    isperm(order) || throw(ArgumentError("$order is not a permutation"))
    x isa NDArray &&
        length(order) != ndims(x) &&
        throw(ArgumentError("$order does not permute $(ndims(x)) dimensions"))
    return op"_np_transpose"(x; axes = Int[length(order) - d for d in reverse(order)])
end

Base.permutedims(x::NDArray) = permutedims(ndims(x) < 2 ? with_rank(x, 2) : x, (2, 1))
Base.permutedims(x::SymbolicNode) = permutedims(x, (2, 1))
Base.transpose(x::Operand) = permutedims(x)
Base.adjoint(x::Operand) = permutedims(x)
