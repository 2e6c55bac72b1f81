# The last error, and the lists and texts that the C API gives out, belong to the system thread. A
# task leaves its thread only where it yields, so they are copied before anything that may yield.

library_path()::String = get(ENV, "SENNIT_LIBRARY", "libmxnet")
libmxnet::String = library_path()
has_library() = !isnothing(Libc.Libdl.dlopen(libmxnet; throw_error = false))

"""
    SennitError

An error that Sennit reports, with its message in `msg`. Work is queued, so the error of a kernel
comes from the call that reads its result.
"""
struct SennitError <: Exception
    msg::String
end

Base.showerror(io::IO, error::SennitError) = print(io, "SennitError: ", error.msg)

last_error() = SennitError(unsafe_string(@ccall libmxnet.MXGetLastError()::Cstring))

# Calls `MXName(value::Type, ...)`, and throws its error. The collector need not wait for the call.
macro call(call::Expr)
    name, arguments = call.args[1], call.args[2:end]
    return esc(
        :(
            @ccall(gc_safe = true, libmxnet.$name($(arguments...))::Cint) == 0 ||
                throw(last_error())
        ),
    )
end

# The same for a function with one more parameter, to which it writes a result of the given type.
macro get(call::Expr)
    name, arguments, T = call.args[1].args[1], call.args[1].args[2:end], call.args[2]
    result = gensym()
    return esc(
        quote
            $result = Ref{$T}()
            @call $name($(arguments...), $result::Ptr{$T})
            $result[]
        end,
    )
end

copy_list(list::Ptr{T}, count::Integer) where {T} = T[unsafe_load(list, i) for i in 1:count]

function copy_list(list::Ptr{Cstring}, count::Integer)
    return String[unsafe_string(unsafe_load(list, i)) for i in 1:count]
end

# In the order of the C API's numbers.
const ELTYPES = [
    Float32,
    Float64,
    Float16,
    UInt8,
    Int32,
    Int8,
    Int64,
    Bool,
    Int16,
    UInt16,
    UInt32,
    UInt64,
    Core.BFloat16,
]

function type_number(T::Type)::Cint
    position = findfirst(==(T), ELTYPES)
    isnothing(position) && throw(ArgumentError("Sennit has no arrays of $T"))
    return position - 1
end

numbered_type(number::Integer)::DataType = ELTYPES[number + 1]

"The name of an array, an input or a node."
const Name = Union{AbstractString, Symbol}

# Names with sizes as the C API takes them: in Python's order, end to end.
function pack_sizes(::Type{T}, sizes::Vector{Pair{String, Vector{Int}}}) where {T}
    starts, flat = T[0], T[]
    for (name, dims) in sizes
        all(>(0), dims) ||
            throw(ArgumentError("the size of '$name' must be positive, but is $(Tuple(dims))"))
        push!(starts, length(append!(flat, reverse(dims))))
    end
    return String[name for (name, _) in sizes], starts, flat
end

function named_sizes(@nospecialize(pairs))
    return Pair{String, Vector{Int}}[String(name) => Int[dims...] for (name, dims) in pairs]
end
