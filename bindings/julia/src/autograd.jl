grad_request(accumulate::Bool)::UInt32 = accumulate ? 3 : 1

function mark!(x::NDArray, gradient::NDArray, accumulate::Bool = false)
    @call MXAutogradMarkVariables(
        1::UInt32,
        [x]::Ptr{Handle},
        [grad_request(accumulate)]::Ptr{UInt32},
        [gradient]::Ptr{Handle},
    )
    return x
end

"""
    attach_grad!(x; accumulate = false)

Gives `x` an array of zeros for its gradient, and returns `x`. Each [`backward!`](@ref) overwrites
that array, or with `accumulate` adds to it.
"""
function attach_grad!(x::NDArray; accumulate::Bool = false)
    require_floats(x)
    return mark!(x, zero(x), accumulate)
end

function require_floats(x::NDArray)
    return x.eltype <: AbstractFloat ||
        throw(ArgumentError("an array of $(x.eltype) has no gradient"))
end

"""
    grad(x)

The array that [`attach_grad!`](@ref) gave to `x`, or `nothing`.
"""
function grad(x::NDArray)
    collect_if_due()
    handle = @get MXNDArrayGetGrad(x::Handle)::Handle
    return handle == C_NULL ? nothing : adopt_array(handle; is_view = true)
end

"""
    Sennit.detach(x)

The memory of `x` without its history: no gradient flows through it.
"""
function detach(x::NDArray)
    collect_if_due()
    return adopt_array(@get(MXNDArrayDetach(x::Handle)::Handle); is_view = true)
end

# Returns the gradients of `variables`, or without any writes those that are attached.
function differentiate(
    y::NDArray,
    seed::Union{NDArray, Nothing},
    variables::Vector{NDArray},
    retain::Bool,
    create::Bool,
)
    seeds, list, storages = Union{NDArray, Nothing}[seed],
        Ref{Ptr{Handle}}(C_NULL),
        Ref{Ptr{Cint}}()
    handles = with_task_modes() do
        @call MXAutogradBackwardEx(
            1::UInt32,
            [y]::Ptr{Handle},
            seeds::Ptr{Handle},
            length(variables)::UInt32,
            variables::Ptr{Handle},
            retain::Cint,
            create::Cint,
            1::Cint,
            list::Ptr{Ptr{Handle}},
            storages::Ptr{Ptr{Cint}},
        )
        copy_list(list[], length(variables))
    end
    return adopt_arrays(handles)
end

"""
    backward!(y, seed = nothing; retain_graph = false)

Computes the gradients of `sum(y .* seed)`, or of `sum(y)`, for the arrays with an attached gradient
that led to `y` within [`record`](@ref). It frees that history, unless `retain_graph` is set.
"""
function backward!(
    y::NDArray,
    seed::Union{NDArray, AbstractArray, Nothing} = nothing;
    retain_graph::Bool = false,
)
    differentiate(
        y,
        isnothing(seed) ? nothing : fitted(seed, y, y.dims),
        NDArray[],
        retain_graph,
        false,
    )
    return nothing
end

"""
    withgradient(f, xs...; training = true)

Returns `(; val, grad)`: the value of `f(xs...)`, an array with one element, and a tuple of its
gradients. Each `x` is an [`NDArray`](@ref), or a tuple, named tuple, vector or dictionary of them,
and its gradient has the same form. The value must depend on every array.

Within another `gradient` or [`record`](@ref), the gradients can be differentiated in turn.
"""
function withgradient(@nospecialize(f), @nospecialize(xs...); training::Bool = true)
    is_nested, variables = isrecording(), NDArray[]
    tracked = map_arrays(x -> last(push!(variables, track(x, is_nested))), xs)
    isempty(variables) && throw(ArgumentError("there is no array to differentiate by"))
    y = record(() -> f(tracked...); training)
    y isa NDArray && length(y) == 1 ||
        throw(ArgumentError(
            "the function must return an NDArray with one element, not a $(summary(y))",
        ))
    gradients = differentiate(y, nothing, variables, is_nested, is_nested)
    return (val = y, grad = map_arrays(_ -> popfirst!(gradients), xs))
end

"""
    gradient(f, xs...; training = true)

The tuple of gradients that [`withgradient`](@ref) gives.

```julia
dw, db = gradient(w, b) do w, b
    sum(abs2, w * x .+ b .- y)
end
```
"""
function gradient(@nospecialize(f), @nospecialize(xs...); training::Bool = true)
    return withgradient(f, xs...; training).grad
end

# A variable with the values of `x`. The product keeps any history of `x`, and has one if `x` has none.
function track(x::NDArray, keeps_history::Bool)
    require_floats(x)
    keeps_history || return mark!(detach(x), similar(x)) # Never used, so it takes no memory.
    return x .* attach_grad!(ones(x.eltype; device = device(x)))
end

map_arrays(@nospecialize(f), x::NDArray) = f(x)
map_arrays(@nospecialize(f), @nospecialize(xs::Tuple)) = Tuple(Any[map_arrays(f, x) for x in xs])

function map_arrays(@nospecialize(f), @nospecialize(xs::NamedTuple))
    return NamedTuple{keys(xs)}(map_arrays(f, values(xs)))
end

map_arrays(@nospecialize(f), xs::Vector) = map(x -> map_arrays(f, x), xs)
map_arrays(@nospecialize(f), xs::AbstractDict) = Dict(key => map_arrays(f, x) for (key, x) in xs)

function map_arrays(@nospecialize(_), x)
    return throw(ArgumentError("gradients are taken by NDArrays, not by a $(typeof(x))"))
end
