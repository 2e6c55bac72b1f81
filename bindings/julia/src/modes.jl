# Autograd's modes belong to the task, and pass to the tasks that it starts. Sennit keeps them by
# system thread, so a thread has them only during each call.
struct Modes
    recording::Bool
    training::Bool
end

const MODES = ScopedValue(Modes(false, false))

swap_recording(on::Integer) = @get MXAutogradSetIsRecording(on::Cint)::Cint
swap_training(on::Integer) = @get MXAutogradSetIsTraining(on::Cint)::Cint

# `call` must not yield. Finalizers are held back, since they might use Sennit on this thread.
function with_task_modes(call::F) where {F}
    modes = MODES[]
    recording, training = swap_recording(modes.recording), swap_training(modes.training)
    GC.enable_finalizers(false)
    try
        return call()
    finally
        swap_recording(recording)
        swap_training(training)
        GC.enable_finalizers(true)
    end
end

"""
    record(f; training = true)

Returns `f()`, and records its work on arrays for [`backward!`](@ref). With `training`, operators
such as `Dropout` and `BatchNorm` behave as in training. Both modes hold for the tasks that `f`
starts too, and for no others.
"""
record(@nospecialize(f); training::Bool = true) = with(f, MODES => Modes(true, training))

"""
    pause(f; training = false)

Returns `f()`, and records none of it.
"""
pause(@nospecialize(f); training::Bool = false) = with(f, MODES => Modes(false, training))

"""
    isrecording()

Whether this task's work is being recorded.
"""
isrecording() = MODES[].recording

"""
    istraining()

Whether this task's operators behave as in training.
"""
istraining() = MODES[].training
