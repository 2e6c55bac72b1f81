"""
    Operator(name)

The type of the functions in [`Ops`](@ref). The constructor takes any name in Sennit's registry, such
as `"_npi_add"`, and its result takes inputs by position only.
"""
struct Operator <: Function
    name::String
    inputs::Vector{String} # Empty if it takes any number.
end

Operator(name::AbstractString) = Operator(name, String[])

macro op_str(name::String)
    return Operator(name)
end

Base.nameof(op::Operator) = Symbol(op.name)
Base.show(io::IO, op::Operator) = print(io, "Operator(", repr(op.name), ")")
Base.print(io::IO, op::Operator) = print(io, op.name)
Base.show(io::IO, ::MIME"text/plain", op::Operator) = show(io, op)

# Settings travel as the texts that Python would print.
setting_text(value::Union{Name, Integer, Device}) = string(value)
setting_text(value::Bool) = value ? "True" : "False"
setting_text(value::Real) = lowercase(string(Float64(value)))
setting_text(::Nothing) = "None"
setting_text(@nospecialize(T::Type)) = lowercase(string(nameof(numbered_type(type_number(T)))))
function setting_text(@nospecialize(items::Union{Tuple, AbstractVector}))
    texts = String[setting_text(item) for item in items]
    return "(" * join(texts, ", ") * (length(texts) == 1 ? ",)" : ")")
end
setting_text(value) = throw(ArgumentError("a $(typeof(value)) cannot be a setting"))

# This and `run_operator` are compiled once, whatever the types of the arguments.
Base.@nospecializeinfer @noinline function (op::Operator)(@nospecialize(inputs...); options...)
    return run_operator(op, Any[inputs...], values(options))
end

Base.@nospecializeinfer @noinline function run_operator(
    op::Operator,
    inputs::Vector{Any},
    @nospecialize(options::NamedTuple),
)
    is_symbolic = !isempty(inputs) && inputs[1] === SymbolicNode
    is_symbolic && popfirst!(inputs)
    keys, texts, out, name = String[], String[], nothing, nothing
    for i in 1:nfields(options)
        key, value = String(fieldname(typeof(options), i)), getfield(options, i)
        position = findfirst(==(key), op.inputs)
        if key == "out"
            out = value
        elseif key == "name"
            name = value
        elseif isnothing(position)
            push!(keys, key)
            push!(texts, setting_text(value))
        else
            append!(inputs, Base.fill(nothing, max(0, position - length(inputs))))
            isnothing(inputs[position]) ||
                throw(ArgumentError("$op: the input $key is given twice"))
            inputs[position] = value
        end
    end
    handle = @get NNGetOpHandle(op.name::Cstring)::Handle
    if is_symbolic || any(x -> x isa SymbolicNode, inputs)
        isnothing(out) ||
            throw(ArgumentError("$op: `out` is for arrays, but the inputs are symbols"))
        return compose(
            op,
            handle,
            inputs,
            keys,
            texts,
            isnothing(name) ? fresh_name(op) : String(name)::String,
        )
    end
    isnothing(name) || throw(ArgumentError("$op: `name` is for symbols, but no input is one"))
    require_inputs_taken(op, handle, inputs, keys, texts)
    targets = isnothing(out) ?
        NDArray[] :
        out isa NDArray ? NDArray[out] : collect(NDArray, out)::Vector{NDArray}
    results = invoke_operator(handle, array_inputs(op, inputs), keys, texts, targets)
    return !isnothing(out) ? out : length(results) == 1 ? results[1] : results
end

# Arrays go by position, so after a gap one could be taken for another. A node takes its inputs by
# name, and refuses those that these settings have no use for.
function require_inputs_taken(
    op::Operator,
    handle::Handle,
    inputs::Vector{Any},
    keys::Vector{String},
    texts::Vector{String},
)
    has_gap(inputs) || return nothing
    stand_ins = Any[isnothing(x) ? nothing : variable("input") for x in inputs]
    compose(op, handle, stand_ins, keys, texts, op.name)
    return nothing
end

has_gap(inputs::Vector{Any}) = count(!isnothing, inputs) < @something findlast(!isnothing, inputs) 0

# Julia's own arrays are copied to the device of the others.
function array_inputs(op::Operator, inputs::Vector{Any})
    arrays = NDArray[]
    for x in inputs
        x isa Union{NDArray, AbstractArray, Nothing} ||
            throw(ArgumentError("$op: an input must be an array or a symbol, not a $(typeof(x))"))
        isnothing(x) || push!(arrays, x isa NDArray ? x : NDArray(x; device = device_among(inputs)))
    end
    return arrays
end

function device_among(values::Vector{Any})::Device
    position = findfirst(x -> x isa NDArray, values)
    return isnothing(position) ? cpu() : device(values[position])
end

function invoke_operator(
    op::Handle,
    inputs::Vector{NDArray},
    keys::Vector{String},
    texts::Vector{String},
    targets::Vector{NDArray},
)
    collect_if_due()
    given = Base.cconvert(Ptr{Handle}, targets)
    count = Ref{Cint}(length(targets))
    list = Ref{Ptr{Handle}}(isempty(targets) ? C_NULL : pointer(given.handles))
    handles = GC.@preserve given with_task_modes() do
        @call MXImperativeInvoke(
            op::Handle,
            length(inputs)::Cint,
            inputs::Ptr{Handle},
            count::Ptr{Cint},
            list::Ptr{Ptr{Handle}},
            length(keys)::Cint,
            keys::Ptr{Cstring},
            texts::Ptr{Cstring},
        )
        isempty(targets) ? copy_list(list[], count[]) : Handle[]
    end
    return adopt_arrays(handles)
end

const NODE_COUNT = Threads.Atomic{Int}(0)

function fresh_name(op::Operator)
    return string(lowercase(lstrip(op.name, '_')), Threads.atomic_add!(NODE_COUNT, 1))
end

function compose(
    op::Operator,
    handle::Handle,
    inputs::Vector{Any},
    keys::Vector{String},
    texts::Vector{String},
    name::String,
)
    given = findall(!isnothing, inputs)
    for x in inputs[given]
        x isa SymbolicNode ||
            throw(ArgumentError("$op: a $(typeof(x)) cannot join symbols; make it a variable"))
    end
    nodes = SymbolicNode[inputs[i] for i in given]
    has_gap(inputs) &&
        last(given) > length(op.inputs) &&
        throw(ArgumentError("$op: an input is `nothing`, which only one with a name may be"))
    names = has_gap(inputs) ? op.inputs[given] : Ptr{Cstring}(C_NULL)
    node = adopt_symbol(
        @get MXSymbolCreateAtomicSymbol(
            handle::Handle,
            length(keys)::UInt32,
            keys::Ptr{Cstring},
            texts::Ptr{Cstring},
        )::Handle
    )
    @call MXSymbolCompose(
        node::Handle,
        name::Cstring,
        length(nodes)::UInt32,
        names::Ptr{Cstring},
        nodes::Ptr{Handle},
    )
    return node
end
