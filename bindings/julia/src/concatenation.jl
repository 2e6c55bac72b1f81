function concatenate(pieces::Vector{Any}, d::Integer)::NDArray
    T, place = common_type(pieces), device_among(pieces)
    as_array(x) = x isa NDArray ? x : NDArray(x isa Number ? convert(T, x) : x; device = place)
    arrays = Any[as_array(x) for x in pieces]
    widest, rank = common_type(arrays), max(d, maximum(ndims, arrays))
    return op"_npi_concatenate"(
        (with_rank(converted(widest, x), rank) for x in arrays)...;
        axis = axis(d),
    )
end

function concatenate_rows(lengths::Dims, pieces::Vector{Any})::NDArray
    sum(lengths) == length(pieces) ||
        throw(ArgumentError("$(length(pieces)) blocks do not make rows of $lengths"))
    return concatenate(Any[hcat(splice!(pieces, 1:n)...) for n in lengths], 1)
end

for (A, B) in MIXED_PAIRS
    @eval begin
        Base.cat(a::$A, b::$B, others::Numeric...; dims::Integer) = concatenate(
            Any[a, b, others...],
            dims,
        )
        Base.vcat(a::$A, b::$B, others::Numeric...) = cat(a, b, others...; dims = 1)
        Base.hcat(a::$A, b::$B, others::Numeric...) = cat(a, b, others...; dims = 2)
        function Base.hvcat(lengths::Dims, a::$A, b::$B, others::Numeric...)
            return concatenate_rows(lengths, Any[a, b, others...])
        end
    end
end

Base.cat(x::NDArray; dims::Integer) = concatenate(Any[x], dims)

function Base.cat(node::SymbolicNode, others::SymbolicNode...; dims::Integer)
    return op"Concat"(node, others...; dim = axis(dims))
end

Base.vcat(x::Operand, others::SymbolicNode...) = cat(x, others...; dims = 1)
Base.hcat(x::Operand, others::SymbolicNode...) = cat(x, others...; dims = 2)

function Base.stack(arrays::Vector{NDArray}; dims::Union{Integer, Colon} = :)
    isempty(arrays) && throw(ArgumentError("there are no arrays to stack"))
    return op"_npi_stack"(arrays...; axis = dims isa Colon ? 0 : axis(dims))
end
