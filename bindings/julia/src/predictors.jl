"""
    Predictor(symbol_path, params_path, name => size...; outputs = (), device = cpu())

An exported model, for inputs of those sizes. A batch of images has the size `(width, height,
channels, batch)`. `outputs` names nodes whose results take the place of the model's own.

Tasks that share a predictor take turns. `copy(predictor)` makes one that can run at the same time,
and `reshape(predictor, name => size...)` one for other sizes. Both share the weights.
"""
struct Predictor <: Resource
    owner::Owner{Predictor}
    inputs::Vector{Pair{String, Vector{Int}}}
    output_count::Int
    lock::ReentrantLock
end

free(::Type{Predictor}, handle::Handle) = @call MXPredFree(handle::Handle)

function Predictor(
    symbol_path::AbstractString,
    params_path::AbstractString,
    @nospecialize(sizes::Pair{<:Name, <:Dims}...);
    outputs = (),
    device::Device = cpu(),
)
    collect_if_due()
    text, params, inputs = read(symbol_path, String), read(params_path), named_sizes(sizes)
    length(params) <= typemax(Cint) ||
        throw(ArgumentError("$params_path has 2 GiB or more; use an Executor"))
    names, starts, flat = pack_sizes(UInt32, inputs)
    chosen = String[String(name) for name in (outputs isa Name ? (outputs,) : outputs)]
    count = isempty(chosen) ? length(parse(SymbolicNode, text)) : length(chosen)
    handle = @get MXPredCreatePartialOut(
        text::Cstring,
        params::Ptr{Cvoid},
        length(params)::Cint,
        device.type::Cint,
        device.id::Cint,
        length(names)::UInt32,
        names::Ptr{Cstring},
        starts::Ptr{UInt32},
        flat::Ptr{UInt32},
        length(chosen)::UInt32,
        chosen::Ptr{Cstring},
    )::Handle
    # The weights are also kept in the layout of their kernels.
    owner = Owner{Predictor}(handle, 2 * length(params) + EXECUTOR_BYTES)
    return Predictor(owner, inputs, count, ReentrantLock())
end

function Base.reshape(predictor::Predictor, @nospecialize(sizes::Pair{<:Name, <:Dims}...))
    collect_if_due()
    changed = Dict(named_sizes(sizes))
    inputs = [name => pop!(changed, name, dims) for (name, dims) in predictor.inputs]
    isempty(changed) ||
        throw(ArgumentError("the predictor has no input named $(join(keys(changed), ", "))"))
    names, starts, flat = pack_sizes(UInt32, inputs)
    handle = @lock predictor.lock @get MXPredReshape(
        length(names)::UInt32,
        names::Ptr{Cstring},
        starts::Ptr{UInt32},
        flat::Ptr{UInt32},
        predictor::Handle,
    )::Handle
    owner = Owner{Predictor}(handle, EXECUTOR_BYTES)
    return Predictor(owner, inputs, predictor.output_count, ReentrantLock())
end

Base.copy(predictor::Predictor) = reshape(predictor)

function as_floats(values::AbstractArray)::Array{Float32}
    floats = convert(Array{Float32}, dense(values))
    eltype(values) <: Integer &&
        floats != values &&
        throw(ArgumentError(
            "a predictor takes Float32, which cannot hold these integers; use an Executor",
        ))
    return floats
end

function run!(predictor::Predictor, inputs::Tuple{Vararg{AbstractArray}})
    length(inputs) == length(predictor.inputs) ||
        throw(ArgumentError(
            "the predictor takes $(length(predictor.inputs)) inputs, not $(length(inputs))",
        ))
    for ((name, dims), values) in zip(predictor.inputs, inputs)
        ndims(values) == length(dims) && all(d -> size(values, d) == dims[d], eachindex(dims)) ||
            throw(DimensionMismatch(
                "the input '$name' has the size $(Tuple(dims)), not $(size(values))",
            ))
        @call MXPredSetInput(
            predictor::Handle,
            name::Cstring,
            as_floats(values)::Ptr{Float32},
            length(values)::UInt32,
        )
    end
    @call MXPredForward(predictor::Handle)
    return nothing
end

function output_size(predictor::Predictor, i::Int)
    shape = Ref{Ptr{UInt32}}()
    rank = @get MXPredGetOutputShape(
        predictor::Handle,
        (i - 1)::UInt32,
        shape::Ptr{Ptr{UInt32}},
    )::UInt32
    return Dims(reverse!(copy_list(shape[], rank)))
end

function read_output!(values::Array{Float32}, predictor::Predictor, i::Int)
    @call MXPredGetOutput(
        predictor::Handle,
        (i - 1)::UInt32,
        values::Ptr{Float32},
        length(values)::UInt32,
    )
    return values
end

"""
    predict(predictor, inputs...)

Runs the model on Julia's arrays, in the order in which the [`Predictor`](@ref) names them. Returns
an `Array{Float32}`, or a tuple of them if there are several outputs.
"""
function predict(predictor::Predictor, inputs::AbstractArray...)
    @lock predictor.lock begin
        run!(predictor, inputs)
        output(i) = read_output!(Array{Float32}(undef, output_size(predictor, i)), predictor, i)
        return predictor.output_count == 1 ? output(1) : ntuple(output, predictor.output_count)
    end
end

"""
    predict!(output, predictor, inputs...)

As [`predict`](@ref), but into an `Array{Float32}`, or a tuple with one for each output.
"""
function predict!(
    output::Union{Array{Float32}, Tuple{Vararg{Array{Float32}}}},
    predictor::Predictor,
    inputs::AbstractArray...,
)
    targets = output isa Tuple ? output : (output,)
    length(targets) == predictor.output_count ||
        throw(ArgumentError(
            "the predictor has $(predictor.output_count) outputs, not $(length(targets))",
        ))
    @lock predictor.lock begin
        run!(predictor, inputs)
        for (i, target) in enumerate(targets)
            dims = output_size(predictor, i)
            size(target) == dims ||
                throw(DimensionMismatch("output $i has the size $dims, not $(size(target))"))
            read_output!(target, predictor, i)
        end
    end
    return output
end

function Base.show(io::IO, predictor::Predictor)
    isopen(predictor) || return print(io, "closed Predictor")
    return print(
        io,
        "Predictor(",
        join(("$name => $(Tuple(dims))" for (name, dims) in predictor.inputs), ", "),
        ")",
    )
end
