# Arithmetic without dots. An array without dimensions, such as a sum, counts as a number. Symbols
# have no sizes yet, so their operators check what they can when they are bound.

is_number(x::Numeric) = ndims(x) == 0

function termwise(f::Function, a::Numeric, b::Numeric)
    if is_number(a) != is_number(b)
        throw(DimensionMismatch("a number and an array need .$f, not $f"))
    end
    all(d -> size(a, d) == size(b, d), 1:max(ndims(a), ndims(b))) ||
        throw(DimensionMismatch("$f needs equal sizes, not $(size(a)) and $(size(b))"))
    return f.(a, b)
end

function product(a::Numeric, b::Numeric)
    (is_number(a) || is_number(b)) && return a .* b
    max(ndims(a), ndims(b)) <= 2 && size(a, 2) == size(b, 1) ||
        throw(DimensionMismatch("arrays of sizes $(size(a)) and $(size(b)) have no matrix product"))
    place = device_among(Any[a, b])
    arrays = Any[x isa NDArray ? x : NDArray(x; device = place) for x in (a, b)]
    T = counting(common_type(arrays))
    # Sennit sees both matrices transposed.
    return op"_npi_matmul"(converted(T, arrays[2]), with_rank(converted(T, arrays[1]), 2))
end

function quotient(a::Numeric, b::Numeric)
    return is_number(b) ? a ./ b : throw(ArgumentError("/ divides by a number; use ./ for arrays"))
end

function power(a::Numeric, b::Numeric)
    return is_number(a) && is_number(b) ?
        a.^b :
        throw(ArgumentError("^ takes numbers; use .^ for arrays"))
end

for (A, B) in MIXED_PAIRS
    @eval begin
        Base.:+(a::$A, b::$B) = termwise(+, a, b)
        Base.:-(a::$A, b::$B) = termwise(-, a, b)
        Base.:*(a::$A, b::$B) = product(a, b)
        Base.:/(a::$A, b::$B) = quotient(a, b)
        Base.:^(a::$A, b::$B) = power(a, b)
    end
end

for (f, _) in (FLOAT_FUNCTIONS..., EXACT_FUNCTIONS...)
    @eval Base.$f(x::NDArray) = is_number(x) ?
        $f.(x) :
        throw(ArgumentError($"$f takes a number; use $f.(x) for an array"))
end

Base.:-(x::Operand) = .-x
Base.:+(a::SymbolicNode, b::SymbolicNode) = op"elemwise_add"(a, b)
Base.:-(a::SymbolicNode, b::SymbolicNode) = op"elemwise_sub"(a, b)
Base.:*(a::SymbolicNode, b::SymbolicNode) = op"dot"(b, a)
Base.:*(a::SymbolicNode, b::Real) = a .* b
Base.:*(a::Real, b::SymbolicNode) = a .* b
Base.:/(a::SymbolicNode, b::Real) = a ./ b

function LinearAlgebra.dot(a::NDArray, b::NDArray)
    length(a) == length(b) ||
        throw(DimensionMismatch("dot needs equal lengths, not $(length(a)) and $(length(b))"))
    return sum(vec(a) .* vec(b))
end

function LinearAlgebra.norm(x::NDArray, p::Real = 2)
    p == 2 && return sum(op"norm"(widened(float, x)))
    magnitudes = abs.(widened(float, x))
    p == 0 && return sum(magnitudes .!= 0) .* one(magnitudes.eltype)
    isinf(p) && return p > 0 ? maximum(magnitudes) : minimum(magnitudes)
    return p == 1 ? sum(magnitudes) : sum(magnitudes.^p).^(1 / p)
end
