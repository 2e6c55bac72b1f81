"""
    NDArray(values::AbstractArray; device = cpu())
    NDArray(number; device = cpu())
    NDArray(x::NDArray; device = device(x))

An array in Sennit's memory, with a copy of the values, and their size and element type. A number
makes an array without dimensions. `Array(x)` and `copyto!(array, x)` copy the values back.

It is no `AbstractArray`, whose generic methods would read it element by element and lose its
gradients.
"""
struct NDArray <: Resource
    owner::Owner{NDArray}
    eltype::DataType
    dims::Vector{Int}
end

free(::Type{NDArray}, handle::Handle) = @call MXNDArrayFree(handle::Handle)

# Takes over a handle. A view's memory is in the ledger already.
function adopt_array(handle::Handle; is_view::Bool = false)
    rank, shape = Ref{Cint}(), Ref{Ptr{Int64}}()
    @call MXNDArrayGetShapeEx64(handle::Handle, rank::Ptr{Cint}, shape::Ptr{Ptr{Int64}})
    dims = reverse!(copy_list(shape[], rank[]))
    number = @get MXNDArrayGetDType(handle::Handle)::Cint
    number < 0 && throw(SennitError("an array is needed, but this is a placeholder for none"))
    T = numbered_type(number)
    return NDArray(Owner{NDArray}(handle, is_view ? 0 : prod(dims) * sizeof(T)), T, dims)
end

adopt_arrays(handles::Vector{Handle}) = NDArray[adopt_array(handle) for handle in handles]

function allocate(T::Type, dims::Vector{Int}, device::Device)::NDArray
    collect_if_due()
    shape, number = reverse(dims), type_number(T)
    # Only with NumPy's shapes does a rank of 0 mean a single number.
    previous = @get MXSetIsNumpyShape(1::Cint)::Cint
    handle = try
        @get MXNDArrayCreateEx64(
            shape::Ptr{Int64},
            length(shape)::Cint,
            device.type::Cint,
            device.id::Cint,
            0::Cint,
            number::Cint,
        )::Handle
    finally
        @get MXSetIsNumpyShape(previous::Cint)::Cint
    end
    return adopt_array(handle)
end

dense(values::Array) = values
dense(values::AbstractArray) = copyto!(Array{eltype(values)}(undef, size(values)), values)

function NDArray(values::AbstractArray; device::Device = cpu())
    x = allocate(eltype(values), Int[size(values)...], device)
    @call MXNDArraySyncCopyFromCPU(x::Handle, dense(values)::Ptr{Cvoid}, length(x)::Csize_t)
    return x
end

NDArray(number::Number; device::Device = cpu()) = NDArray(Base.fill(number); device)

function Base.Array(x::NDArray)
    is_sparse = @get(MXNDArrayGetStorageType(x::Handle)::Cint) != 0
    source = is_sparse ? NDArray(x) : x
    values = Array{x.eltype}(undef, size(x))
    @call MXNDArraySyncCopyToCPU(source::Handle, values::Ptr{Cvoid}, length(x)::Csize_t)
    return values
end

Base.Array{T}(x::NDArray) where {T} = convert(Array{T}, Array(x))
Base.Array{T, N}(x::NDArray) where {T, N} = convert(Array{T, N}, Array(x))
Base.Vector(x::NDArray) = convert(Vector, Array(x))
Base.Matrix(x::NDArray) = convert(Matrix, Array(x))
Base.collect(x::NDArray) = Array(x)
Base.convert(::Type{A}, x::NDArray) where {A <: Array} = A(x)
Base.convert(::Type{NDArray}, values::AbstractArray) = NDArray(values)
Base.copyto!(values::AbstractArray, x::NDArray) = copyto!(values, Array(x))
Base.copy(x::NDArray) = NDArray(x)

function dimensions(x::NDArray)::Vector{Int}
    Base.unsafe_convert(Handle, x) # Throws if it is closed.
    return x.dims
end

Base.eltype(x::NDArray) = x.eltype
Base.ndims(x::NDArray) = length(dimensions(x))
Base.length(x::NDArray) = prod(dimensions(x))
Base.isempty(x::NDArray) = length(x) == 0
Base.size(x::NDArray) = Tuple(dimensions(x))
Base.size(x::NDArray, d::Integer) = d > ndims(x) ? 1 : x.dims[d]
Base.axes(x::NDArray, d::Integer) = Base.OneTo(size(x, d))

"""
    device(x::NDArray)

The [`Device`](@ref) that holds `x`.
"""
function device(x::NDArray)
    type, id = Ref{Cint}(), Ref{Cint}()
    @call MXNDArrayGetContext(x::Handle, type::Ptr{Cint}, id::Ptr{Cint})
    return Device(type[], id[])
end

function Base.wait(x::NDArray)
    @call MXNDArrayWaitToRead(x::Handle)
    return nothing
end

# What may meet an NDArray, and the pairs of types in which one does, for methods without ambiguity.
const Plain = Union{AbstractArray, Number}
const Numeric = Union{NDArray, Plain}
const MIXED_PAIRS = ((NDArray, NDArray), (NDArray, Plain), (Plain, NDArray))

# Arrays compare by their values, and one without dimensions as its number.
comparable(x::Union{NDArray, AbstractArray}) = ndims(x) == 0 ? x[] : x isa NDArray ? Array(x) : x
comparable(x::Number) = x

for f in (:(==), :isequal, :isless, :<, :<=, :isapprox)
    for (A, B) in MIXED_PAIRS
        @eval Base.$f(a::$A, b::$B; options...) = $f(comparable(a), comparable(b); options...)
    end
end

Base.hash(x::NDArray, seed::UInt) = hash(comparable(x), seed)

function Base.show(io::IO, x::NDArray)
    isopen(x) || return print(io, "closed NDArray")
    extent = ndims(x) == 0 ?
        "0-dimensional" :
        ndims(x) == 1 ? "$(length(x))-element" : join(x.dims, "×")
    return print(io, extent, " NDArray of ", x.eltype, " on ", device(x))
end

Base.summary(io::IO, x::NDArray) = show(io, x)

function Base.show(io::IO, mime::MIME"text/plain", x::NDArray)
    show(io, x)
    (isopen(x) && !isempty(x)) || return nothing
    text = sprint(show, mime, Array(x); context = io)
    return print(io, ":\n", split(text, '\n'; limit = 2)[end]) # Without the heading of an Array.
end
