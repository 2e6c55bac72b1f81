const NamedArrays = Union{AbstractDict, NamedTuple}

"""
    Sennit.save(path, arrays)
    Sennit.save(path, node::SymbolicNode)

Writes a vector, dictionary or named tuple of arrays as a `.params` file, or a symbol as JSON. If
that fails, an existing file stays whole.
"""
function save(path::AbstractString, arrays::Union{AbstractVector, Tuple})
    return save_arrays(path, arrays, Ptr{Cstring}(C_NULL))
end

function save(path::AbstractString, arrays::NamedArrays)
    return save_arrays(path, values(arrays), String[String(name) for name in keys(arrays)])
end

function save(path::AbstractString, node::SymbolicNode)
    @call MXSymbolSaveToFile(node::Handle, path::Cstring)
    return nothing
end

function save_arrays(
    path::AbstractString,
    @nospecialize(arrays),
    names::Union{Vector{String}, Ptr{Cstring}},
)
    list = NDArray[x for x in arrays]
    @call MXNDArraySave(path::Cstring, length(list)::UInt32, list::Ptr{Handle}, names::Ptr{Cstring})
    return nothing
end

"""
    Sennit.load(path)
    Sennit.load(SymbolicNode, path)

Reads the arrays of a `.params` file, as a dictionary if they have names and else as a vector, or
reads a symbol.
"""
function load(path::AbstractString)
    collect_if_due()
    count, list, num_names = Ref{UInt32}(), Ref{Ptr{Handle}}(), Ref{UInt32}()
    texts = @get MXNDArrayLoad(
        path::Cstring,
        count::Ptr{UInt32},
        list::Ptr{Ptr{Handle}},
        num_names::Ptr{UInt32},
    )::Ptr{Cstring}
    names, arrays = copy_list(texts, num_names[]), adopt_arrays(copy_list(list[], count[]))
    allunique(names) || throw(ArgumentError("$path has several arrays with one name"))
    return isempty(names) ? arrays : Dict(zip(names, arrays))
end

function load(::Type{SymbolicNode}, path::AbstractString)
    return adopt_symbol(@get MXSymbolCreateFromFile(path::Cstring)::Handle)
end

function checkpoint_paths(prefix::AbstractString, epoch::Integer)
    epoch >= 0 || throw(ArgumentError("an epoch cannot be negative, but is $epoch"))
    return "$prefix-symbol.json", "$prefix-$(lpad(epoch, 4, '0')).params"
end

"""
    save_checkpoint(prefix, node, parameters; epoch = 0)

Writes `prefix-symbol.json` and `prefix-0000.params`, which Python and every [`Predictor`](@ref)
load. `parameters` is a dictionary or named tuple of the symbol's weights and states.
"""
function save_checkpoint(
    prefix::AbstractString,
    node::SymbolicNode,
    parameters::NamedArrays;
    epoch::Integer = 0,
)
    argument_names, state_names = arguments(node), states(node)
    arrays = Dict{String, NDArray}()
    for (key, x) in pairs(parameters)
        name = String(key)
        name in argument_names ||
            name in state_names ||
            throw(ArgumentError("the symbol has no input named '$name'"))
        arrays[(name in state_names ? "aux:" : "arg:") * name] = x
    end
    symbol_path, params_path = checkpoint_paths(prefix, epoch)
    save(params_path, arrays)
    return save(symbol_path, node)
end

"""
    load_checkpoint(prefix; epoch = 0)

Returns the symbol, and a dictionary of its weights and states, from the files of
[`save_checkpoint`](@ref) or of Python's `export`.
"""
function load_checkpoint(prefix::AbstractString; epoch::Integer = 0)
    symbol_path, params_path = checkpoint_paths(prefix, epoch)
    node, arrays = load(SymbolicNode, symbol_path), load(params_path)
    arrays isa Dict ||
        isempty(arrays) ||
        throw(ArgumentError("the arrays in $params_path have no names"))
    return node, Dict{String, NDArray}(chopprefix(name, r"arg:|aux:") => x for (name, x) in arrays)
end
