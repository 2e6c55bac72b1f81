# Odd tasks record and even ones do not, and each causes errors of its own, between yields.
function keeps_its_state(i::Int)
    x = attach_grad!(Sennit.fill(Float32(i), 64))
    return all(1:40) do _
        y, kept = (isodd(i) ? record : pause)() do
            yield()
            square = x .* x
            yield()
            square .* 2, Ops.Dropout(x; p = 0.5) == x
        end
        failure = try
            Sennit.Operator("absent$i.")(x)
        catch error
            error.msg
        end
        is_recorded = try
            backward!(y)
            grad(x) == fill(4i, 64)
        catch error
            error isa SennitError ? false : rethrow()
        end
        is_recorded == isodd(i) && kept == iseven(i) && occursin("absent$i.", failure)
    end
end

@testset "modes and errors stay with their task" begin
    @test all(fetch, [@async keeps_its_state(i) for i in 1:8])
    @test all(fetch, [Threads.@spawn keeps_its_state(i) for i in 1:8])
end

@testset "tasks inherit the modes" begin
    dx, = gradient(NDArray([1.0, 2.0])) do x
        sum(fetch, [Threads.@spawn(sum(i * x)) for i in 1:4])
    end
    @test dx == [10, 10]
end
