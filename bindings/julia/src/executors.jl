"""
    Executor(node, name => value...; gradients = (), accumulate = false, device = cpu())

A symbol that is bound to arrays. A `value` is an [`NDArray`](@ref), which is shared, an array of
Julia's, which is copied, or a size. All inputs without an array get zeros, whose size and type are
inferred. `gradients` names the arguments for which [`backward!`](@ref) writes gradients, or with
`accumulate` adds them up.

The properties `arguments`, `gradients` and `states` hold the arrays by name. Write into those, as
in `executor.arguments["w"] .= 1`.

An executor holds the values of one pass, so each task needs its own.
"""
struct Executor <: Resource
    owner::Owner{Executor}
    arguments::Base.ImmutableDict{String, NDArray}
    gradients::Base.ImmutableDict{String, NDArray}
    states::Base.ImmutableDict{String, NDArray}
    lock::ReentrantLock
end

free(::Type{Executor}, handle::Handle) = @call MXExecutorFree(handle::Handle)

const EXECUTOR_BYTES = 2^23 # A guess at its programs and saved values, which cannot be asked for.

function Executor(
    node::SymbolicNode,
    @nospecialize(inputs::Pair{<:Name}...);
    gradients = (),
    accumulate::Bool = false,
    device::Device = cpu(),
)
    arrays, sizes = Dict{String, NDArray}(), Pair{String, Dims}[]
    for (key, value) in inputs
        name = String(key)
        value isa Dims || (arrays[name] = value isa NDArray ? value : NDArray(value; device))
        push!(sizes, name => value isa Dims ? value : size(value))
    end
    inferred, types = infer_sizes(node, sizes...), infer_types(node, arrays)
    for (name, dims) in merge(inferred.arguments, inferred.states)
        get!(() -> zeros(types[name], dims; device), arrays, name)
    end

    names, state_names = arguments(node), states(node)
    wanted = String[String(name) for name in (gradients isa Name ? (gradients,) : gradients)]
    unknown = setdiff(wanted, names)
    isempty(unknown) ||
        throw(ArgumentError("the symbol has no argument named $(join(unknown, ", "))"))
    gradient_arrays = Dict{String, NDArray}(name => zero(arrays[name]) for name in wanted)
    values, state_values = NDArray[arrays[name] for name in names],
        NDArray[arrays[name] for name in state_names]
    targets = Union{NDArray, Nothing}[get(gradient_arrays, name, nothing) for name in names]
    requests = Base.fill(grad_request(accumulate), length(names))
    handle = @get MXExecutorBind(
        node::Handle,
        device.type::Cint,
        device.id::Cint,
        length(values)::UInt32,
        values::Ptr{Handle},
        targets::Ptr{Handle},
        requests::Ptr{UInt32},
        length(state_values)::UInt32,
        state_values::Ptr{Handle},
    )::Handle
    tables = (
        frozen(arrays, names),
        frozen(gradient_arrays, intersect(names, wanted)),
        frozen(arrays, state_names),
    )
    owner = Owner{Executor}(handle, EXECUTOR_BYTES)
    return Executor(owner, tables..., ReentrantLock())
end

# Its entries cannot be replaced, which would not change what is bound.
function frozen(arrays::Dict{String, NDArray}, names::Vector{String})
    empty = Base.ImmutableDict{String, NDArray}()
    return foldr(
        (name, table) -> Base.ImmutableDict(table, name => arrays[name]),
        names;
        init = empty,
    )
end

# The element types of all inputs, by name. Those that do not follow are Float32.
function infer_types(node::SymbolicNode, arrays::Dict{String, NDArray})
    names, numbers = collect(keys(arrays)), Cint[type_number(x.eltype) for x in values(arrays)]
    counts, lists = [Ref{UInt32}() for _ in 1:3], [Ref{Ptr{Cint}}() for _ in 1:3]
    @get MXSymbolInferTypePartial(
        node::Handle,
        length(names)::UInt32,
        names::Ptr{Cstring},
        numbers::Ptr{Cint},
        counts[1]::Ptr{UInt32},
        lists[1]::Ptr{Ptr{Cint}},
        counts[2]::Ptr{UInt32},
        lists[2]::Ptr{Ptr{Cint}},
        counts[3]::Ptr{UInt32},
        lists[3]::Ptr{Ptr{Cint}},
    )::Cint
    found = [copy_list(lists[1][], counts[1][]); copy_list(lists[3][], counts[3][])]
    return Dict(zip([arguments(node); states(node)], numbered_type.(max.(found, 0))))
end

"""
    forward!(executor, name => values...; training = false)

Copies the values to those arguments, runs the graph, and returns a vector of its outputs, which the
next pass overwrites. Autograd does not record it.
"""
function forward!(
    executor::Executor,
    @nospecialize(inputs::Pair{<:Name}...);
    training::Bool = false,
)
    collect_if_due()
    handles = @lock executor.lock begin
        for (name, values) in inputs
            target = executor.arguments[String(name)]
            size(values) == size(target) ||
                throw(DimensionMismatch(
                    "the argument '$name' has the size $(size(target)), not $(size(values))",
                ))
            pause(() -> assign!(target, values))
        end
        @call MXExecutorForward(executor::Handle, training::Cint)
        count = Ref{UInt32}()
        list = @get MXExecutorOutputs(executor::Handle, count::Ptr{UInt32})::Ptr{Handle}
        copy_list(list, count[])
    end
    return NDArray[adopt_array(handle; is_view = true) for handle in handles]
end

"""
    backward!(executor, seeds...)

Differentiates the last [`forward!`](@ref) into `executor.gradients`. There is a seed for each
output, or else all are ones.
"""
function backward!(executor::Executor, seeds::NDArray...)
    list = NDArray[seeds...]
    @lock executor.lock @call MXExecutorBackward(
        executor::Handle,
        length(list)::UInt32,
        list::Ptr{Handle},
    )
    return nothing
end

function Base.show(io::IO, executor::Executor)
    return isopen(executor) ?
        print(io, "Executor(", join(keys(executor.arguments), ", "), ")") :
        print(io, "closed Executor")
end
