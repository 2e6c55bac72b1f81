struct OperatorStyle <: BroadcastStyle end

# A dotted call that has yet to run. Unlike `Broadcasted`, its type does not spell out the
# expression, so a new expression needs next to no compilation.
struct Deferred
    f::Any
    args::Vector{Any}
end

const Lazy = Union{Operand, Deferred}

Broadcast.broadcastable(x::Lazy) = x
Broadcast.BroadcastStyle(::Type{<:Lazy}) = OperatorStyle()
Broadcast.BroadcastStyle(
    style::OperatorStyle,
    ::Union{AbstractArrayStyle, Broadcast.Style{Tuple}},
) = style

function Broadcast.broadcasted(::OperatorStyle, @nospecialize(f), @nospecialize(args...))
    return Deferred(f, Any[args...])
end

# Frees every array in between as soon as the result is queued.
function Broadcast.materialize(call::Deferred)
    temporaries = NDArray[]
    result = nothing
    try
        result = evaluate(call, temporaries)
        return result isa NDArray && !any(x -> x === result, temporaries) ? copy(result) : result
    catch error
        error isa TypeError && error.got isa Element || rethrow()
        throw(ArgumentError("Sennit cannot broadcast a branch on elements; use ifelse, & or |"))
    finally
        foreach(x -> x === result || close(x), temporaries)
    end
end

function evaluate(call::Deferred, temporaries::Vector{NDArray})::Operand
    call.f isa Operator &&
        throw(ArgumentError("$(call.f) takes whole arrays; call it without a dot"))
    values = Any[
        x isa Deferred ? evaluate(x, temporaries) : x isa Broadcasted ? evaluate(x) : x
        for x in call.args
    ]
    is_symbolic = any(x -> x isa SymbolicNode, values)
    dims = Int[]
    for (i, x) in enumerate(values)
        x isa Tuple && (x = collect(x))
        if x isa Ref || x isa AbstractArray{<:Any, 0}
            x = x[]
        elseif x isa AbstractArray
            x = note!(temporaries, NDArray(x; device = device_among(values)))
        end
        if x isa NDArray
            is_symbolic && throw(ArgumentError("an array cannot join symbols; make it a variable"))
            dims = joint_size(dims, dimensions(x))
        end
        values[i] = x
    end
    result = if call.f isa Type && length(values) == 1
        cast = converted(call.f, values[1])
        cast === values[1] ? cast : note!(temporaries, cast)
    else
        traced = call.f(Any[x isa Operand ? Element(x, temporaries) : x for x in values]...)
        traced isa Element ? traced.value : traced
    end
    result isa SymbolicNode && return result
    (is_symbolic || !(result isa Union{NDArray, Real})) &&
        throw(ArgumentError(
            "broadcasting $(call.f) gives a $(typeof(result)), which no operator makes",
        ))
    # A function may ignore some of its arguments.
    result isa Real && (result = note!(temporaries, NDArray(result; device = device_among(values))))
    return result.dims == dims ? result : note!(temporaries, expanded(result, dims))
end

# A part without any NDArray runs once, at its own size, where Julia would run it for each element.
function evaluate(part::Broadcasted)
    draws(part) &&
        throw(ArgumentError(
            "Sennit cannot draw for each element of a dotted expression; use Sennit.rand(size(x))",
        ))
    return materialize(part)
end

function draws(@nospecialize(x))::Bool
    return x isa Broadcasted && (x.f === Base.rand || x.f === Base.randn || any(draws, x.args))
end

function joint_size(a::Vector{Int}, b::Vector{Int})
    return map(1:max(length(a), length(b))) do d
        m, n = get(a, d, 1), get(b, d, 1)
        (m == n || 1 in (m, n)) ||
            throw(DimensionMismatch(
                "the sizes $(Tuple(a)) and $(Tuple(b)) cannot be broadcast together",
            ))
        m == 1 ? n : m
    end
end

# `x`, repeated along its dimensions of size 1 until it has the size `dims`.
function expanded(x::NDArray, dims::Vector{Int})::NDArray
    dimensions(x) == dims && return x
    all(d -> size(x, d) in (1, get(dims, d, 1)), 1:ndims(x)) ||
        throw(DimensionMismatch("the size $(size(x)) cannot be broadcast to $(Tuple(dims))"))
    0 in dims && return allocate(x.eltype, dims, device(x))
    ranked = with_rank(x, length(dims))
    return isempty(dims) ? ranked : op"_npi_broadcast_to"(ranked; shape = reverse(dims))
end

# Any source of an assignment, as an array that fits a place of size `dims` in `target`.
function fitted(@nospecialize(source), target::NDArray, dims::Vector{Int})::NDArray
    T, place = target.eltype, device(target)
    values = if source isa NDArray
        converted(T, device(source) == place ? source : NDArray(source; device = place))
    elseif source isa Number
        NDArray(convert(T, source); device = place)
    elseif source isa Broadcasted && source.f === identity
        fitted(source.args[1], target, dims)
    elseif source isa Broadcasted
        # At its full size, as `x .= rand.()` needs.
        NDArray(Broadcast.materialize!(Array{T}(undef, dims...), source); device = place)
    else
        NDArray(collect(T, source); device = place)
    end
    return expanded(values, dims)
end

function assign!(target::NDArray, @nospecialize(source))
    return op"_copyto"(fitted(source, target, dimensions(target)); out = target)::NDArray
end

assign!(target::AbstractArray, source::NDArray) = Broadcast.materialize!(target, Array(source))

function assign_result!(@nospecialize(target), call::Deferred)
    call.f === identity && call.args[1] isa NDArray && return assign!(target, call.args[1])
    result = materialize(call)
    try
        return assign!(target, result)
    finally
        close(result)
    end
end

function Broadcast.materialize!(target::Union{NDArray, AbstractArray}, call::Deferred)
    return assign_result!(target, call)
end

Broadcast.materialize!(target::NDArray, source::Broadcasted) = assign!(target, source)

Base.fill!(x::NDArray, value::Number) = assign!(x, value)
Base.map(f, x::NDArray) = f.(x)

function Base.copyto!(target::NDArray, source::Union{NDArray, AbstractArray})
    length(source) == length(target) && return assign!(target, reshape(source, size(target)))
    return setindex!(target, source, 1:length(source))
end
