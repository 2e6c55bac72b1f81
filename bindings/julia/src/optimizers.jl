"""
    Optimizer

A rule for [`update!`](@ref), with a state for each `NDArray` object that it has updated. Its
settings are properties, which may change between steps: `optimizer.learning_rate /= 10`.

Each first clips the elements of a gradient to `±clip`, and adds `weight_decay` times the weight.
"""
abstract type Optimizer end

mutable struct State
    steps::Int
    const moments::Vector{NDArray}
end

"""
    SGD(; learning_rate = 0.01, momentum = 0, weight_decay = 0, clip = Inf)

Gradient descent, an [`Optimizer`](@ref).
"""
@kwdef mutable struct SGD <: Optimizer
    learning_rate::Float64 = 0.01
    momentum::Float64 = 0
    weight_decay::Float64 = 0
    clip::Float64 = Inf
    const states::IdDict{NDArray, State} = IdDict{NDArray, State}()
end

"""
    Adam(; learning_rate = 0.001, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8, weight_decay = 0, clip = Inf)

Kingma and Ba's [`Optimizer`](@ref). The betas are the rates at which the gradient's mean and mean
square decay.
"""
@kwdef mutable struct Adam <: Optimizer
    learning_rate::Float64 = 0.001
    beta1::Float64 = 0.9
    beta2::Float64 = 0.999
    epsilon::Float64 = 1.0e-8
    weight_decay::Float64 = 0
    clip::Float64 = Inf
    const states::IdDict{NDArray, State} = IdDict{NDArray, State}()
end

"""
    RMSProp(; learning_rate = 0.001, rho = 0.9, epsilon = 1e-8, weight_decay = 0, clip = Inf)

An [`Optimizer`](@ref) that divides the gradient by the root of its mean square, which decays at the
rate `rho`.
"""
@kwdef mutable struct RMSProp <: Optimizer
    learning_rate::Float64 = 0.001
    rho::Float64 = 0.9
    epsilon::Float64 = 1.0e-8
    weight_decay::Float64 = 0
    clip::Float64 = Inf
    const states::IdDict{NDArray, State} = IdDict{NDArray, State}()
end

# The operator, its number of moments, and its own settings at step `t`.
function rule(o::SGD, ::Int)
    return o.momentum == 0 ?
        (op"sgd_update", 0, (; lr = o.learning_rate)) :
        (op"sgd_mom_update", 1, (; lr = o.learning_rate, o.momentum))
end

function rule(o::RMSProp, ::Int)
    return (op"rmsprop_update", 1, (; lr = o.learning_rate, gamma1 = o.rho, o.epsilon))
end

function rule(o::Adam, t::Int)
    lr = o.learning_rate * sqrt(1 - o.beta2^t) / (1 - o.beta1^t)
    return op"adam_update", 2, (; lr, o.beta1, o.beta2, o.epsilon)
end

"""
    update!(optimizer, weights, gradients)

Takes one step, in place and unrecorded, and returns `weights`. They are an [`NDArray`](@ref), or a
tuple, named tuple, vector or dictionary of them. Those named in `gradients` change, so that
`update!(optimizer, executor.arguments, executor.gradients)` leaves the data alone.
"""
function update!(optimizer::Optimizer, weight::NDArray, gradient::NDArray)
    optimizer.clip > 0 || throw(ArgumentError("clip must be positive, not $(optimizer.clip)"))
    state = get!(() -> State(0, NDArray[]), optimizer.states, weight)
    op, count, settings = rule(optimizer, state.steps + 1)
    pause() do
        while length(state.moments) < count
            push!(state.moments, zero(weight))
        end
        clip_gradient = isinf(optimizer.clip) ? -1.0 : optimizer.clip
        op(
            weight,
            gradient,
            state.moments[1:count]...;
            settings...,
            wd = optimizer.weight_decay,
            clip_gradient,
            out = weight,
        )
    end
    state.steps += 1
    return weight
end

const Collection = Union{Tuple, NamedTuple, Vector, AbstractDict}

function update!(
    optimizer::Optimizer,
    @nospecialize(weights::Collection),
    @nospecialize(gradients::Collection),
)
    if gradients isa Union{Tuple, Vector} && length(weights) != length(gradients)
        throw(DimensionMismatch(
            "there are $(length(weights)) weights, but $(length(gradients)) gradients",
        ))
    end
    for key in keys(gradients)
        update!(optimizer, weights[key], gradients[key])
    end
    return weights
end

function Base.show(io::IO, optimizer::Optimizer)
    settings = [
        "$name = $(getfield(optimizer, name))"
        for name in propertynames(optimizer)
        if name != :states
    ]
    return print(io, nameof(typeof(optimizer)), "(; ", join(settings, ", "), ")")
end
