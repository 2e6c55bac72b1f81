"""
    SymbolicNode

A symbol: a graph of operators, with one output or more. Graphs start from [`variable`](@ref)s, and
grow through [`Ops`](@ref), broadcasting, products and reductions, as the work on arrays does.
`node[i]` and `node["name"]` select an output.
"""
struct SymbolicNode <: Resource
    owner::Owner{SymbolicNode}
end

free(::Type{SymbolicNode}, handle::Handle) = @call MXSymbolFree(handle::Handle)

function adopt_symbol(handle::Handle)
    collect_if_due()
    return SymbolicNode(Owner{SymbolicNode}(handle, 0))
end

"What operators work on."
const Operand = Union{NDArray, SymbolicNode}

"""
    variable(name; size = nothing, eltype = nothing)

An input of a graph. Its size and element type are otherwise inferred. A 0 in `size` is unknown.
"""
function variable(
    name::Name;
    size::Union{Dims, Nothing} = nothing,
    eltype::Union{Type, Nothing} = nothing,
)
    node = adopt_symbol(@get MXSymbolCreateVariable(String(name)::Cstring)::Handle)
    annotate(key, text) = @call MXSymbolSetAttr(node::Handle, key::Cstring, text::Cstring)
    isnothing(size) || annotate("__shape__", setting_text(reverse(size)))
    isnothing(eltype) || annotate("__dtype__", string(type_number(eltype)))
    return node
end

"""
    group(nodes...)

A symbol with the outputs of all `nodes`.
"""
function group(nodes::SymbolicNode...)
    list = SymbolicNode[nodes...]
    return adopt_symbol(@get MXSymbolCreateGroup(length(list)::UInt32, list::Ptr{Handle})::Handle)
end

"""
    internals(node)

A symbol with every output of every node in the graph, from which `["name_output"]` selects one.
"""
internals(node::SymbolicNode) = adopt_symbol(@get MXSymbolGetInternals(node::Handle)::Handle)

function input_names(node::SymbolicNode, kind::Integer)
    count = Ref{Cuint}()
    names = @get NNSymbolListInputNames(node::Handle, kind::Cint, count::Ptr{Cuint})::Ptr{Cstring}
    return copy_list(names, count[])
end

"""
    arguments(node)

The names of the inputs that the graph only reads: its data and its parameters.
"""
arguments(node::SymbolicNode) = input_names(node, 1)

"""
    states(node)

The names of the inputs that the graph updates, such as the moving statistics of `BatchNorm`.
"""
states(node::SymbolicNode) = input_names(node, 2)

"""
    outputs(node)

The names of the outputs.
"""
function outputs(node::SymbolicNode)
    count = Ref{UInt32}()
    names = @get MXSymbolListOutputs(node::Handle, count::Ptr{UInt32})::Ptr{Cstring}
    return copy_list(names, count[])
end

"""
    json(node)

The text of the graph's file, which `parse(SymbolicNode, text)` reads.
"""
json(node::SymbolicNode) = unsafe_string(@get MXSymbolSaveToJSON(node::Handle)::Cstring)

function Base.parse(::Type{SymbolicNode}, text::AbstractString)
    return adopt_symbol(@get MXSymbolCreateFromJSON(text::Cstring)::Handle)
end

Base.copy(node::SymbolicNode) = adopt_symbol(@get MXSymbolCopy(node::Handle)::Handle)
Base.length(node::SymbolicNode)::Int = @get MXSymbolGetNumOutputs(node::Handle)::UInt32
Base.lastindex(node::SymbolicNode) = length(node)
Base.eltype(::Type{SymbolicNode}) = SymbolicNode
Base.iterate(node::SymbolicNode, i::Int = 1) = i > length(node) ? nothing : (node[i], i + 1)

function Base.getindex(node::SymbolicNode, i::Integer)
    1 <= i <= length(node) || throw(BoundsError(node, i))
    return adopt_symbol(@get MXSymbolGetOutput(node::Handle, (i - 1)::UInt32)::Handle)
end

function Base.getindex(node::SymbolicNode, name::Name)
    return node[@something findfirst(==(String(name)), outputs(node)) throw(KeyError(name))]
end

function Base.show(io::IO, node::SymbolicNode)
    return isopen(node) ?
        print(io, "SymbolicNode(", join(outputs(node), ", "), ")") :
        print(io, "closed SymbolicNode")
end

"""
    infer_sizes(node, name => size...)

The sizes that follow from those given, as `(; arguments, outputs, states)`: two dictionaries by
name, and a vector for the outputs. It throws if one does not follow.
"""
function infer_sizes(node::SymbolicNode, @nospecialize(sizes::Pair{<:Name, <:Dims}...))
    names, starts, flat = pack_sizes(Int64, named_sizes(sizes))
    counts = [Ref{Csize_t}() for _ in 1:3]
    ranks = [Ref{Ptr{Cint}}() for _ in 1:3]
    shapes = [Ref{Ptr{Ptr{Int64}}}() for _ in 1:3]
    is_complete = @get MXSymbolInferShapeEx64(
        node::Handle,
        length(names)::UInt32,
        names::Ptr{Cstring},
        starts::Ptr{Int64},
        flat::Ptr{Int64},
        counts[1]::Ptr{Csize_t},
        ranks[1]::Ptr{Ptr{Cint}},
        shapes[1]::Ptr{Ptr{Ptr{Int64}}},
        counts[2]::Ptr{Csize_t},
        ranks[2]::Ptr{Ptr{Cint}},
        shapes[2]::Ptr{Ptr{Ptr{Int64}}},
        counts[3]::Ptr{Csize_t},
        ranks[3]::Ptr{Ptr{Cint}},
        shapes[3]::Ptr{Ptr{Ptr{Int64}}},
    )::Cint
    size_at(role, i) = Tuple(reverse!(copy_list(
        unsafe_load(shapes[role][], i),
        unsafe_load(ranks[role][], i),
    )))
    found = [Dims[size_at(role, i) for i in 1:counts[role][]] for role in 1:3]
    result = (
        arguments = Dict{String, Dims}(zip(arguments(node), found[1])),
        outputs = found[2],
        states = Dict{String, Dims}(zip(states(node), found[3])),
    )
    if is_complete == 0
        inputs = merge(result.arguments, result.states)
        unknown = sort!([name for (name, dims) in inputs if isempty(dims) || 0 in dims])
        isempty(unknown) && (unknown = outputs(node))
        throw(ArgumentError("the sizes given do not determine those of $(join(unknown, ", "))"))
    end
    return result
end
