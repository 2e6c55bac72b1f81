function resident_bytes()
    return parse(Int, split(read("/proc/self/statm", String))[2]) *
        Int(ccall(:getpagesize, Cint, ()))
end

# By how much memory grows at most while `step` is repeated. Each step leaves 16 MiB behind.
function growth(step)
    start = resident_bytes()
    return maximum(_ -> (step(); resident_bytes()), 1:100) - start
end

@testset "large temporaries do not pile up" begin
    x = attach_grad!(Sennit.ones(2^22))
    @test growth(() -> wait(x .+ 1)) < 2^29
    @test growth(() -> wait(record(() -> sum(exp.(x) .* x)))) < 2^29
    recent = NDArray[] # These live long enough to escape quick collections.
    function rotate()
        length(recent) == 10 && popfirst!(recent)
        push!(recent, x .+ 1)
        wait(last(recent))
    end
    @test growth(rotate) < 2^30
end

@testset "an array that never got its memory does not stop collections" begin
    vast, x = similar(Sennit.ones(1), (2^40,)), Sennit.ones(2^22)
    @test growth(() -> wait(x .+ 1)) < 2^30
    close(vast)
end
