abstract type Native end
const Handle = Ptr{Native}

# Frees a handle of a `T` when it is collected. Julia counts all that a finalizer can reach toward
# its next full collection, so this holds nothing else.
mutable struct Owner{T}
    @atomic handle::Handle
    const bytes::Int

    function Owner{T}(handle::Handle, bytes::Int) where {T}
        owner = new{T}(handle, bytes + HANDLE_BYTES)
        @atomic LEDGER.held += owner.bytes
        @atomic LEDGER.taken += owner.bytes
        return finalizer(release, owner)
    end
end

function release(owner::Owner{T}) where {T}
    handle = @atomicswap owner.handle = Handle(C_NULL)
    handle == C_NULL && return nothing
    free(T, handle)
    @atomic LEDGER.held -= owner.bytes
    return nothing
end

# It has the field `owner`, and a method of `free`.
abstract type Resource end

function Base.unsafe_convert(::Type{Handle}, resource::Resource)
    handle = @atomic resource.owner.handle
    handle == C_NULL && throw(SennitError("the $(nameof(typeof(resource))) has been closed"))
    return handle
end

# A C list of handles, which keeps their owners from the collector during a call.
struct HandleList
    owners::Vector
    handles::Vector{Handle}
end

function Base.cconvert(::Type{Ptr{Handle}}, owners::Vector{<:Union{Resource, Nothing}})
    return HandleList(
        owners,
        Handle[isnothing(x) ? C_NULL : Base.unsafe_convert(Handle, x) for x in owners]
    )
end
Base.unsafe_convert(::Type{Ptr{Handle}}, list::HandleList) = pointer(list.handles)

"""
    close(x::Union{NDArray, SymbolicNode, Executor, Predictor})

Frees `x` now, rather than when it is collected. Any later use of it throws a `SennitError`. Other
objects that share its memory stay valid.
"""
Base.close(resource::Resource) = release(resource.owner)
Base.isopen(resource::Resource) = (@atomic resource.owner.handle) != C_NULL

# A copy of the fields would be a second owner of the handle.
function Base.deepcopy_internal(resource::Resource, copies::IdDict)
    return get!(() -> copy(resource), copies, resource)
end

function Serialization.serialize(::Serialization.AbstractSerializer, resource::Resource)
    throw(ArgumentError(
        "a Sennit $(nameof(typeof(resource))) cannot be serialized; use Sennit.save",
    ))
end

# Julia's collector does not see native memory, so this account of it starts collections.
mutable struct Ledger
    @atomic held::Int # By the handles that are open.
    @atomic taken::Int # Since the last collection. Closing gives none back, as the tape may hold it.
    @atomic survived::Int # The least that was held since the last full collection.
end

const LEDGER = Ledger(0, 0, 0)
const LEAST_ALLOWANCE = 64 * 2^20
const HANDLE_BYTES = 8 * 2^10 # For what stands behind a handle, such as its history.

# Called before anything is made. A quick collection finds temporaries, and a full one, which takes
# far longer, what has outlived those. Both become rarer as more memory is in use.
function collect_if_due()
    allowance = clamp((@atomic LEDGER.survived) ÷ 4, LEAST_ALLOWANCE, 8 * LEAST_ALLOWANCE)
    (@atomic LEDGER.taken) > allowance || return nothing
    @atomic LEDGER.taken = 0
    GC.gc(false)
    held = @atomic LEDGER.held
    _, survived = @atomic LEDGER.survived min held
    if held > survived + 4 * allowance
        GC.gc(true)
        @atomic LEDGER.survived = @atomic LEDGER.held
    end
    return nothing
end
