"""
    Device

Where an array lives: [`cpu`](@ref)`()` or [`gpu`](@ref)`(id)`.
"""
struct Device
    type::Cint
    id::Cint
end

const DEVICE_NAMES = Dict(1 => "cpu", 2 => "gpu", 3 => "cpu_pinned", 5 => "cpu_shared")

Base.show(io::IO, device::Device) = print(io, DEVICE_NAMES[device.type], "(", device.id, ")")

"""
    cpu()

The host, which is the default device.
"""
cpu() = Device(1, 0)

"""
    gpu(id = 0)

A GPU. They are numbered from 0, as their driver does.
"""
gpu(id::Integer = 0) = Device(2, id)

"""
    gpu_count()

The number of GPUs.
"""
gpu_count()::Int = @get MXGetGPUCount()::Cint

"""
    synchronize()

Waits for all queued work. `wait(x)` waits for that which writes one array.
"""
function synchronize()
    @call MXNDArrayWaitAll()
    return nothing
end
