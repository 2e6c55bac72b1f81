"""
    Sennit.fill(value, dims...; device = cpu())

An [`NDArray`](@ref) that is full of `value`, and has its type.
"""
function fill(value::Real, dims::Dims; device::Device = cpu())
    return fill!(allocate(typeof(value), Int[dims...], device), value)
end

fill(value::Real, dims::Integer...; device::Device = cpu()) = fill(value, Dims(dims); device)

for (name, content, fill_in) in (
        (:zeros, "zeros", x -> fill!(x, 0)),
        (:ones, "ones", x -> fill!(x, 1)),
        (:rand, "uniform random numbers from 0 to 1", x -> op"_random_uniform"(; out = x)),
        (:randn, "standard normal random numbers", x -> op"_random_normal"(; out = x)),
    )
    @eval begin
        """
            Sennit.$($(string(name)))([T = Float32], dims...; device = cpu())

        An [`NDArray`](@ref) of $($content).
        """
        $name(T::Type, dims::Dims; device::Device = cpu()) = $fill_in(allocate(
            T,
            Int[dims...],
            device,
        ))::NDArray
        $name(T::Type, dims::Integer...; device::Device = cpu()) = $name(T, Dims(dims); device)
        $name(dims::Dims; device::Device = cpu()) = $name(Float32, dims; device)
        $name(dims::Integer...; device::Device = cpu()) = $name(Float32, Dims(dims); device)
    end
end

"""
    Sennit.seed!(seed)

Seeds Sennit's random numbers, on all devices. They are apart from Julia's.
"""
function seed!(seed::Integer)
    @call MXRandomSeed(seed::Cint)
    return nothing
end

function Base.similar(x::NDArray, T::Type = x.eltype, dims::Dims = size(x))
    return allocate(T, Int[dims...], device(x))
end

Base.similar(x::NDArray, dims::Dims) = similar(x, x.eltype, dims)
Base.zero(x::NDArray) = fill!(similar(x), 0)

function NDArray(x::NDArray; device::Device = Sennit.device(x))
    return op"_copyto"(x; out = allocate(x.eltype, x.dims, device))
end
