"""
Arrays, gradients, symbols and exported models of the Sennit deep learning framework.

An array of size `(a, b, c)` in Julia has the shape `(c, b, a)` in Python and in files, and the same
bytes. Everything here speaks in Julia's terms, except for the settings of [`Ops`](@ref).

The library is the file that the environment's `SENNIT_LIBRARY` names, or else the `libmxnet` that
the system's loader finds.
"""
module Sennit

using Base.Broadcast: AbstractArrayStyle, BroadcastStyle, Broadcasted, broadcast_shape, materialize
using Base.ScopedValues: ScopedValue, with
using LinearAlgebra: LinearAlgebra
using Serialization: Serialization

export NDArray, Ops, SennitError, cpu, device, gpu, logsoftmax, relu, sigmoid, softmax
export attach_grad!, backward!, grad, gradient, pause, record, withgradient
export Executor, SymbolicNode, forward!, variable
export Adam, RMSProp, SGD, update!
export Predictor, load_checkpoint, predict, predict!, save_checkpoint
public Device, Operator, Optimizer, gpu_count, seed!, synchronize
public fill, ones, rand, randn, zeros, load, save
public detach, isrecording, istraining
public arguments, group, infer_sizes, internals, json, outputs, states

include("library.jl")
include("resources.jl")
include("devices.jl")
include("modes.jl")
include("arrays.jl")
include("symbols.jl")
include("operators.jl")
include("Ops.jl")
include("creation.jl")
include("elements.jl")
include("broadcast.jl")
include("shapes.jl")
include("concatenation.jl")
include("indexing.jl")
include("reductions.jl")
include("algebra.jl")
include("autograd.jl")
include("executors.jl")
include("optimizers.jl")
include("files.jl")
include("predictors.jl")
include("precompile.jl")

function __init__()
    global libmxnet = library_path()
    has_library() || Base.generating_output() || @warn "Set SENNIT_LIBRARY: $libmxnet does not load"
    return nothing
end

end
