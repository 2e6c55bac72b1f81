using LinearAlgebra, Sennit, Serialization, Statistics, Test

# Distinct values of both signs, in no order.
sample(dims...) = reshape(Float32[sin(3i) for i in 1:prod(dims)], dims)

# Whether `x` has the size, type and values of what Julia computes.
function agrees(@nospecialize(x), @nospecialize(expected))
    x isa NDArray && size(x) == size(expected) && eltype(x) == eltype(expected) || return false
    return isapprox(Float64[Array(x)...], Float64[expected...]; rtol = 1.0e-5, nans = true)
end

@testset "Sennit" begin
    @testset "$name" for name in (
            "arrays",
            "broadcast",
            "indexing",
            "algebra",
            "operators",
            "autograd",
            "symbols",
            "optimizers",
            "files",
            "tasks",
            "memory",
            "quality",
        )
        include("$name.jl")
    end
end
