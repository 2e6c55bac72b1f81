# Some elements of an array: those at all combinations of the positions along each dimension of
# `source`, which is `parent` with as many dimensions as there are indices.
struct Selection
    parent::NDArray
    source::NDArray
    positions::Vector{AbstractVector{Int}}
    dims::Vector{Int} # The size that Julia gives to the result.
end

function Selection(x::NDArray, @nospecialize(given::Tuple))
    grid = LinearIndices(size(x))
    indices = to_indices(grid, map(i -> i isa NDArray ? Array(i) : i, given))
    checkbounds(Bool, grid, indices...) || throw(BoundsError(x, indices))
    if isempty(indices) || any(i -> eltype(i) <: CartesianIndex, indices)
        indices = (grid[indices...],)
    end
    positions, dims = AbstractVector{Int}[], Int[]
    for index in indices
        append!(dims, size(index))
        push!(
            positions,
            index isa Integer ?
                (index:index) :
                index isa OrdinalRange ? StepRange{Int, Int}(index) : vec(collect(Int, index)),
        )
    end
    return Selection(
        x,
        length(indices) == 1 ? vec(x) : with_rank(x, length(indices)),
        positions,
        dims,
    )
end

# The settings of a slice of the ranges, which keeps the other dimensions whole.
function slice_settings(selection::Selection)
    starts, stops, steps = Any[], Any[], Any[]
    for positions in reverse(selection.positions)
        is_range = positions isa AbstractRange
        stop = is_range ? last(positions) - 1 + sign(step(positions)) : -1
        push!(starts, is_range ? first(positions) - 1 : 0)
        push!(stops, stop < 0 ? nothing : stop)
        push!(steps, is_range ? step(positions) : 1)
    end
    return (var"begin" = starts, var"end" = stops, step = steps)
end

function gather(selection::Selection)::NDArray
    x = selection.source
    0 in selection.dims && return allocate(x.eltype, selection.dims, device(x))
    is_whole = all(
        ((d, p),) -> !(p isa AbstractRange) || p == axes(x, d),
        enumerate(selection.positions),
    )
    if !is_whole || all(p -> p isa AbstractRange, selection.positions)
        x = op"slice"(x; slice_settings(selection)...)
    end
    for (d, positions) in enumerate(selection.positions)
        positions isa AbstractRange || (x = op"take"(x, positions .- 1; axis = axis(d)))
    end
    return reshaped(x, selection.dims)
end

function assign!(selection::Selection, @nospecialize(source))
    x, values = selection.source, fitted(source, selection.parent, selection.dims)
    isempty(values) && return selection.parent
    if all(p -> p isa AbstractRange, selection.positions)
        op"_slice_assign"(
            x,
            reshaped(values, length.(selection.positions));
            slice_settings(selection)...,
            out = x,
        )
    else
        places, flat = reshape(LinearIndices(size(x))[selection.positions...] .- 1, :, 1), vec(x)
        op"_scatter_set_nd"(flat, vec(values), places; shape = size(flat), out = flat)
    end
    return selection.parent
end

# A number has no history, so a gradient through it would silently be lost.
function require_unrecorded()
    isrecording() || return nothing
    throw(ArgumentError(
        "elements that are read as numbers have no gradient; index with a range, as in x[i:i], or read them within pause",
    ))
end

function Base.getindex(x::NDArray, @nospecialize(indices...))
    selection = Selection(x, indices)
    isempty(selection.dims) || return gather(selection)
    require_unrecorded()
    return gather(selection)[]
end

function Base.getindex(x::NDArray)
    length(x) == 1 || throw(BoundsError(x, ()))
    return Array(x)[]
end

function Base.setindex!(x::NDArray, @nospecialize(value), @nospecialize(indices...))
    selection = Selection(x, indices)
    if value isa Union{NDArray, AbstractArray}
        wanted = Tuple(selection.dims)
        filter(!=(1), size(value)) == filter(!=(1), wanted) ||
            length(selection.dims) == 1 && length(value) == wanted[1] ||
            throw(DimensionMismatch(
                "an array of size $(size(value)) cannot fill a place of size $wanted",
            ))
        value = reshape(value, wanted)
    elseif !isempty(selection.dims)
        throw(ArgumentError("use .= to assign one value to many elements"))
    end
    return assign!(selection, value)
end

Broadcast.dotview(x::NDArray, @nospecialize(indices...)) = Selection(x, indices)
Broadcast.materialize!(target::Selection, call::Deferred) = assign_result!(target, call)
Broadcast.materialize!(target::Selection, source::Broadcasted) = assign!(target, source)

Base.firstindex(::NDArray, ::Integer = 1) = 1
Base.lastindex(x::NDArray) = length(x)
Base.lastindex(x::NDArray, d::Integer) = size(x, d)
Base.eachindex(x::NDArray) = Base.OneTo(length(x))
Base.only(x::NDArray) = only(Array(x))

function Base.iterate(x::NDArray)
    require_unrecorded()
    return iterate(x, (Array(x), 1))
end

function Base.iterate(::NDArray, (values, i)::Tuple{Array, Int})
    return i > length(values) ? nothing : (values[i], (values, i + 1))
end

Base.IteratorEltype(::Type{NDArray}) = Base.EltypeUnknown()
